// Instructions of the DSP extension and the FPU, each with a twin in plain C++ for machines that
// lack it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/runtime/simd/inline.h"

namespace paddock::runtime::dsp {

// Four int8 or two int16, the first in the low bits.
using Packed = std::uint32_t;

#ifdef __ARM_FEATURE_DSP

// Inner loops use every register. `volatile` keeps them in the order that needs no more.

PADDOCK_INLINE Packed even_bytes(Packed x) {
  asm volatile("sxtb16 %0, %1" : "=r"(x) : "r"(x));
  return x;
}

PADDOCK_INLINE Packed odd_bytes(Packed x) {
  asm volatile("sxtb16 %0, %1, ror #8" : "=r"(x) : "r"(x));
  return x;
}

PADDOCK_INLINE std::int32_t dot(std::int32_t sum, Packed a, Packed b) {
  asm volatile("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
}

PADDOCK_INLINE std::int64_t dot(std::int64_t sum, Packed a, Packed b) {
  auto low = static_cast<std::uint32_t>(sum);
  auto high = static_cast<std::int32_t>(sum >> 32);
  asm volatile("smlald %0, %1, %2, %3" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
  return std::int64_t{high} << 32 | low;
}

// Each byte of `yes` where that of a is at least that of b, and otherwise that of `no`.
PADDOCK_INLINE Packed choose_bytes(Packed a, Packed b, Packed yes, Packed no) {
  Packed chosen;
  asm("ssub8 %0, %1, %2\n\tsel %0, %3, %4"
      : "=&r"(chosen)
      : "r"(a), "r"(b), "r"(yes), "r"(no)
      : "cc");
  return chosen;
}

PADDOCK_INLINE std::int32_t saturating_add(std::int32_t a, std::int32_t b) {
  asm("qadd %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

// In a loop, clang would widen the factor that does not change, and multiply in 64 bits.
PADDOCK_INLINE std::int32_t high_product(std::int32_t a, std::int32_t b) {
  asm("smmul %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

// x / 2, rounded down and saturated.
PADDOCK_INLINE std::int32_t half_as_int8(std::int32_t x) {
  asm("ssat %0, #8, %1, asr #1" : "=r"(x) : "r"(x));
  return x;
}

#else

PADDOCK_INLINE Packed even_bytes(Packed x) {
  const auto extended = [](Packed byte) -> Packed {
    return static_cast<std::uint16_t>(static_cast<std::int8_t>(byte));
  };
  return extended(x) | extended(x >> 16) << 16;
}

PADDOCK_INLINE Packed odd_bytes(Packed x) { return even_bytes(x >> 8); }

template <typename Sum>
PADDOCK_INLINE Sum dot(Sum sum, Packed a, Packed b) {
  const auto product = [](Packed x, Packed y) -> std::int64_t {
    return static_cast<std::int16_t>(x) * static_cast<std::int16_t>(y);
  };
  return static_cast<Sum>(sum + product(a, b) + product(a >> 16, b >> 16));
}

PADDOCK_INLINE Packed choose_bytes(Packed a, Packed b, Packed yes, Packed no) {
  Packed chosen = 0;
  for (int bit = 0; bit < 32; bit += 8) {
    const bool holds = static_cast<std::int8_t>(a >> bit) >= static_cast<std::int8_t>(b >> bit);
    chosen |= (holds ? yes : no) & Packed{0xFF} << bit;
  }
  return chosen;
}

PADDOCK_INLINE std::int32_t saturating_add(std::int32_t a, std::int32_t b) {
  return std::clamp<std::int64_t>(std::int64_t{a} + b, INT32_MIN, INT32_MAX);
}

PADDOCK_INLINE std::int32_t high_product(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(std::int64_t{a} * b >> 32);
}

PADDOCK_INLINE std::int32_t half_as_int8(std::int32_t x) {
  return std::clamp<std::int32_t>(x >> 1, INT8_MIN, INT8_MAX);
}

#endif

// Clang would call the library's fmaf, which works in software on doubles.
PADDOCK_INLINE float multiply_add(float a, float b, float c) {
#if defined(__arm__) && defined(__ARM_FEATURE_FMA)
  asm("vfma.f32 %0, %1, %2" : "+t"(c) : "t"(a), "t"(b));
  return c;
#else
  return a * b + c;
#endif
}

// To the nearest even integer, saturating. A NaN gives 0.
PADDOCK_INLINE std::int32_t to_integer(float x) {
#if defined(__arm__) && defined(__ARM_FP)
  asm("vcvtr.s32.f32 %0, %1" : "=t"(x) : "t"(x));
  return std::bit_cast<std::int32_t>(x);
#else
  if (__builtin_isnan(x)) return 0;
  return static_cast<std::int32_t>(std::clamp<double>(__builtin_rintf(x), INT32_MIN, INT32_MAX));
#endif
}

}  // namespace paddock::runtime::dsp
