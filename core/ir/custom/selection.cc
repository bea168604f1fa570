#include "core/ir/custom/selection.h"

#include <utility>

#include "core/support/error.h"

namespace paddock::custom {
namespace {

using ir::Dtype;

ir::Type positions_in(ir::Value keys, const ir::Attributes& attributes) {
  const Dtype dtype = keys.dtype();
  ensure(dtype == Dtype::Bool || dtype == Dtype::Int8 || dtype == Dtype::Int16 ||
             dtype == Dtype::Int32 || dtype == Dtype::Float32,
         "{} cannot be ranked", name_of(dtype));
  ir::Shape shape = keys.shape();
  shape.back() = attributes.integer("count");
  ensure(shape.back() >= 1 && shape.back() <= keys.dim(-1), "an axis of {} has no top {}",
         keys.dim(-1), shape.back());
  return {Dtype::Int32, shape};
}

ir::Type infer_top_k(ir::Operands operands, const ir::Attributes& attributes) {
  ensure(operands.size() == 1 && operands[0].rank() == 2, "only a matrix is ranked");
  return positions_in(operands[0], attributes);
}

ir::Type infer_nms(ir::Operands operands, const ir::Attributes& attributes) {
  ensure(operands.size() == 2 || operands.size() == 3, "wrong number of operands");
  const ir::Value scores = operands[0];
  ensure(scores.rank() == 3 && scores.dtype() != Dtype::Bool &&
             operands[1].type() == ir::Type{Dtype::Float32, {scores.dim(0), scores.dim(2), 4}},
         "the boxes {} do not suit the scores {}", to_string(operands[1].type()),
         to_string(scores.type()));
  ensure(operands.size() == 2 || operands[2].type() == ir::Type{Dtype::Bool, scores.shape()},
         "the mask does not suit the scores");
  ensure(attributes.real("most_overlap") >= 0, "the threshold of the overlap must be 0 or more");
  return positions_in(scores, attributes);
}

ir::Type infer_scatter_reduce(ir::Operands operands, const ir::Attributes& attributes) {
  ensure(operands.size() == 3 && operands[0].rank() == 3 && operands[2].rank() == 3,
         "wrong operands");
  const ir::Value x = operands[0];
  const ir::Value indices = operands[1];
  const ir::Value values = operands[2];
  ensure((x.dtype() == Dtype::Float32 || x.dtype() == Dtype::Int32) &&
             values.type() == ir::Type{x.dtype(), {x.dim(0), values.dim(1), x.dim(2)}},
         "the values {} do not suit {}", to_string(values.type()), to_string(x.type()));
  ensure(indices.dtype() == Dtype::Int32 &&
             (indices.shape() == values.shape() || indices.shape() == ir::Shape{values.dim(1)}),
         "the indices do not suit the values");
  const std::int64_t reduction = attributes.integer("reduction");
  ensure(reduction >= 0 && reduction <= std::to_underlying(Reduction::Min), "unknown reduction");
  return {x.dtype(), x.shape()};
}

}  // namespace

const ir::Op kTopK{"custom.top_k", infer_top_k};
const ir::Op kNms{"custom.nms", infer_nms};
const ir::Op kScatterReduce{"custom.scatter_reduce", infer_scatter_reduce};

Reduction reduction_of(ir::Value node) {
  return static_cast<Reduction>(node.attributes().integer("reduction"));
}

}  // namespace paddock::custom
