// What Fourier transforms add to the kernels' vocabulary.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/simd/simd.h"

// As simd.h chooses.
#if defined(__ARM_FEATURE_MVE) && ((__ARM_FEATURE_MVE & 2) != 0 || defined(__clang__))
#define PADDOCK_HELIUM
#endif

namespace paddock::runtime::simd {

PADDOCK_INLINE Words as_words(Words x) { return x; }
PADDOCK_INLINE Words as_words(Floats x) { return bits_of(x); }

#ifdef PADDOCK_HELIUM

// Without a predicate.
template <typename T>
PADDOCK_INLINE void store_all(T* to, LanesOf<T> x) {
  vstrwq_s32(reinterpret_cast<std::int32_t*>(to), as_words(x));
}

template <typename T>
PADDOCK_INLINE void scatter(T* to, Words indices, LanesOf<T> x, Active on) {
  vstrwq_scatter_shifted_offset_p_s32(reinterpret_cast<std::int32_t*>(to),
                                      vreinterpretq_u32_s32(indices), as_words(x), on);
}

// The first lane of each, then the second lane of each, and so on.
template <typename T>
PADDOCK_INLINE void store_interleaved(T* to, const std::array<LanesOf<T>, 4>& x) {
  const int32x4x4_t words{{as_words(x[0]), as_words(x[1]), as_words(x[2]), as_words(x[3])}};
  vst4q_s32(reinterpret_cast<std::int32_t*>(to), words);
}

PADDOCK_INLINE std::int64_t add_products(std::int64_t sum, Words a, Words b) {
  return vmlaldavaq_s32(sum, a, b);
}

#else

template <typename T>
PADDOCK_INLINE void store_all(T* to, LanesOf<T> x) {
  store(to, x);
}

template <typename T>
PADDOCK_INLINE void scatter(T* to, Words index, LanesOf<T> x, Active /*on*/) {
  store(to + index, x);
}

template <typename T>
PADDOCK_INLINE void store_interleaved(T* to, const std::array<LanesOf<T>, 4>& x) {
  PADDOCK_UNROLL
  for (std::int32_t i = 0; i < 4; ++i) store(to + i, x[i]);
}

PADDOCK_INLINE std::int64_t add_products(std::int64_t sum, Words a, Words b) {
  return sum + std::int64_t{a} * b;
}

#endif

// x times a factor. In fixed point the factor has 31 bits after the point, and this is half of it.
PADDOCK_INLINE Floats product(Floats x, Floats factor) { return multiply(x, factor); }
#if defined(__ARM_FEATURE_DSP) && !defined(PADDOCK_HELIUM)
PADDOCK_INLINE Words product(Words x, Words factor) {
  asm("smmulr %0, %1, %2" : "=r"(x) : "r"(x), "r"(factor));
  return x;
}
#elif defined(__ARM_ARCH_6M__)
// By halves, since the library would multiply all 64 bits.
[[gnu::noinline]] inline Words product(Words x, Words factor) {
  const Words x_low = x & 0xFFFF;
  const Words factor_low = factor & 0xFFFF;
  const Words carry = logical_shift_right(multiply(x_low, factor_low), 16);
  const Words middle = (x >> 16) * factor_low + carry + 0x8000;
  return (x >> 16) * (factor >> 16) + (middle >> 16) +
         ((x_low * (factor >> 16) + (middle & 0xFFFF)) >> 16);
}
#else
PADDOCK_INLINE Words product(Words x, Words factor) { return rounded_high_product(x, factor); }
#endif

// The same for a factor of 1.
PADDOCK_INLINE Floats product_with_one(Floats x) { return x; }
PADDOCK_INLINE Words product_with_one(Words x) {
  return rounding_shift(x, splat(std::int32_t{-1}));
}

// The whole product with a constant between -1 and 1.
PADDOCK_INLINE Floats times(Floats x, double constant) {
  return multiply(x, splat(static_cast<float>(constant)));
}
PADDOCK_INLINE Words times(Words x, double constant) {
  const Words half = product(x, splat(static_cast<std::int32_t>(constant * 0x1p31)));
  return add(half, half);
}

}  // namespace paddock::runtime::simd
