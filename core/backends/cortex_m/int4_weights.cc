// Integer convolutions whose weights all fit in four bits, and are stored so. The graph has no type
// for that, so this serves every source of such weights alike.
#include <algorithm>
#include <ranges>
#include <utility>

#include "core/backends/cortex_m/filters.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/strip_task.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/packed_weights.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;
using runtime::kGroupFilters;

// Fewer would not repay the slower kernel.
constexpr std::int64_t kFewestInt4Weights = 64;

Kernel int4_kernel_for(const Narrowed& narrowed, const Window& window) {
  const bool twice = narrowed.rescale.double_round;
  if (window.width == 2) return twice ? Kernel::ConvInt4Int16DoubleRound : Kernel::ConvInt4Int16;
  if (is_small(narrowed) && window.filters % kGroupFilters == 0)
    return twice ? Kernel::ConvInt4DoubleRound : Kernel::ConvInt4;
  return twice ? Kernel::ConvInt4GeneralDoubleRound : Kernel::ConvInt4General;
}

std::optional<Task> int4_task(ir::Value node, const Fusion& fusion,
                              const std::optional<Residual>& residual) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed) return std::nullopt;
  const ir::Value sums = narrowed->source;
  if (!has_int4_weights(sums) || !fusion.is_private(sums)) return std::nullopt;
  const auto multipliers = std::ssize(narrowed->rescale.multiplier);
  const std::optional<Window> window = window_of(sums, fusion);
  if (!window || window->patch_size() > runtime::kMaxInt4Depth ||
      (multipliers > 1 && multipliers != window->filters))
    return std::nullopt;

  auto [weights, groups] = pack_integer_filters(*narrowed, *window);
  Task task{.kernel = int4_kernel_for(*narrowed, *window),
            .principal = sums,
            .operands = {{.value = window->source},
                         {.data = as_int4_filters(weights.data, window->patch_blocks())},
                         std::move(groups)}};
  runtime::Convolution convolution = convolution_of(*window, ir::size_of(node.dtype()));
  convolution.row.narrowing = narrowed->narrowing;
  return swept(std::move(task), *window, convolution, residual);
}

}  // namespace

// Filters of only zeros and ones are those with which the compiler sums and picks.
bool has_int4_weights(ir::Value node) {
  if (!has_dense_filters(node) || tosa::conv_attributes(node).weight_zp != 0) return false;
  const std::span weights = node.operand(1).constant()->as<std::int8_t>();
  return std::ssize(weights) >= kFewestInt4Weights &&
         std::ranges::all_of(weights, [](int weight) { return -8 <= weight && weight <= 7; }) &&
         std::ranges::any_of(weights, [](int weight) { return weight < 0 || weight > 1; });
}

std::optional<Task> match_int4_weights(ir::Value node, const Fusion& fusion) {
  return with_any_residual(node, fusion, int4_task);
}

}  // namespace paddock::cortex_m
