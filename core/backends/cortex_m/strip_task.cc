#include "core/backends/cortex_m/strip_task.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {

bool has_dense_filters(ir::Value node) {
  return is_any(node, {&tosa::kConv2d, &tosa::kTransposeConv2d}) &&
         node.operand(1).constant() != nullptr && node.operand(2).constant() != nullptr;
}

bool is_small(const Narrowed& narrowed) {
  return narrowed.node.dtype() == ir::Dtype::Int8 &&
         std::ranges::all_of(
             std::views::iota(0, int32(std::ssize(narrowed.rescale.shift))),
             [&](auto channel) { return narrowed.scaling(channel).is_small(narrowed.rounding()); });
}

Task swept(Task task, const Window& window, runtime::Convolution convolution,
           const std::optional<Residual>& residual) {
  const runtime::FilterRow& row = convolution.row;
  // Each element of a dense patch that is loaded meets at least two filters.
  const std::int64_t loads = tosa::count_macs(task.principal) / (window.depthwise ? 1 : 2);
  task.operands.front().overlap_distance = overlap_distance(window, row.result_width);
  task.scratch_bytes = strip_room(window);
  task.scratch_traffic_bytes = loads * window.width;
  if (residual) {
    convolution.row_buffer_offset = int32(strip_room(window));
    convolution.residual = residual->arithmetic;
    task.operands.push_back({.value = residual->value, .in_place = true});
    task.scratch_bytes += row.pixels * row.result_pitch;
  }
  task.parameters = struct_bytes(convolution);
  return task;
}

std::optional<Task> with_any_residual(ir::Value node, const Fusion& fusion,
                                      ConvolutionMatcher& match) {
  const std::optional<Combined> sum = match_combined(node, fusion);
  if (!sum || !sum->node.is(tosa::kAdd) || !fusion.across_operators())
    return match(node, fusion, std::nullopt);
  for (const ir::Value source : sum->sources) {
    if (source.type().elements() != sum->node.type().elements()) return std::nullopt;
  }
  // If both are convolutions, the later one takes the sum.
  const std::size_t later = sum->sources[0].id() > sum->sources[1].id() ? 0 : 1;
  for (const std::size_t side : {later, 1 - later}) {
    const ir::Value widened = skip_reshapes(sum->node.operand(side), fusion);
    const ir::Value term = skip_reshapes(sum->sources.at(side), fusion);
    if (!fusion.is_private(widened) || !fusion.is_private(term)) continue;
    Residual residual{.value = sum->sources.at(1 - side), .arithmetic = sum->arithmetic};
    if (side == 1) std::swap(residual.arithmetic.terms[0], residual.arithmetic.terms[1]);
    if (std::optional<Task> task = match(term, fusion, residual)) return task;
  }
  return std::nullopt;
}

}  // namespace paddock::cortex_m
