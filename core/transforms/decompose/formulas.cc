#include "core/transforms/decompose/formulas.h"

#include <cmath>
#include <numbers>

#include "core/support/error.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

using std::numbers::pi;

// The sum of coefficient(k) * x^k for k below `terms`, by Horner's rule.
Value power_series(Value x, int terms, double (*coefficient)(int)) {
  Value total = x * coefficient(terms - 1);
  for (int k = terms - 2; k > 0; --k) total = (total + coefficient(k)) * x;
  return total + coefficient(0);
}

Value is_odd(Value whole) { return ne(floor(whole * 0.5) * 2, whole); }

Value whole_power(Value base, std::int64_t exponent) {
  if (exponent == 1) return base;
  const Value half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

// By squaring, one bit of the exponent at a time. Any higher bit overflows unless |base| <= 1.
Value integer_power(Value base, Value exponent) {
  const auto has_bit = [&](int bit) { return ne(apply(kBitwiseAnd, exponent, 1 << bit), 0); };
  Value result = where(has_bit(0), base, 1);
  Value square = base;
  for (int bit = 1; bit <= 5; ++bit) {
    square = where(ge(exponent, 1 << bit), square, 1);  // Or it might overflow unused.
    square = square * square;
    result = result * where(has_bit(bit), square, 1);
  }
  const Value vanishes = logical_or(logical_and(lt(exponent, 0), ne(abs(base), 1)),
                                    logical_and(gt(exponent, 0), eq(base, 0)));
  return where(vanishes, 0, result);
}

// The one matrix of which `batch` holds copies, or null. Decomposed exports expand weights so.
Value shared_matrix(Value batch) {
  const Shape matrix{batch.dim(-2), batch.dim(-1)};
  const auto ends_in_matrix = [&](Value x) {
    return x.rank() >= 2 && Shape{x.dim(-2), x.dim(-1)} == matrix;
  };
  while ((batch.is(kView) || batch.is(kRepeat)) && ends_in_matrix(batch.operand(0)))
    batch = batch.operand(0);
  return span_of(batch.shape(), 0, batch.rank() - 2) == 1 ? view(batch, matrix) : Value{};
}

}  // namespace

// Unlike x * rsqrt(x), this is right at zero and infinity.
Value sqrt(Value x) { return reciprocal(rsqrt(x)); }

Value trunc(Value x) { return where(lt(x, 0), ceil(x), floor(x)); }

Value round(Value x) {
  const Value below = floor(x);
  const Value fraction = x - below;
  const Value rounds_up =
      logical_or(gt(fraction, 0.5), logical_and(eq(fraction, 0.5), is_odd(below)));
  return where(rounds_up, below + 1, below);
}

Value sign(Value x) { return cast(gt(x, 0), x.dtype()) - cast(lt(x, 0), x.dtype()); }

Value expm1(Value x) {
  const Value near_zero = x * power_series(x, 8, [](int k) { return 1 / std::tgamma(k + 2); });
  return where(lt(abs(x), 0.5), near_zero, exp(x) - 1);
}

// log(1 + x) = 2 atanh(x / (2 + x)), whose series converges quickly.
Value log1p(Value x) {
  const Value u = x / (x + 2);
  const Value near_zero = u * power_series(u * u, 5, [](int k) { return 2.0 / (2 * k + 1); });
  return where(lt(abs(x), 0.25), near_zero, log(x + 1));
}

// Reflecting and then halving the angle leaves a tangent below 0.42 for the series.
Value atan(Value x) {
  const Value size = abs(x);
  const Value tangent = minimum(size, reciprocal(size));
  const Value u = tangent / (sqrt(tangent * tangent + 1) + 1);
  const Value angle =
      u * power_series(u * u, 9, [](int k) { return (k % 2 == 0 ? 2.0 : -2.0) / (2 * k + 1); });
  const Value unreflected = where(gt(size, 1), pi / 2 - angle, angle);
  return where(lt(x, 0), -unreflected, unreflected);
}

Value atan2(Value y, Value x) {
  const Value acute = where(eq(y, 0), 0, atan(abs(y) / abs(x)));
  const Value angle = where(lt(x, 0), pi - acute, acute);
  return where(lt(y, 0), -angle, angle);
}

// Winitzki's approximation, which is good to 2e-3, and then Newton's method.
Value erfinv(Value x) {
  constexpr double kWinitzki = 0.147;
  const Value size = abs(x);
  const Value logarithm = log((1 - size) * (1 + size));
  const Value middle = logarithm * 0.5 + 2 / (pi * kWinitzki);
  Value y = sqrt(relu(sqrt(middle * middle - logarithm * (1 / kWinitzki)) - middle));
  for (int step = 0; step < 2; ++step) y = y - (erf(y) - size) * exp(y * y) * (std::sqrt(pi) / 2);
  y = where(eq(size, 1), kInfinity, y);
  return where(lt(x, 0), -y, y);
}

Value is_nan(Value x) { return ne(x, x); }

Value pow(Value base, double exponent) {
  constexpr double kMaxWholePower = 64;
  if (exponent == 0) return full_like(base, 1);
  if (exponent == 0.5) return sqrt(base);
  if (exponent == -0.5) return rsqrt(base);
  if (exponent == std::floor(exponent) && std::abs(exponent) <= kMaxWholePower &&
      (exponent > 0 || is_float(base.dtype()))) {
    const Value power = whole_power(base, static_cast<std::int64_t>(std::abs(exponent)));
    return exponent > 0 ? power : reciprocal(power);
  }
  return pow(base, scalar(base.graph(), base.dtype(), exponent));
}

// TOSA's POW is defined only for a positive, finite base.
Value pow(Value base, Value exponent) {
  if (!is_float(base.dtype())) return integer_power(base, exponent);
  const Value size = abs(base);
  const Value is_regular = logical_and(gt(size, 0), lt(size, kInfinity));
  const Value at_limit = where(eq(exponent, 0), 1, where(gt(exponent, 0), size, reciprocal(size)));
  const Value magnitude =
      where(is_regular, apply(kPow, where(is_regular, size, 1), exponent), at_limit);
  const Value of_negative = where(eq(floor(exponent), exponent),
                                  where(is_odd(exponent), -magnitude, magnitude), std::nan(""));
  return where(lt(base, 0), of_negative, magnitude);
}

Value relu(Value x) { return clamp(x, 0, kInfinity); }

Value sum(Value x, const Ints& dims) { return reduce(kSum, x, dims); }

Value mean(Value x, const Ints& dims) {
  const Value total = sum(x, dims);
  return total *
         (static_cast<double>(total.type().elements()) / static_cast<double>(x.type().elements()));
}

Value vector_norm(Value x, double order, const Ints& dims) {
  if (order == 0) return sum(cast(ne(x, 0), x.dtype()), dims);
  if (std::isinf(order)) return reduce(order > 0 ? kAmax : kAmin, abs(x), dims);
  return pow(sum(pow(order == 2 ? x : abs(x), order), dims), 1 / order);
}

// Doubles the distance at each step, so that n elements take log2(n) steps.
Value scan(const Op& op, double identity, Value x, std::int64_t dim) {
  if (x.rank() == 0) return x;
  for (std::int64_t distance = 1; distance < x.dim(dim); distance *= 2) {
    x = apply(op, x, pad(x, dim, distance, -distance, identity));
  }
  return x;
}

Value softmax(Value x, std::int64_t dim) {
  const Value weights = exp(x - reduce(kAmax, x, {dim}));
  return weights / sum(weights, {dim});
}

// The largest weight of an ordinary row is 1, so neither clamp affects one.
Value safe_softmax(Value x, std::int64_t dim) {
  const Value largest =
      clamp(reduce(kAmax, x, {dim}), std::numeric_limits<float>::lowest(), kInfinity);
  const Value weights = exp(x - largest);
  return weights / clamp(sum(weights, {dim}), 1, kInfinity);
}

Value matmul(Value a, Value b) {
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), {-2});
  ensure(a.rank() > 0 && b.rank() > 0, "a matrix product needs operands of rank 1 or more");
  if (!is_float(a.dtype())) {  // MATMUL takes no int32.
    return squeeze(sum(unsqueeze(a, -1) * unsqueeze(b, -3), {-2}), {-2});
  }

  const Shape batch = broadcast_shape({a.shape().begin(), a.shape().end() - 2},
                                      {b.shape().begin(), b.shape().end() - 2});
  const auto batch_of = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Shape result = batch_of(a.dim(-2), b.dim(-1));
  if (const Value matrix = shared_matrix(b)) {
    const Value rows = expand(a, batch_of(a.dim(-2), a.dim(-1)));
    if (lower::is_constant_expression(matrix)) return linear(rows, transpose(matrix, 0, 1));
    return view(bmm(view(rows, {1, -1, a.dim(-1)}), unsqueeze(matrix, 0)), result);
  }
  const auto as_batch = [&](Value x) {
    return view(expand(x, batch_of(x.dim(-2), x.dim(-1))), {-1, x.dim(-2), x.dim(-1)});
  };
  return view(bmm(as_batch(a), as_batch(b)), result);
}

Value affine(Value x, Value weight, Value bias) {
  const bool is_layer = weight.rank() == 2 && is_float(x.dtype());
  if (is_layer && bias && bias.shape() == Shape{weight.dim(0)} &&
      lower::is_constant_expression(bias)) {
    return linear(x, weight, bias);
  }
  const Value product = is_layer ? linear(x, weight) : matmul(x, transpose(weight, 0, -1));
  return bias ? product + bias : product;
}

std::optional<Ints> known_ints(Value x) {
  if (!lower::is_constant_expression(x)) return std::nullopt;
  return lower::evaluate(x).ints();
}

Value lower_triangle(ir::Graph& graph, std::int64_t rows, std::int64_t columns,
                     std::int64_t diagonal) {
  Ints inside(table_size({rows, columns}));
  for (std::int64_t i = 0; i < std::ssize(inside); ++i)
    inside[i] = i % columns - i / columns <= diagonal ? 1 : 0;
  return graph.constant(ir::Tensor::from_ints(Dtype::Bool, {rows, columns}, inside));
}

}  // namespace paddock::aten
