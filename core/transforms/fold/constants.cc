#include "core/transforms/lower/constants.h"

#include <algorithm>
#include <array>

#include "core/ir/aten/build.h"
#include "core/ir/control/ops.h"
#include "core/transforms/fold/rewrites.h"
#include "core/transforms/lower/lower.h"

namespace paddock::fold {
namespace {

using ir::Uses;
using ir::Value;

// Beyond this, a constant that is larger than its operands is computed when the program runs.
constexpr std::int64_t kMaxGrowthBytes = 1 << 20;

bool is_known(Value node) { return lower::is_real_constant(node) || node.type().elements() == 0; }

Value evaluate_constant(Value node, const Uses&) {
  if (lower::is_real_constant(node) || !std::ranges::all_of(node.operands(), is_known)) return {};
  if (aten::only_for_io(node.dtype()) || lower::is_lowered(node) || control::is_control(node))
    return {};
  std::int64_t growth = node.type().size_bytes();
  for (const Value operand : node.operands()) growth -= operand.type().size_bytes();
  // A cast grows by a bounded factor, and weights that were stored as integers start with one.
  if (growth > kMaxGrowthBytes && !node.is(aten::kToCopy)) return {};
  return aten::retype(node.graph().constant(lower::evaluate(node)), node.type());
}

// The least tensor that broadcasts to this one.
Value before_broadcast(Value x) {
  if (x.is(aten::kRepeat)) {
    const Value source = x.operand(0);
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      if (source.dim(axis) != 1 && source.dim(axis) != x.dim(axis)) return x;
    }
    return source;
  }
  if (x.is(aten::kDequantize) && !x.operand(0).type().quantization->axis) {
    return aten::dequantize(before_broadcast(x.operand(0)));
  }
  const ir::Tensor* data = x.constant();
  if (data == nullptr || data->elements() == 1 || !data->is_uniform()) return x;
  const ir::Tensor first = data->strided(ir::Shape(x.rank(), 1), ir::Ints(x.rank()), 0);
  return aten::retype(x.graph().constant(first), x.type());
}

Value broadcast_implicitly(Value node, const Uses&) {
  if (!node.op().elementwise || node.operands().size() < 2) return {};
  ir::Values operands;
  for (const Value operand : node.operands()) operands.push_back(before_broadcast(operand));
  if (std::ranges::equal(operands, node.operands())) return {};
  return aten::expand(node.graph().add_like(node, operands), node.shape());
}

constexpr std::array kConstantRewrites{
    ir::Rewrite{"constant expressions are constants", nullptr, evaluate_constant},
    ir::Rewrite{"elementwise operators broadcast by themselves", nullptr, broadcast_implicitly},
};

}  // namespace

std::span<const ir::Rewrite> constant_rewrites() { return kConstantRewrites; }

}  // namespace paddock::fold
