// Sums and products of int8, logarithms, and the boundary conversions.
#include <utility>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/view.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

using ir::Dtype;
using runtime::Kernel;

// The pitches with which a term's source follows the result: 0 where it is broadcast.
ir::Ints broadcast_pitches(const Combined& combined, std::size_t side) {
  const ir::Shape& shape = combined.node.operand(side).shape();
  ir::Ints pitches = ir::contiguous_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    pitches[axis] *= shape[axis] == 1 ? 0 : 1;
  }
  return pitches;
}

Task map_task(ir::Value node, Kernel kernel) {
  const ir::Value source = node.operand(0);
  return {.kernel = kernel,
          .principal = node,
          .operands = {{.value = source, .in_place = source.dtype() == Dtype::Float32}}};
}

}  // namespace

std::optional<Task> match_binary(ir::Value node, const Fusion& fusion) {
  std::optional<Combined> combined = match_combined(node, fusion);
  if (!combined) return std::nullopt;

  const ir::Ints left = broadcast_pitches(*combined, 0);
  const ir::Ints right = broadcast_pitches(*combined, 1);
  std::vector<Stride> loops;
  for (std::size_t axis = 0; axis < left.size(); ++axis) {
    loops.push_back({combined->node.shape()[axis], left[axis], right[axis]});
  }
  loops = coalesce(loops);
  if (loops.empty()) loops.push_back({1, 1, 1});
  // Only the right operand may be broadcast along a line.
  if (loops.back().first == 0) {
    if (combined->node.is(tosa::kSub)) return std::nullopt;
    std::swap(combined->sources[0], combined->sources[1]);
    std::swap(combined->arithmetic.terms[0], combined->arithmetic.terms[1]);
    for (Stride& loop : loops) std::swap(loop.first, loop.second);
  }
  const Stride line = loops.back();
  loops.pop_back();
  const std::optional<runtime::Nest> nest = nest_of(loops);
  if (!nest) return std::nullopt;

  const runtime::Binary binary{.arithmetic = combined->arithmetic,
                               .nest = *nest,
                               .length = int32(line.count),
                               .right_step = int32(line.second)};
  Task task{
      .kernel = Kernel::Binary, .principal = combined->node, .parameters = struct_bytes(binary)};
  for (const ir::Value source : combined->sources) {
    task.operands.push_back(
        {.value = source, .in_place = source.type().elements() == node.type().elements()});
  }
  return task;
}

std::optional<Task> match_logarithm(ir::Value node, const Fusion&) {
  return node.is(tosa::kLog) ? std::optional(map_task(node, Kernel::Log)) : std::nullopt;
}

std::optional<Task> match_conversion(ir::Value node, const Fusion&) {
  if (node.is(boundary::kCast)) {
    if (node.dtype() == Dtype::Float16) return map_task(node, Kernel::ToFloat16);
    if (node.operand(0).dtype() == Dtype::Float16) return map_task(node, Kernel::FromFloat16);
  }
  if (const auto quantize = quantize_of(node); quantize && node.dtype() == Dtype::Int8) {
    return Task{.kernel = Kernel::Quantize,
                .principal = node,
                .parameters = struct_bytes(*quantize),
                .operands = {{.value = node.operand(0), .in_place = true}}};
  }
  if (const auto quantize = quantize_by_division_of(node)) {
    return Task{.kernel = Kernel::QuantizeByDivision,
                .principal = node,
                .parameters = struct_bytes(*quantize),
                .operands = {{.value = node.operand(0), .in_place = true}}};
  }
  const std::optional<runtime::Dequantize> dequantize = dequantize_of(node);
  if (!dequantize || node.operand(0).dtype() != Dtype::Int8) return std::nullopt;
  return Task{.kernel = Kernel::Dequantize,
              .principal = node,
              .parameters = struct_bytes(*dequantize),
              .operands = {{.value = node.operand(0)}}};
}

}  // namespace paddock::cortex_m
