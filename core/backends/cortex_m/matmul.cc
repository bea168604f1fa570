// Products of two matrices, with any RESCALE and CLAMP that integers need.
#include <algorithm>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/view.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;
using runtime::Matmul;

// Returns the size of the scratch.
std::int64_t lay_out_integer_scratch(Matmul& matmul, std::int64_t width) {
  const runtime::FilterRow& row = matmul.row;
  const std::int64_t columns = runtime::round_up(row.channels, runtime::kGroupFilters);
  const std::int64_t group_bytes = width == 1 ? sizeof(runtime::FilterGroup<std::int32_t>)
                                              : sizeof(runtime::FilterGroup<std::int64_t>);
  const std::int64_t weights = columns / runtime::kGroupFilters * group_bytes;
  const std::int64_t patches =
      weights + columns * runtime::round_up(row.depth, runtime::kBlockWeights) * width;
  matmul.weights_offset = int32(weights);
  matmul.patches_offset = int32(patches);
  return patches + std::int64_t{std::min(row.pixels, Matmul::kRowsAtOnce)} * row.patch_pitch +
         runtime::kBlockWeights * width;
}

// With fewer columns than terms, packing them costs more than it saves.
bool is_shallow(const Matmul& matmul) {
  return matmul.row.depth <= std::min(runtime::kShallowDepth, matmul.row.channels) &&
         matmul.scaling.exponent <= runtime::kShallowExponent;
}

Matmul matmul_of(ir::Value product, const View& right, std::int64_t result_width) {
  const auto [left_zero_point, right_zero_point] = tosa::matmul_attributes(product);
  const std::int64_t depth = right.shape[1];
  return {.batches = int32(product.dim(0)),
          .row = {.pixels = int32(product.dim(1)),
                  .channels = int32(product.dim(2)),
                  .depth = int32(depth),
                  .patch_pitch = int32(depth * ir::size_of(right.source.dtype())),
                  .result_pitch = int32(product.dim(2) * result_width),
                  .result_width = int32(result_width)},
          .right_offset = int32(right.offset),
          .batch_pitch = int32(right.pitches[0]),
          .depth_pitch = int32(right.pitches[1]),
          .column_pitch = int32(right.pitches[2]),
          .left_zero_point = int32(left_zero_point),
          .right_zero_point = int32(right_zero_point)};
}

}  // namespace

std::optional<Task> match_matmul(ir::Value node, const Fusion& fusion) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  const ir::Value product = narrowed ? narrowed->source : node;
  if (!product.is(tosa::kMatmul)) return std::nullopt;
  const bool suits = narrowed ? fusion.is_private(product) && !narrowed->rescale.per_channel()
                              : node.dtype() == ir::Dtype::Float32;
  const bool rounds_twice = narrowed && narrowed->rescale.double_round;
  if (!suits || (rounds_twice && product.dtype() == ir::Dtype::Int48)) return std::nullopt;

  const View right = furthest_view(product.operand(1), fusion, [](const View&) { return true; });
  const std::int64_t width = ir::size_of(right.source.dtype());
  Matmul matmul = matmul_of(product, right, ir::size_of(node.dtype()));
  Task task{
      .principal = product,
      .operands = {{.value = product.operand(0)}, {.value = right.source}},
      .scratch_traffic_bytes = static_cast<std::uint64_t>(tosa::count_macs(product) * width / 2)};
  if (narrowed) {
    matmul.scaling = narrowed->scaling();
    matmul.row.narrowing = narrowed->narrowing;
    task.kernel = rounds_twice ? Kernel::MatmulDoubleRound
                  : width == 1 ? Kernel::Matmul
                               : Kernel::MatmulInt16;
    if (task.kernel == Kernel::Matmul && is_shallow(matmul)) {
      task.kernel = Kernel::MatmulShallow;
      task.scratch_bytes = sizeof(std::int16_t) *
                           runtime::round_up(matmul.row.depth, runtime::kShallowStep) *
                           runtime::round_up(matmul.row.channels, runtime::kGroupFilters);
    } else {
      task.scratch_bytes = lay_out_integer_scratch(matmul, width);
    }
  } else {
    task.kernel = Kernel::MatmulFloat;
    task.scratch_bytes = width * matmul.row.depth * runtime::kFloatGroupFilters;
  }
  task.parameters = struct_bytes(matmul);
  return task;
}

}  // namespace paddock::cortex_m
