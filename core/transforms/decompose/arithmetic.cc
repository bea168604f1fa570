#include <array>
#include <cmath>

#include "core/transforms/decompose/exact.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

// TOSA does no arithmetic on bool; the importer converts the result back.
Value operand(Call& c, std::string_view name) {
  return c.result_dtype() == Dtype::Bool ? c.tensor(name, Dtype::Int32) : c.promoted(name);
}

Value first(Call& c) { return operand(c, c.name_at(0)); }
Value second(Call& c) { return operand(c, c.name_at(1)); }

Value times(Call& c, std::string_view factor, Value x) {
  return c.has(factor) ? x * operand(c, factor) : x;
}

// On bool, the operator is a logical one.
template <const Op& kOp, const Op& kLogical>
Object arithmetic_or_logic(Call& c) {
  return apply(c.result_dtype() == Dtype::Bool ? kLogical : kOp, c.promoted_self(),
               c.promoted(c.name_at(1)));
}

// PyTorch takes the remainder off first, and an infinity has none.
Value floor_divide(Value a, Value b) {
  const Value quotient = divide_flooring(a, b).quotient;
  if (!is_float(a.dtype())) return quotient;
  return where(logical_and(eq(abs(a), kInfinity), ne(b, 0)), NAN, quotient);
}

Object divide(Call& c) {
  const Value a = first(c);
  const Value b = second(c);
  const std::string mode = c.text("rounding_mode");
  if (mode == "floor") return floor_divide(a, b);
  if (mode.empty() || !is_float(a.dtype())) return a / b;
  return trunc(sharpened(a / b));
}

Object power(Call& c) {
  const Value exponent = second(c);
  const std::optional<double> fixed =
      exponent.rank() == 0 ? lower::uniform_value(exponent) : std::nullopt;
  return fixed ? pow(first(c), *fixed) : pow(first(c), exponent);
}

Value bounded(Call& c, std::string_view min, std::string_view max) {
  Value x = first(c);
  if (c.get(min).as<Value>() == nullptr && c.get(max).as<Value>() == nullptr) {
    return clamp(x, c.real(min, -kInfinity), c.real(max, kInfinity));
  }
  if (c.has(min)) x = maximum(x, operand(c, min));
  return c.has(max) ? minimum(x, operand(c, max)) : x;
}

// Integers are whole already.
template <Value (*kRound)(Value)>
Object rounded(Call& c) {
  const Value x = c.self();
  if (!is_float(x.dtype()) && c.integer("decimals", 0) >= 0) return x;
  const double unit = std::pow(10, c.real("decimals", 0));
  return kRound(sharpened(cast(x, Dtype::Float32)) * unit) / unit;
}

template <const Op& kPick>
Object pick_ignoring_nan(Call& c) {
  const Value a = first(c);
  const Value b = second(c);
  return where(is_nan(a), b, where(is_nan(b), a, apply(kPick, a, b)));
}

Object nan_to_num(Call& c) {
  double largest = std::numeric_limits<float>::max();
  if (c.declared_dtype() == Dtype::Float16) largest = 0x1.ffcp15;
  if (c.declared_dtype() == Dtype::Bfloat16) largest = 0x1.fep127;
  const double nan = c.real("nan", 0);
  const double positive = c.real("posinf", largest);
  const double negative = c.real("neginf", -largest);
  const Value x = c.self();
  if (!is_float(x.dtype())) return x;
  return where(is_nan(x), nan,
               where(eq(x, kInfinity), positive, where(eq(x, -kInfinity), negative, x)));
}

constexpr std::array kArithmeticTable{
    Operator{"add", [](Call& c) { return first(c) + times(c, "alpha", second(c)); }},
    Operator{"sub subtract", [](Call& c) { return first(c) - times(c, "alpha", second(c)); }},
    Operator{"rsub", [](Call& c) { return second(c) - times(c, "alpha", first(c)); }},
    Operator{"mul multiply", arithmetic_or_logic<kMul, kLogicalAnd>},
    Operator{"div divide true_divide", divide},
    Operator{"floor_divide", [](Call& c) { return floor_divide(first(c), second(c)); }},
    Operator{"remainder", [](Call& c) { return divide_flooring(first(c), second(c)).remainder; }},
    Operator{"fmod", [](Call& c) { return divide_truncating(first(c), second(c)).remainder; }},
    Operator{"pow", power},
    Operator{"square", [](Call& c) { return first(c) * first(c); }},
    Operator{"neg negative", [](Call& c) { return -first(c); }},
    Operator{"abs absolute", [](Call& c) { return abs(first(c)); }},
    Operator{"sign", [](Call& c) { return sign(first(c)); }},
    Operator{"maximum", arithmetic_or_logic<kMaximum, kLogicalOr>},
    Operator{"minimum", arithmetic_or_logic<kMinimum, kLogicalAnd>},
    Operator{"fmax", pick_ignoring_nan<kMaximum>},
    Operator{"fmin", pick_ignoring_nan<kMinimum>},
    Operator{"clamp clip clamp_min clamp_max", [](Call& c) { return bounded(c, "min", "max"); }},
    Operator{"floor", rounded<floor>},
    Operator{"ceil", rounded<ceil>},
    Operator{"trunc fix", rounded<trunc>},
    Operator{"round", rounded<round>},
    Operator{"frac", [](Call& c) { return sharpened(first(c)) - trunc(sharpened(first(c))); }},
    Operator{"lerp", [](Call& c) { return first(c) + times(c, "weight", second(c) - first(c)); }},
    Operator{
        "addcmul",
        [](Call& c) { return first(c) + times(c, "value", second(c) * operand(c, "tensor2")); }},
    Operator{
        "addcdiv",
        [](Call& c) { return first(c) + times(c, "value", second(c) / operand(c, "tensor2")); }},
    Operator{"nan_to_num", nan_to_num},
    Operator{"bitwise_left_shift __lshift__",
             [](Call& c) { return apply(kLeftShift, first(c), second(c)); }},
    Operator{"bitwise_right_shift __rshift__",
             [](Call& c) { return apply(kRightShift, first(c), second(c)); }},
    Operator{"bitwise_and __and__", arithmetic_or_logic<kBitwiseAnd, kLogicalAnd>},
    Operator{"bitwise_or __or__", arithmetic_or_logic<kBitwiseOr, kLogicalOr>},
    Operator{"bitwise_xor __xor__", arithmetic_or_logic<kBitwiseXor, kLogicalXor>},
    Operator{"bitwise_not",
             [](Call& c) {
               return apply(c.result_dtype() == Dtype::Bool ? kLogicalNot : kBitwiseNot, c.self());
             }},
};

}  // namespace

const Family kArithmetic{"Arithmetic", kArithmeticTable, true};

}  // namespace paddock::aten
