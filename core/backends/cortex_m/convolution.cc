// Convolutions and fully connected layers, with their RESCALE, CLAMP and residual.
#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <ranges>
#include <utility>

#include "core/backends/cortex_m/codegen/generator.h"
#include "core/backends/cortex_m/filters.h"
#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/strip_task.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;

bool has_constant_filters(ir::Value node) {
  const bool convolves =
      node.is(tosa::kConv2d) || node.is(tosa::kDepthwiseConv2d) || node.is(tosa::kTransposeConv2d);
  return convolves && node.operand(1).constant() != nullptr &&
         node.operand(2).constant() != nullptr;
}

Kernel depthwise_kernel_for(const runtime::FilterRow& row, bool small) {
  if (!small || row.channels % runtime::kGroupFilters != 0) return Kernel::Depthwise;
  if (row.depth <= 3 * 3 && row.patch_pitch == 3) return Kernel::Depthwise3x3;
  if (row.depth <= 3 * 3 && row.patch_pitch == 2 * 3) return Kernel::Depthwise3x3Stride2;
  if (row.depth <= 16) return Kernel::Depthwise16;
  return row.depth <= 32 ? Kernel::Depthwise32 : Kernel::Depthwise;
}

Kernel integer_kernel_for(const Window& window, const runtime::FilterRow& row, bool small) {
  if (window.width == 2) return window.depthwise ? Kernel::DepthwiseInt16 : Kernel::ConvInt16;
  if (window.depthwise) return depthwise_kernel_for(row, small);
  if (!small) return Kernel::ConvGeneral;
  constexpr std::array kUnrolled = {Kernel::Conv16, Kernel::Conv32, Kernel::Conv48, Kernel::Conv64};
  const std::int64_t blocks = window.patch_blocks();
  // Conv16 loads weights for a whole row, which a single pixel does not repay.
  if (blocks == 1 && row.pixels == 1) return Kernel::Conv;
  return blocks <= std::ssize(kUnrolled) ? kUnrolled.at(blocks - 1) : Kernel::Conv;
}

Kernel fully_connected_kernel_for(const runtime::FilterRow& row) {
  if (row.depth == 64) return Kernel::FullyConnected64;
  return row.depth == 128 ? Kernel::FullyConnected128 : Kernel::FullyConnected;
}

Kernel rounding_as(Kernel kernel, const Narrowed& narrowed) {
  if (!narrowed.rescale.double_round) return kernel;
  const auto* twin =
      std::ranges::find(runtime::kKernelNames, std::string(name_of(kernel)) + "_double_round");
  ensure(twin != runtime::kKernelNames.end(), "{} cannot round twice", name_of(kernel));
  return static_cast<Kernel>(twin - runtime::kKernelNames.begin());
}

Task task_with_filters(ir::Value convolution, const Window& window, PackedFilters filters) {
  Task task{.principal = convolution, .operands = {{.value = window.source}}};
  std::ranges::move(filters, std::back_inserter(task.operands));
  return task;
}

Task generated_task(ir::Value sums, codegen::GeneratedLayer layer,
                    const std::optional<Residual>& residual) {
  const auto& [window, convolution] = layer.strip;
  Task task = task_with_filters(sums, window, std::move(layer.operands));
  task.kernel = layer.kernel;
  if (layer.kernel == Kernel::GeneratedFullyConnected) {
    // A patch that is widened into the scratch is not read again.
    if (window.width > 1) task = swept(std::move(task), window, convolution, std::nullopt);
    task.parameters = struct_bytes(convolution.row);
    return task;
  }
  task = swept(std::move(task), window, convolution, residual);
  if (layer.scratch_bytes > 0) {
    task.scratch_bytes =
        runtime::round_up(int32(static_cast<std::int64_t>(task.scratch_bytes)), 4) +
        layer.scratch_bytes;
  }
  return task;
}

std::optional<Task> convolution_task(ir::Value node, const Fusion& fusion,
                                     const std::optional<Residual>& residual) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed) return std::nullopt;
  const ir::Value sums = narrowed->source;
  if (!has_constant_filters(sums) || !fusion.is_private(sums)) return std::nullopt;
  const ir::Ints& multipliers = narrowed->rescale.multiplier;
  if (multipliers.size() > 1 && std::ssize(multipliers) != sums.dim(3)) return std::nullopt;
  const std::optional<Window> window = window_of(sums, fusion);
  if (!window) return std::nullopt;
  const bool is_asymmetric = tosa::conv_attributes(sums).weight_zp != 0;
  if (is_asymmetric && (window->width != 1 || !narrowed->rescale.double_round)) return std::nullopt;

  if (fusion.generator() != nullptr && !is_asymmetric && window->width == 1 &&
      node.dtype() == ir::Dtype::Int8) {
    std::optional<codegen::GeneratedLayer> layer = fusion.generator()->generate(
        *narrowed, *window, residual ? &residual->arithmetic : nullptr);
    if (layer) return generated_task(sums, *std::move(layer), residual);
  }

  Task task = task_with_filters(sums, *window, pack_integer_filters(*narrowed, *window));
  runtime::Convolution convolution = convolution_of(*window, ir::size_of(node.dtype()));
  runtime::FilterRow& row = convolution.row;
  row.narrowing = narrowed->narrowing;
  if (!residual && !is_asymmetric && is_fully_connected(*window) && is_small(*narrowed)) {
    task.kernel = rounding_as(fully_connected_kernel_for(row), *narrowed);
    task.parameters = struct_bytes(row);
    return task;
  }

  if (is_asymmetric) {
    task.kernel = window->depthwise ? Kernel::DepthwiseAsymmetric : Kernel::ConvAsymmetric;
  } else {
    task.kernel = rounding_as(integer_kernel_for(*window, row, is_small(*narrowed)), *narrowed);
  }
  return swept(std::move(task), *window, convolution, residual);
}

std::optional<Task> float_convolution_task(ir::Value node, const Fusion& fusion) {
  const std::optional<runtime::Interval> interval = interval_of(node);
  const ir::Value sums = interval ? skip_reshapes(node.operand(0), fusion) : node;
  if (!has_constant_filters(sums) || (interval && !fusion.is_private(sums))) return std::nullopt;
  // Padding is multiplied like any input, and zero times infinity is not zero.
  const auto is_finite = [](float weight) { return std::isfinite(weight); };
  if (!std::ranges::all_of(sums.operand(1).constant()->as<float>(), is_finite)) return std::nullopt;
  const std::optional<Window> window = window_of(sums, fusion);
  if (!window) return std::nullopt;

  Task task = task_with_filters(sums, *window, pack_float_filters(sums, *window));
  runtime::Convolution convolution = convolution_of(*window, sizeof(float));
  convolution.row.interval = interval.value_or(runtime::Interval{});
  task.kernel = window->depthwise ? Kernel::DepthwiseFloat : Kernel::ConvFloat;
  return swept(std::move(task), *window, convolution, std::nullopt);
}

}  // namespace

std::optional<Task> match_convolution(ir::Value node, const Fusion& fusion) {
  if (node.dtype() == ir::Dtype::Float32) return float_convolution_task(node, fusion);
  return with_any_residual(node, fusion, convolution_task);
}

}  // namespace paddock::cortex_m
