#include "core/transforms/decompose/exact.h"

#include <array>
#include <cmath>

#include "core/ir/custom/fourier.h"
#include "core/ir/rewrite.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/slices.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

// a - q * b without the product's rounding error, by Dekker's splitting into 12-bit halves.
Value exact_residual(Value a, Value q, Value b) {
  const auto high_half = [](Value x) { return x * 4097 - (x * 4097 - x); };
  const Value q_high = high_half(q);
  const Value b_high = high_half(b);
  const Value q_low = q - q_high;
  const Value b_low = b - b_high;
  const Value error = q_high * b_high - q * b + q_high * b_low + q_low * b_high + q_low * b_low;
  return where(eq(q, 0), a, a - q * b - error);
}

// Zeros and infinities make the correction NaN, and need none.
Value corrected(Value rough, Value correction) {
  return where(is_nan(correction), rough, rough + correction);
}

Value sharpened_logarithm(Value x, Value argument, double base) {
  const Value whole = floor(x + 0.5);
  // By the bits of the exponent, since TOSA's POW need not be exact.
  Value rest = abs(whole);
  Value power = full_like(x, 1);
  for (int bit = 64; bit > 0; bit /= 2) {
    const Value is_set = ge(rest, bit);
    power = where(is_set, power * std::pow(base, bit), power);
    rest = where(is_set, rest - bit, rest);
  }
  return where(where(lt(whole, 0), eq(power * argument, 1), eq(power, argument)), whole, x);
}

// Its root becomes a part of the transform, whose kernel rounds it correctly.
bool is_power_of_bins(Value x) {
  constexpr int kMostSteps = 12;
  for (int steps = 0; steps < kMostSteps; ++steps, x = x.operand(0)) {
    if (!is_any(x, {&kAdd, &kMul, &kSum, &kClamp, &kView, &kPermute, &kSlice})) break;
  }
  return x.is(custom::kStft);
}

Value sharpened_result(Value x) {
  if (x.is(kReciprocal) && x.operand(0).is(kRsqrt)) {
    if (is_power_of_bins(x.operand(0).operand(0))) return x;
    return corrected(x, exact_residual(x.operand(0).operand(0), x, x) * x.operand(0) * 0.5);
  }
  if (!x.is(kMul)) return x;
  const Value a = x.operand(0);
  const Value factor = x.operand(1);
  if (factor.is(kReciprocal)) return corrected(x, exact_residual(a, x, factor.operand(0)) * factor);
  for (const double base : {2, 10}) {
    const bool is_logarithm =
        a.is(kLog) && lower::uniform_value(factor) == static_cast<float>(1 / std::log(base));
    if (is_logarithm) return sharpened_logarithm(x, a.operand(0), base);
  }
  return x;
}

// With a constant a or b, the whole formula becomes one table, which may as well be exact.
bool is_residual_of_tensors(Value node) {
  if (!node.is(kWhere) || !node.operand(0).is(kEq) || !node.operand(2).is(kSub)) return false;
  const Value difference = node.operand(2).operand(0);
  const Value q = node.operand(0).operand(0);
  if (!difference.is(kSub) || !difference.operand(1).is(kMul) ||
      difference.operand(1).operand(0) != q)
    return false;
  const Value a = difference.operand(0);
  const Value b = difference.operand(1).operand(1);
  return !lower::is_constant_expression(a) && !lower::is_constant_expression(b) && b != q &&
         node == exact_residual(a, q, b);
}

Value drop_correction(Value node, const ir::Uses& /*uses*/) {
  const Value sum = node.operand(2);
  if (!sum.is(kAdd) || !sum.operand(1).is(kMul) ||
      !is_residual_of_tensors(sum.operand(1).operand(0)))
    return {};
  return node == corrected(sum.operand(0), sum.operand(1)) ? sum.operand(0) : Value{};
}

Value drop_splitting(Value node, const ir::Uses& /*uses*/) {
  return is_residual_of_tensors(node) ? node.operand(2).operand(0) : Value{};
}

}  // namespace

// A correction is recognised by its residual, so it goes first.
ir::Graph without_last_bit_care(const ir::Graph& graph) {
  constexpr std::array kCorrections{
      ir::Rewrite{"a rough quotient will do", &kWhere, drop_correction}};
  constexpr std::array kSplittings{
      ir::Rewrite{"a rough residual will do", &kWhere, drop_splitting}};
  return ir::rewrite(ir::rewrite(graph, kCorrections), kSplittings);
}

Division divide_truncating(Value a, Value b) {
  if (!is_float(a.dtype())) return {a / b, a - a / b * b};
  const Value divisor = abs(b);
  // A quotient beyond 2^24 is not exact, so take out the bulk first.
  const Value bulk = floor(abs(a) / divisor * (1 / 4096.0)) * 4096;
  const Value dividend = exact_residual(abs(a), bulk, divisor);
  // Multiplying by a reciprocal can miss by one either way.
  const Value guess = floor(dividend / divisor);
  const Value miss = exact_residual(dividend, guess, divisor);
  const Value rest = where(lt(miss, 0), guess - 1, where(ge(miss, divisor), guess + 1, guess));
  const Value quotient = where(eq(bulk, kInfinity), bulk, bulk + rest);
  const Value remainder = exact_residual(dividend, rest, divisor);
  return {where(logical_xor(lt(a, 0), lt(b, 0)), -quotient, quotient),
          where(lt(a, 0), -remainder, remainder)};
}

Division divide_flooring(Value a, Value b) {
  const auto [quotient, remainder] = divide_truncating(a, b);
  const Value rounded_up = logical_and(ne(remainder, 0), logical_xor(lt(a, 0), lt(b, 0)));
  return {where(rounded_up, quotient - 1, quotient), where(rounded_up, remainder + b, remainder)};
}

Value sharpened(Value x) {
  if (!is_float(x.dtype())) return x;
  Values moves;
  for (; is_view_step(x); x = x.operand(0)) moves.push_back(x);
  x = sharpened_result(x);
  for (; !moves.empty(); moves.pop_back()) x = x.graph().add_like(moves.back(), {x});
  return x;
}

}  // namespace paddock::aten
