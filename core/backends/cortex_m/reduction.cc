// REDUCE_SUM, REDUCE_MAX, REDUCE_MIN and ARGMAX.
#include "core/backends/cortex_m/product.h"
#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using runtime::Reduce;

std::optional<Reduce::Operator> reduction_operator(ir::Value node) {
  if (node.is(tosa::kReduceSum)) return Reduce::Operator::Sum;
  if (!node.is(tosa::kReduceMax) && !node.is(tosa::kReduceMin)) return std::nullopt;
  if (tosa::nan_mode(node) != tosa::NanMode::Propagate) return std::nullopt;
  return node.is(tosa::kReduceMax) ? Reduce::Operator::Max : Reduce::Operator::Min;
}

// A reduction as that of the middle axis of three.
Reduce extents_of(ir::Value reduction) {
  const ir::Shape& shape = reduction.operand(0).shape();
  const auto axis = shape.begin() + reduction.attributes().integer("axis");
  return {.outer = int32(ir::element_count({shape.begin(), axis})),
          .count = int32(*axis),
          .inner = int32(ir::element_count({axis + 1, shape.end()}))};
}

// The variance of a norm, with no tensor of int32 squares.
std::optional<Task> squares_task(ir::Value node, const Reduce& reduce, const Product& product) {
  const auto& [x, y] = product.factors;
  const std::int64_t width = ir::size_of(x.source.dtype());
  if (reduce.op != Reduce::Operator::Sum || reduce.inner != 1 || product.shifts || width > 2 ||
      x.source != y.source || x.offset != y.offset || x.shape != y.shape)
    return std::nullopt;
  const runtime::SumOfSquares squares{
      .length = reduce.count, .width = int32(width), .offset = x.offset, .bits = product.bits};
  return Task{.kernel = runtime::Kernel::SumOfSquares,
              .principal = node,
              .parameters = struct_bytes(squares),
              .operands = {{.value = x.source}}};
}

}  // namespace

std::optional<Task> match_reduction(ir::Value node, const Fusion& fusion) {
  const std::optional<Reduce::Operator> op = reduction_operator(node);
  if (!op) return std::nullopt;

  // Earlier reductions join this one while their axes are its neighbours.
  Reduce reduce = extents_of(node);
  ir::Value terms = skip_reshapes(node.operand(0), fusion);
  while (reduction_operator(terms) == op && fusion.is_private(terms)) {
    const Reduce earlier = extents_of(terms);
    if (earlier.outer != reduce.outer && earlier.inner != reduce.inner) break;
    reduce.count *= earlier.count;
    terms = skip_reshapes(terms.operand(0), fusion);
  }
  reduce.op = *op;
  if (const std::optional<Product> product = match_product(terms, fusion)) {
    if (std::optional<Task> task = squares_task(node, reduce, *product)) return task;
  }
  const std::optional<Widened> widened = match_widened(terms);
  if (op == Reduce::Operator::Sum && widened && widened->only_adds_offset()) {
    terms = widened->source;
    reduce.offset = int32(std::int64_t{widened->widening.offset} * reduce.count);
  }
  reduce.width = int32(ir::size_of(terms.dtype()));
  const bool is_float = node.dtype() == ir::Dtype::Float32;
  return Task{.kernel = is_float ? runtime::Kernel::ReduceFloat : runtime::Kernel::Reduce,
              .principal = node,
              .parameters = struct_bytes(reduce),
              .operands = {{.value = terms, .in_place = terms.dtype() == node.dtype()}}};
}

std::optional<Task> match_argmax(ir::Value node, const Fusion&) {
  if (!node.is(tosa::kArgmax) || tosa::nan_mode(node) != tosa::NanMode::Propagate) return {};
  Reduce reduce = extents_of(node);
  reduce.op = Reduce::Operator::Max;
  reduce.width = int32(ir::size_of(node.operand(0).dtype()));
  return Task{.kernel = runtime::Kernel::Argmax,
              .principal = node,
              .parameters = struct_bytes(reduce),
              .operands = {{.value = node.operand(0)}}};
}

}  // namespace paddock::cortex_m
