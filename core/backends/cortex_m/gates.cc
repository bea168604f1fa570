// The fully connected layers of a recurrent step, whose results are int16.
#include <utility>

#include "core/backends/cortex_m/filters.h"
#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/strip_task.h"
#include "core/backends/cortex_m/view.h"
#include "core/backends/cortex_m/window.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

// A layer from int8 to int16 that takes each pixel on its own.
std::optional<Narrowed> match_layer(ir::Value node, const Fusion& fusion) {
  std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed || !narrowed->source.is(tosa::kConv2d) || has_int4_weights(narrowed->source))
    return std::nullopt;
  const ir::Value sums = narrowed->source;
  const ir::Value weights = sums.operand(1);
  const tosa::Conv conv = tosa::conv_attributes(sums);
  const bool is_pointwise = weights.dim(1) * weights.dim(2) == 1 && conv.pad == ir::Ints(4) &&
                            conv.stride == ir::Ints{1, 1};
  const bool scales_channels =
      !narrowed->rescale.per_channel() || std::ssize(narrowed->rescale.multiplier) == sums.dim(3);
  const bool suits = is_pointwise && scales_channels && sums.dtype() == ir::Dtype::Int32 &&
                     conv.weight_zp == 0 && weights.constant() != nullptr &&
                     sums.operand(2).constant() != nullptr && fusion.is_private(sums);
  return suits ? narrowed : std::nullopt;
}

std::optional<Task> task_for_pixel(const Narrowed& layer, std::int64_t pixel,
                                   const Fusion& fusion) {
  const ir::Value sums = layer.source;
  const std::optional<Window> window = window_of(sums, fusion);
  if (!window) return std::nullopt;
  auto [weights, groups] = pack_integer_filters(layer, *window);
  const std::int64_t depth = sums.operand(0).dim(3);
  const runtime::Gates gates{
      .source_offset = int32(pixel * depth), .depth = int32(depth), .narrowing = layer.narrowing};
  return Task{.kernel = layer.rescale.double_round ? runtime::Kernel::GatesDoubleRound
                                                   : runtime::Kernel::Gates,
              .principal = sums,
              .parameters = struct_bytes(gates),
              .operands = {{.value = sums.operand(0)}, std::move(weights), std::move(groups)},
              .scratch_bytes = static_cast<std::uint64_t>(
                  runtime::round_up(gates.depth, runtime::kBlockWeights)),
              .scratch_traffic_bytes = static_cast<std::uint64_t>(depth * sums.dim(3) / 4),
              .other_macs = depth * sums.dim(3) - tosa::count_macs(sums)};
}

// A sequence's inputs are projected all at once, and each step slices its own out. Projecting in
// each step instead costs about the same, and the projections then never exist together.
std::optional<Task> task_for_step(ir::Value slice, const Fusion& fusion) {
  const ir::Value all = slice.operand(0);
  const ir::Value projected = all.is(tosa::kReshape) ? all.operand(0) : all;
  const std::int64_t channels = slice.type().elements();
  if (!fusion.across_operators() || (projected != all && !fusion.is_private(projected)) ||
      fusion.uses(all) * channels != all.type().elements())
    return std::nullopt;
  const std::optional<Narrowed> layer = match_layer(projected, fusion);
  if (!layer || layer->source.dim(3) != channels || layer->source.operand(0).dim(3) > 2 * channels)
    return std::nullopt;
  const View view = views_through(slice, fusion).back();
  const std::int64_t bytes = slice.type().size_bytes();
  if (!view.is_contiguous() || view.offset % bytes != 0) return std::nullopt;
  return task_for_pixel(*layer, view.offset / bytes, fusion);
}

}  // namespace

std::optional<Task> match_gates(ir::Value node, const Fusion& fusion) {
  if (node.dtype() != ir::Dtype::Int16) return std::nullopt;
  if (node.is(tosa::kSlice)) return task_for_step(node, fusion);
  const std::optional<Narrowed> layer = match_layer(node, fusion);
  if (!layer || layer->source.dim(3) != node.type().elements()) return std::nullopt;
  return task_for_pixel(*layer, 0, fusion);
}

}  // namespace paddock::cortex_m
