// The float operations of a Formula, and those that are kernels of their own. Functions are within
// a few millionths of their true value.
#include <array>
#include <cstdint>

#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/formula.h"

namespace paddock::runtime {
namespace simd {
namespace {

// The coefficient of the highest power comes first.
template <typename... Rest>
PADDOCK_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = multiply_add(sum, x, splat(rest))), ...);
  return sum;
}

PADDOCK_INLINE Floats reciprocal(Floats x) { return splat(1.0F) / x; }

PADDOCK_INLINE Floats magnitude_of(Floats x) {
  return floats_with(bits_of(x) & splat(std::int32_t{INT32_MAX}));
}

// 2^n * e^r, where r is at most ln(2) / 2.
PADDOCK_INLINE Floats exponential(Floats x) {
  constexpr float kLog2OfE = 1.44269504F;
  // The first part of ln(2) has so few bits that its product with n is exact.
  constexpr std::array kLn2 = {0.693359375F, -2.12194440e-4F};
  x = clamp(x, -105.0F, 90.0F);  // Beyond these, the result is 0 or infinite.
  const Words n = to_words(multiply(x, splat(kLog2OfE)));
  const Floats r =
      multiply_add(to_floats(n), splat(-kLn2[1]), multiply_add(to_floats(n), splat(-kLn2[0]), x));
  const Floats near_one =
      polynomial(r, 1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1.0F, 1.0F);
  // In two halves, since 2^n itself need not be a float.
  const auto power = [](Words exponent) {
    return floats_with(
        shift_left(add(exponent, splat(std::int32_t{127})), splat(std::int32_t{23})));
  };
  const Words half = shift_right(n, splat(std::int32_t{1}));
  return multiply(multiply(near_one, power(half)), power(subtract(n, half)));
}

// An odd function that tends to 1. Near 0 it has a series, as 1 - tail would lose its low digits.
PADDOCK_INLINE Floats odd_function(Floats x, float series_end, Floats series, Floats tail) {
  const Words sign = bits_of(x) & splat(std::int32_t{INT32_MIN});
  const Floats far = floats_with(bits_of(subtract(splat(1.0F), tail)) | sign);
  const Mask is_near = greater(bits_of(splat(series_end)), bits_of(magnitude_of(x)));
  return select(is_near, multiply(x, series), far);
}

PADDOCK_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats size = magnitude_of(x);
  const Floats half_tail = reciprocal(add(exponential(add(size, size)), splat(1.0F)));
  return odd_function(x, 0.25F,
                      polynomial(multiply(x, x), -17 / 315.0F, 2 / 15.0F, -1 / 3.0F, 1.0F),
                      add(half_tail, half_tail));
}

// The tail is formula 7.1.26 of Abramowitz and Stegun's Handbook of Mathematical Functions.
PADDOCK_INLINE Floats error_function(Floats x) {
  constexpr float kSlope = 1.12837917F;  // 2 / sqrt(pi)
  const Floats square = multiply(x, x);
  const Floats t = reciprocal(polynomial(magnitude_of(x), 0.3275911F, 1.0F));
  const Floats factor =
      polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.0F);
  const Floats series = polynomial(square, -kSlope / 42, kSlope / 10, -kSlope / 3, kSlope);
  return odd_function(x, 0.3F, series, multiply(factor, exponential(-square)));
}

PADDOCK_INLINE Words bits(std::int32_t x) { return splat(x); }

constexpr std::int32_t kInfinity = 0x7F80'0000;
constexpr std::int32_t kLeastNormal = 1 << 23;

// n ln(2) + ln(1 + f), where 1 + f is within a factor of sqrt(2) of 1. The series is that of
// Cephes.
PADDOCK_INLINE Floats logarithm(Words x) {
  constexpr std::int32_t kRootOfHalf = 0x3F35'04F3;
  constexpr float kLn2 = 0.693147181F;
  // A subnormal is its bits, as a whole number, times 2^-149.
  const Mask is_tiny = greater(bits(kLeastNormal), x);
  const Words above = subtract(select(is_tiny, bits_of(to_floats(x)), x), bits(kRootOfHalf));
  const Words n = add(shift_right(above, bits(23)), select(is_tiny, bits(-149), bits(0)));
  const Floats f =
      subtract(floats_with(add(above & bits(kLeastNormal - 1), bits(kRootOfHalf))), splat(1.0F));
  const Floats series =
      polynomial(f, 7.0376836e-2F, -1.1514610e-1F, 1.1676999e-1F, -1.2420141e-1F, 1.4249323e-1F,
                 -1.6668058e-1F, 2.0000715e-1F, -2.4999994e-1F, 3.3333331e-1F, -0.5F, 1.0F);
  Words y = bits_of(multiply_add(to_floats(n), splat(kLn2), multiply(f, series)));
  y = select(greater(bits(kInfinity), x), y, x);
  y = select(greater(bits(0), x), bits(INT32_MAX), y);
  return floats_with(select(equal(x & bits(INT32_MAX), bits(0)), bits(INT32_MIN | kInfinity), y));
}

// The exponents of float16 and float32 have biases this far apart.
constexpr std::int32_t kRebias = (127 - 15) << 23;
constexpr std::int32_t kHalfInfinity = 0x7C00;

PADDOCK_INLINE Words from_float16(Words half) {
  const Words size = half & bits(INT16_MAX);
  const Words normal = add(shift_left(size, bits(13)), bits(kRebias));
  const Words large = select(greater(bits(kHalfInfinity), size), normal, normal | bits(kInfinity));
  const Words tiny = bits_of(multiply(to_floats(size), splat(0x1p-24F)));
  return select(greater(bits(1 << 10), size), tiny, large) | (half & bits(INT32_MIN));
}

// To the nearest, and to even from a tie.
PADDOCK_INLINE Words to_float16(Words x) {
  const Words size = x & bits(INT32_MAX);
  const Words is_odd = shift_right(size, bits(13)) & bits(1);
  const Words normal = shift_right(add(add(size, bits(0xFFF - kRebias)), is_odd), bits(13));
  // The last bit of 0.5 is worth as much as that of a subnormal float16.
  const Words tiny = subtract(bits_of(add(floats_with(size), splat(0.5F))), bits_of(splat(0.5F)));
  const Words y =
      select(greater(bits(kRebias + kLeastNormal), size), tiny, min(normal, bits(kHalfInfinity)));
  return select(greater(size, bits(kInfinity)), bits(0x7E00), y) | (sign_bits(x) & bits(0x8000));
}

template <typename From, typename To, typename Function>
PADDOCK_INLINE Status map_bits(const Operands& operands, Function function) {
  const auto* source = operands.at<From>(0);
  auto* result = operands.at<To>(1);
  for_lanes(operands.size(1) / sizeof(To), [&](std::int32_t at, Active on) {
    store(result + at, function(load(source + at, on)), on);
  });
  return Status::Ok;
}

template <typename Function>
void map_floats(const Pass& pass, Function function) {
  map_lanes(pass, [=](Words x) { return bits_of(function(floats_with(x))); });
}

template <typename Function>
void zip_floats(const Pass& pass, Function function) {
  zip_lanes(pass,
            [=](Words a, Words b) { return bits_of(function(floats_with(a), floats_with(b))); });
}

// Helium has no square root.
[[gnu::noinline]] void reciprocal_roots(const Pass& pass) {
  for (std::int32_t at = 0; at < pass.count; ++at) {
    const float root = __builtin_sqrtf(__builtin_bit_cast(float, pass.a[at]));
    pass.target[at] = __builtin_bit_cast(std::int32_t, 1 / root);
  }
}

void run_float_pass(const Pass& pass) {
  using enum Operation::Code;
  switch (pass.operation->code) {
    case AddFloat: return zip_floats(pass, [](Floats a, Floats b) { return add(a, b); });
    case SubtractFloat: return zip_floats(pass, [](Floats a, Floats b) { return subtract(a, b); });
    case MultiplyFloat: return zip_floats(pass, [](Floats a, Floats b) { return multiply(a, b); });
    case MinFloat: return zip_floats(pass, [](Floats a, Floats b) { return min(a, b); });
    case MaxFloat: return zip_floats(pass, [](Floats a, Floats b) { return max(a, b); });
    case ClampFloat:
      return map_floats(
          pass, [to = pass.argument<Interval>()](Floats x) { return clamp(x, to.min, to.max); });
    case Reciprocal: return map_floats(pass, [](Floats x) { return reciprocal(x); });
    case Rsqrt: return reciprocal_roots(pass);
    case Exp: return map_floats(pass, [](Floats x) { return exponential(x); });
    case Sigmoid:
      return map_floats(pass,
                        [](Floats x) { return reciprocal(add(exponential(-x), splat(1.0F))); });
    case Tanh: return map_floats(pass, [](Floats x) { return hyperbolic_tangent(x); });
    case Erf: return map_floats(pass, [](Floats x) { return error_function(x); });
    case Quantize:
      return map_lanes(pass, [by = pass.argument<runtime::Quantize>()](Words x) {
        return quantize(floats_with(x), by);
      });
    case Dequantize:
      return map_lanes(pass, [by = pass.argument<runtime::Dequantize>()](Words x) {
        return bits_of(dequantize(x, by));
      });
    default: return run_integer_pass(pass);
  }
}

}  // namespace
}  // namespace simd

Status formula_float_kernel(const Operands& operands) {
  return simd::evaluate_formula(operands, simd::run_float_pass);
}

Status log_kernel(const Operands& operands) {
  return simd::map_bits<std::int32_t, float>(operands, simd::logarithm);
}

Status from_float16_kernel(const Operands& operands) {
  return simd::map_bits<std::int16_t, std::int32_t>(operands, simd::from_float16);
}

Status to_float16_kernel(const Operands& operands) {
  return simd::map_bits<std::int32_t, std::int16_t>(operands, simd::to_float16);
}

}  // namespace paddock::runtime
