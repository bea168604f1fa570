// The float intrinsics that helium.h uses, lane by lane, for a Helium that has only integers.
#pragma once

#include <cstdint>

#include <arm_mve.h>

#include "core/runtime/simd/dsp.h"
#include "core/runtime/simd/inline.h"

namespace paddock::runtime::simd {

using float32x4_t [[gnu::vector_size(16)]] = float;

PADDOCK_INLINE int32x4_t vreinterpretq_s32_f32(float32x4_t x) {
  return __builtin_bit_cast(int32x4_t, x);
}
PADDOCK_INLINE uint32x4_t vreinterpretq_u32_f32(float32x4_t x) {
  return __builtin_bit_cast(uint32x4_t, x);
}
PADDOCK_INLINE float32x4_t vreinterpretq_f32_s32(int32x4_t x) {
  return __builtin_bit_cast(float32x4_t, x);
}

PADDOCK_INLINE float32x4_t vdupq_n_f32(float x) { return float32x4_t{x, x, x, x}; }

PADDOCK_INLINE float32x4_t vldrwq_f32(const float* from) {
  return vreinterpretq_f32_s32(vldrwq_s32(reinterpret_cast<const std::int32_t*>(from)));
}
PADDOCK_INLINE float32x4_t vldrwq_z_f32(const float* from, mve_pred16_t on) {
  return vreinterpretq_f32_s32(vldrwq_z_s32(reinterpret_cast<const std::int32_t*>(from), on));
}
PADDOCK_INLINE float32x4_t vldrwq_gather_shifted_offset_z_f32(const float* from, uint32x4_t indices,
                                                              mve_pred16_t on) {
  return vreinterpretq_f32_s32(
      vldrwq_gather_shifted_offset_z_s32(reinterpret_cast<const std::int32_t*>(from), indices, on));
}
PADDOCK_INLINE void vstrwq_f32(float* to, float32x4_t x) {
  vstrwq_s32(reinterpret_cast<std::int32_t*>(to), vreinterpretq_s32_f32(x));
}
PADDOCK_INLINE void vstrwq_p_f32(float* to, float32x4_t x, mve_pred16_t on) {
  vstrwq_p_s32(reinterpret_cast<std::int32_t*>(to), vreinterpretq_s32_f32(x), on);
}
PADDOCK_INLINE float32x4_t vpselq_f32(float32x4_t yes, float32x4_t no, mve_pred16_t mask) {
  return vreinterpretq_f32_s32(
      vpselq_s32(vreinterpretq_s32_f32(yes), vreinterpretq_s32_f32(no), mask));
}

// Each of these is four calls of the C library, which would swell the kernels if they were inlined.

[[gnu::noinline]] inline float32x4_t vaddq_f32(float32x4_t a, float32x4_t b) { return a + b; }
[[gnu::noinline]] inline float32x4_t vsubq_f32(float32x4_t a, float32x4_t b) { return a - b; }
[[gnu::noinline]] inline float32x4_t vmulq_f32(float32x4_t a, float32x4_t b) { return a * b; }
[[gnu::noinline]] inline float32x4_t vfmaq_f32(float32x4_t c, float32x4_t a, float32x4_t b) {
  return a * b + c;
}

// helium.h sees to NaNs.
[[gnu::noinline]] inline float32x4_t vminnmq_f32(float32x4_t a, float32x4_t b) {
  return a < b ? a : b;
}
[[gnu::noinline]] inline float32x4_t vmaxnmq_f32(float32x4_t a, float32x4_t b) {
  return a > b ? a : b;
}

[[gnu::noinline]] inline float32x4_t vcvtq_f32_s32(int32x4_t x) {
  return __builtin_convertvector(x, float32x4_t);
}
[[gnu::noinline]] inline int32x4_t vcvtnq_s32_f32(float32x4_t x) {
  using dsp::to_integer;
  return int32x4_t{to_integer(x[0]), to_integer(x[1]), to_integer(x[2]), to_integer(x[3])};
}

}  // namespace paddock::runtime::simd
