#include "core/transforms/decompose/dynamic_formulas.h"

#include "core/ir/aten/build.h"
#include "core/transforms/decompose/exact.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::aten {
namespace {

// A symmetric row's extreme lies on a tie, so the last bit of the scale decides its code.
Value true_quotient(Term a, Term b) { return sharpened(a / b); }

Value symmetric_scale(Value least, Value most, const DynamicScheme& scheme) {
  const Value magnitude = maximum(-least, most);
  if (scheme.mapping == RangeMapping::SymmetricByHighCode)
    return true_quotient(clamp(magnitude, scheme.epsilon, kInfinity), scheme.max);
  if (scheme.mapping == RangeMapping::Symmetric) {
    const double half = (static_cast<double>(scheme.max) - scheme.min) / 2;
    return clamp(true_quotient(magnitude, half), scheme.epsilon, kInfinity);
  }
  const Value down = true_quotient(least, scheme.min);
  const Value up = true_quotient(most, scheme.max);
  return clamp(where(gt(down, up), down, up), scheme.epsilon, kInfinity);
}

}  // namespace

RowSteps choose_steps(Value rows, const DynamicScheme& scheme) {
  const Value least = minimum(reduce(kAmin, rows, {1}), 0);
  const Value most = maximum(reduce(kAmax, rows, {1}), 0);
  if (is_symmetric(scheme.mapping)) {
    const Value zero_point = full(rows.graph(), Dtype::Int32, most.shape(), scheme.zero_point);
    return {symmetric_scale(least, most, scheme), cast(zero_point, Dtype::Float32)};
  }

  const double lowest = scheme.min;
  const double highest = scheme.max;
  const Value scale =
      clamp(true_quotient(most - least, highest - lowest), scheme.epsilon, kInfinity);
  const Value down = true_quotient(least, scale);
  Value zero_point = lowest - round(down);
  if (scheme.mapping == RangeMapping::AsymmetricByEnds) {
    const Value up = true_quotient(most, scale);
    zero_point = round(where(gt(lowest + down + (highest + up), 0), lowest - down, highest - up));
  }
  return {scale, cast(cast(clamp(zero_point, lowest, highest), Dtype::Int32), Dtype::Float32)};
}

Value quantize_rows(Value rows, const RowSteps& steps, const DynamicScheme& scheme) {
  const Value counts = rows * reciprocal(steps.scale);
  const Value codes =
      scheme.rounds_last != 0 ? round(counts + steps.zero_point) : round(counts) + steps.zero_point;
  return cast(clamp(codes, scheme.min, scheme.max), Dtype::Int32);
}

Value dequantize_rows(Value codes, const RowSteps& steps) {
  return (cast(codes, Dtype::Float32) - steps.zero_point) * steps.scale;
}

Value before_views(Value x) {
  const auto widens = [](Value node) {
    return node.is(kToCopy) && node.operand(0).dtype() == Dtype::Int32 &&
           node.dtype() == Dtype::Float32;
  };
  while (x.is(kView) || widens(x)) x = x.operand(0);
  return x;
}

}  // namespace paddock::aten
