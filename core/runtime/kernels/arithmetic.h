// Fixed-point arithmetic on lanes, with the very results of the reference kernels.
#pragma once

#include <cstdint>

#include "core/runtime/parameters.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime::simd {

PADDOCK_INLINE Words widen(Words x, const Widening& widening) {
  const Words shifted = multiply(add(x, splat(widening.offset)), splat(widening.factor));
  return rounded_high_product(shifted, splat(widening.multiplier));
}

// A rounding shift to the right, by 0 to 32 bits.
PADDOCK_INLINE Words round_off(Words x, std::int32_t bits) {
  return !kHasHelium && bits == 0 ? x : rounding_shift(x, splat(-bits));
}

// A rounding shift of this sends the halves of x away from zero.
PADDOCK_INLINE Words lower_if_negative(Words x) { return add(x, sign_bits(x)); }

// A left shift that saturates leaves a value which saturates the result as the true one would.
template <Rounding kRounding = Rounding::Single>
PADDOCK_INLINE Words scale(Words x, Words multiplier, Words exponent) {
  if constexpr (kRounding == Rounding::Single) {
    const Words left = max(add(exponent, splat(std::int32_t{1})), Words{});
    const Words high = high_product(saturating_shift_left(x, left), multiplier);
    return rounding_shift(high, subtract(exponent, left));
  } else {
    const Words high =
        doubled_high_product(saturating_shift_left(x, max(exponent, Words{})), multiplier);
    const Words shifted =
        rounding_shift(lower_if_negative(high), min(exponent, splat(std::int32_t{-1})));
    return select(greater(Words{}, exponent), shifted, high);
  }
}

template <Rounding kRounding = Rounding::Single>
PADDOCK_INLINE Words scale(Words x, const Scaling& scaling) {
  return scale<kRounding>(x, splat(scaling.multiplier), splat(scaling.exponent));
}

PADDOCK_INLINE Words narrow(Words x, const Narrowing& narrowing) {
  const Words offset = saturating_add(x, splat(narrowing.zero_point));
  return min(max(offset, splat(narrowing.min)), splat(narrowing.max));
}

// A small scaling and a narrowing, but for its clamp. Most layers clamp to all of int8, and for the
// others a pass of clamp_bytes costs less than a clamp of each word.
template <Rounding kRounding = Rounding::Single>
PADDOCK_INLINE Words scale_to_int8(Words x, Words multiplier, Words exponent,
                                   std::int32_t zero_point) {
  const Words high = kRounding == Rounding::Single
                         ? high_product(x, multiplier)
                         : lower_if_negative(doubled_high_product(x, multiplier));
  return shift_to_int8(high, exponent, zero_point);
}

// What a zero point of the weights adds to each sum over these values. It wraps, as sums do.
PADDOCK_INLINE std::int32_t zero_point_term(std::int32_t zero_point, const std::int8_t* values,
                                            std::int32_t count) {
  std::int32_t total = 0;
  for_byte_lanes(count, [&](std::int32_t at, auto on) {
    total = add_bytes(total, load_bytes(values + at, on), on);
  });
  return static_cast<std::int32_t>(-zero_point * static_cast<std::uint32_t>(total));
}

void clamp_bytes(std::int8_t* bytes, std::int32_t count, const Narrowing& narrowing);

PADDOCK_INLINE Words quantize(Floats x, const Quantize& parameters) {
  const Words whole = to_words(multiply(x, splat(parameters.inverse_scale)));
  // A NaN comes out as 0.
  return narrow(select(is_nan(x), splat(-parameters.narrowing.zero_point), whole),
                parameters.narrowing);
}

PADDOCK_INLINE Floats dequantize(Words x, const Dequantize& parameters) {
  return multiply(to_floats(subtract(x, splat(parameters.zero_point))), splat(parameters.scale));
}

// An Arithmetic that adds, along one line.
void add_line(const Arithmetic& arithmetic, const std::int8_t* left, const std::int8_t* right,
              std::int8_t* result, std::int32_t length);

}  // namespace paddock::runtime::simd
