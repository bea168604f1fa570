// The kernels' vocabulary, on Helium.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include <arm_mve.h>

#include "core/runtime/simd/inline.h"

#if (__ARM_FEATURE_MVE & 2) == 0
#include "core/runtime/simd/helium_integer.h"
#endif

namespace paddock::runtime::simd {

inline constexpr bool kHasHelium = true;

// ---- Lanes of 32 bits. Narrower integers widen as they load, and lose their high bits in a store.

inline constexpr std::int32_t kLanes = 4;
using Words = int32x4_t;
using Floats = float32x4_t;
using Active = mve_pred16_t;  // The lanes that lie within a line.
using Mask = mve_pred16_t;    // The lanes for which a comparison holds.

PADDOCK_INLINE Active first_lanes(std::int32_t count) { return vctp32q(count); }

// Calls body(index, active) for each kLanes of `count` elements. Clang makes a tail-predicated loop
// of this, in which the predicate costs nothing.
template <typename Body>
PADDOCK_INLINE void for_lanes(std::int32_t count, Body body) {
  for (std::int32_t at = 0; count > 0; at += kLanes, count -= kLanes) body(at, vctp32q(count));
}

PADDOCK_INLINE Words splat(std::int32_t x) { return vdupq_n_s32(x); }
PADDOCK_INLINE Floats splat(float x) { return vdupq_n_f32(x); }
PADDOCK_INLINE Words bits_of(Floats x) { return vreinterpretq_s32_f32(x); }
PADDOCK_INLINE Floats floats_with(Words bits) { return vreinterpretq_f32_s32(bits); }

PADDOCK_INLINE Words load(const std::int32_t* from) { return vldrwq_s32(from); }
PADDOCK_INLINE Floats load(const float* from) { return vldrwq_f32(from); }
PADDOCK_INLINE Words load(const std::int8_t* from, Active on) { return vldrbq_z_s32(from, on); }
PADDOCK_INLINE Words load(const std::int16_t* from, Active on) { return vldrhq_z_s32(from, on); }
PADDOCK_INLINE Words load(const std::int32_t* from, Active on) { return vldrwq_z_s32(from, on); }
PADDOCK_INLINE Floats load(const float* from, Active on) { return vldrwq_z_f32(from, on); }

PADDOCK_INLINE void store(std::int8_t* to, Words x) { vstrbq_s32(to, x); }
PADDOCK_INLINE void store(float* to, Floats x) { vstrwq_f32(to, x); }
PADDOCK_INLINE void store(std::int8_t* to, Words x, Active on) { vstrbq_p_s32(to, x, on); }
PADDOCK_INLINE void store(std::int16_t* to, Words x, Active on) { vstrhq_p_s32(to, x, on); }
PADDOCK_INLINE void store(std::int32_t* to, Words x, Active on) { vstrwq_p_s32(to, x, on); }
PADDOCK_INLINE void store(float* to, Floats x, Active on) { vstrwq_p_f32(to, x, on); }

// 0, step, 2 * step, ...
PADDOCK_INLINE Words multiples_of(std::int32_t step) {
  return vmulq_n_s32(vreinterpretq_s32_u32(vidupq_n_u32(0, 1)), step);
}

PADDOCK_INLINE Words gather(const std::int8_t* from, Words indices, Active on) {
  return vldrbq_gather_offset_z_s32(from, vreinterpretq_u32_s32(indices), on);
}
PADDOCK_INLINE Words gather(const std::int16_t* from, Words indices, Active on) {
  return vldrhq_gather_shifted_offset_z_s32(from, vreinterpretq_u32_s32(indices), on);
}
PADDOCK_INLINE Words gather(const std::int32_t* from, Words indices, Active on) {
  return vldrwq_gather_shifted_offset_z_s32(from, vreinterpretq_u32_s32(indices), on);
}
PADDOCK_INLINE Floats gather(const float* from, Words indices, Active on) {
  return vldrwq_gather_shifted_offset_z_f32(from, vreinterpretq_u32_s32(indices), on);
}

PADDOCK_INLINE Words select(Mask mask, Words yes, Words no) { return vpselq_s32(yes, no, mask); }
PADDOCK_INLINE Floats select(Mask mask, Floats yes, Floats no) { return vpselq_f32(yes, no, mask); }

// The lanes of x, folded by a function of two vectors.
template <typename Vector, typename Combine>
PADDOCK_INLINE auto fold_lanes(Vector x, Combine combine) {
  x = combine(x, Vector{x[2], x[3], x[2], x[3]});
  return combine(x, Vector{x[1], x[1], x[1], x[1]})[0];
}

// ---- Integer arithmetic, which wraps unless its name says otherwise.

PADDOCK_INLINE Words add(Words a, Words b) { return vaddq_s32(a, b); }
PADDOCK_INLINE Words subtract(Words a, Words b) { return vsubq_s32(a, b); }
PADDOCK_INLINE Words multiply(Words a, Words b) { return vmulq_s32(a, b); }
PADDOCK_INLINE Words multiply_add(Words a, Words b, Words c) { return add(multiply(a, b), c); }
PADDOCK_INLINE Words saturating_add(Words a, Words b) { return vqaddq_s32(a, b); }
PADDOCK_INLINE Words min(Words a, Words b) { return vminq_s32(a, b); }
PADDOCK_INLINE Words max(Words a, Words b) { return vmaxq_s32(a, b); }
PADDOCK_INLINE Words leading_zeros(Words x) { return vclzq_s32(x); }
PADDOCK_INLINE Mask equal(Words a, Words b) { return vcmpeqq_s32(a, b); }
PADDOCK_INLINE Mask greater(Words a, Words b) { return vcmpgtq_s32(a, b); }

// The high word of the product.
PADDOCK_INLINE Words high_product(Words a, Words b) { return vmulhq_s32(a, b); }
PADDOCK_INLINE Words rounded_high_product(Words a, Words b) { return vrmulhq_s32(a, b); }
// (a * b + 2^30) >> 31, for b >= 0.
PADDOCK_INLINE Words doubled_high_product(Words a, Words b) { return vqrdmulhq_s32(a, b); }
// -1 where x is negative, and otherwise 0.
PADDOCK_INLINE Words sign_bits(Words x) { return vshrq_n_s32(x, 31); }

// Shifts are by 0 to 31 bits, and rounding ones by 1 to 32. Halves round up.
PADDOCK_INLINE Words shift_left(Words x, Words bits) { return vshlq_s32(x, bits); }
PADDOCK_INLINE Words saturating_shift_left(Words x, Words bits) { return vqshlq_s32(x, bits); }
PADDOCK_INLINE Words shift_right(Words x, Words bits) { return vshlq_s32(x, vnegq_s32(bits)); }
PADDOCK_INLINE Words logical_shift_right(Words x, Words bits) {
  return vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(x), vnegq_s32(bits)));
}
PADDOCK_INLINE Words rounding_shift(Words x, Words minus_bits) { return vrshlq_s32(x, minus_bits); }

// To the range of int8 or int16, with no register for its bounds.
template <typename T>
PADDOCK_INLINE Words saturate(Words x) {
  return vshrq_n_s32(vqshlq_n_s32(x, 32 - 8 * sizeof(T)), 32 - 8 * sizeof(T));
}

// rounding_shift(x, minus_bits) + zero_point saturated to int8. |x| is at most 2^30.
PADDOCK_INLINE Words shift_to_int8(Words x, Words minus_bits, std::int32_t zero_point) {
  const Words words = vaddq_n_s32(vrshlq_s32(x, minus_bits), zero_point);
  // A narrowing move would do as well, but clang cannot tail-predicate a loop that has one.
  return vshrq_n_s32(vqshlq_n_s32(words, 24), 24);
}

// ---- Float arithmetic. Helium takes subnormals for zero.

PADDOCK_INLINE Floats add(Floats a, Floats b) { return vaddq_f32(a, b); }
PADDOCK_INLINE Floats subtract(Floats a, Floats b) { return vsubq_f32(a, b); }
PADDOCK_INLINE Floats multiply(Floats a, Floats b) { return vmulq_f32(a, b); }
PADDOCK_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
PADDOCK_INLINE Floats to_floats(Words x) { return vcvtq_f32_s32(x); }
// To the nearest even integer, saturating. A NaN gives 0.
PADDOCK_INLINE Words to_words(Floats x) { return vcvtnq_s32_f32(x); }

// By its bits, since QEMU 7.2 does not compare NaNs as clang expects of the hardware.
PADDOCK_INLINE Mask is_nan(Floats x) {
  constexpr std::uint32_t kInfinityWithoutSign = 0xFF00'0000;
  return vcmphiq_n_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 1), kInfinityWithoutSign);
}

// These three give a NaN for a NaN.
PADDOCK_INLINE Floats min(Floats a, Floats b) {
  return select(is_nan(a), a, select(is_nan(b), b, vminnmq_f32(a, b)));
}
PADDOCK_INLINE Floats max(Floats a, Floats b) {
  return select(is_nan(a), a, select(is_nan(b), b, vmaxnmq_f32(a, b)));
}
PADDOCK_INLINE Floats clamp(Floats x, float low, float high) {
  return select(is_nan(x), x, vminnmq_f32(vmaxnmq_f32(x, splat(low)), splat(high)));
}

// ---- Lanes of 8 bits.

inline constexpr std::int32_t kByteLanes = 16;
using Bytes = int8x16_t;

template <typename Body>
PADDOCK_INLINE void for_byte_lanes(std::int32_t count, Body body) {
  for (std::int32_t at = 0; count > 0; at += kByteLanes, count -= kByteLanes) {
    body(at, vctp8q(count));
  }
}

PADDOCK_INLINE Bytes splat_bytes(std::int8_t x) { return vdupq_n_s8(x); }
PADDOCK_INLINE Bytes load_bytes(const std::int8_t* from, Active on) {
  return vldrbq_z_s8(from, on);
}
PADDOCK_INLINE void store_bytes(std::int8_t* to, Bytes x, Active on) { vstrbq_p_s8(to, x, on); }
PADDOCK_INLINE Bytes min_bytes(Bytes a, Bytes b) { return vminq_s8(a, b); }
PADDOCK_INLINE Bytes max_bytes(Bytes a, Bytes b) { return vmaxq_s8(a, b); }
PADDOCK_INLINE std::int32_t add_bytes(std::int32_t total, Bytes x, Active on) {
  return vaddvaq_p_s8(total, x, on);
}

// Each byte of the source indexes the table as an unsigned number.
PADDOCK_INLINE void look_up(const std::int8_t* source, const std::int8_t* table,
                            std::int8_t* target, std::int32_t count) {
  for_byte_lanes(count, [&](std::int32_t at, Active on) {
    const uint8x16_t indices = vreinterpretq_u8_s8(load_bytes(source + at, on));
    store_bytes(target + at, vldrbq_gather_offset_z_s8(table, indices, on), on);
  });
}

// The target may overlap the source from below.
PADDOCK_INLINE void copy_bytes(const std::int8_t* source, std::int8_t* target, std::int32_t count) {
  for_byte_lanes(count, [&](std::int32_t at, Active on) {
    store_bytes(target + at, load_bytes(source + at, on), on);
  });
}

// Covers `count` elements that are to lie `step` bytes apart. Calls body(index, read, write) for
// each few: read(from) takes them from adjacent places, and write(to, those) spreads them out.
template <typename T, typename Body>
PADDOCK_INLINE void for_scattered_lanes(std::int32_t count, std::int32_t step, Body body) {
  constexpr std::int32_t kHalfLanes = 8;
  std::int32_t done = 0;
  if constexpr (sizeof(T) == 1) {
    if (step <= UINT16_MAX / (kHalfLanes - 1)) {
      const uint16x8_t offsets = vmulq_n_u16(vidupq_n_u16(0, 1), step);
      PADDOCK_NO_UNROLL
      for (; done + kHalfLanes <= count; done += kHalfLanes) {
        body(
            done, [](const T* from) { return vldrbq_s16(from); },
            [=](T* to, int16x8_t x) { vstrbq_scatter_offset_s16(to, offsets, x); });
      }
    }
  }
  const uint32x4_t offsets = vreinterpretq_u32_s32(multiples_of(step));
  for_lanes(count - done, [&](std::int32_t at, Active on) {
    const auto write = [=](T* to, Words x) {
      if constexpr (sizeof(T) == 1) vstrbq_scatter_offset_p_s32(to, offsets, x, on);
      if constexpr (sizeof(T) == 2) vstrhq_scatter_offset_p_s32(to, offsets, x, on);
      if constexpr (sizeof(T) == 4) vstrwq_scatter_offset_p_s32(to, offsets, x, on);
    };
    body(done + at, [=](const T* from) { return load(from, on); }, write);
  });
}

// ---- Whole lines, in lanes as narrow as their elements.

PADDOCK_INLINE std::int32_t add_lanes(std::int32_t total, Words x, Active on) {
  return vaddvaq_p_s32(total, x, on);
}

PADDOCK_INLINE Bytes repeat_word(std::int32_t x) { return vreinterpretq_s8_s32(vdupq_n_s32(x)); }

// Calls body(index, vector, active) for each vector of a line of integers.
template <typename T, typename Body>
PADDOCK_INLINE void for_vectors(const T* line, std::int32_t count, Body body) {
  constexpr std::int32_t kStep = kByteLanes / sizeof(T);
  for (std::int32_t at = 0; count > 0; at += kStep, count -= kStep) {
    if constexpr (sizeof(T) == 1) body(at, vldrbq_z_s8(line + at, vctp8q(count)), vctp8q(count));
    if constexpr (sizeof(T) == 2) body(at, vldrhq_z_s16(line + at, vctp16q(count)), vctp16q(count));
    if constexpr (sizeof(T) == 4) body(at, vldrwq_z_s32(line + at, vctp32q(count)), vctp32q(count));
  }
}

template <typename T>
PADDOCK_INLINE std::int32_t sum_of_line(const T* line, std::int32_t count) {
  std::int32_t total = 0;
  for_vectors(line, count,
              [&](std::int32_t, auto x, Active on) { total = vaddvaq_p(total, x, on); });
  return total;
}

template <bool kLargest, typename T>
PADDOCK_INLINE std::int32_t extreme_of_line(const T* line, std::int32_t count) {
  T extreme = *line;
  for_vectors(line, count, [&](std::int32_t, auto x, Active on) {
    extreme = kLargest ? vmaxvq_p(extreme, x, on) : vminvq_p(extreme, x, on);
  });
  return extreme;
}

// As the Interpolate kernel describes it. `low` and `high` bound a result of int8.
template <typename Result>
PADDOCK_INLINE void interpolate_line(const std::int16_t* line, const std::int16_t* knots,
                                     Result* result, std::int32_t count, std::int16_t low,
                                     std::int16_t high) {
  for_vectors(line, count, [&](std::int32_t at, int16x8_t x, Active on) {
    const uint16x8_t index = vreinterpretq_u16_s16(vaddq_n_s16(vshrq_n_s16(x, 7), 256));
    const int16x8_t base = vldrhq_gather_shifted_offset_z_s16(knots, index, on);
    const int16x8_t slope =
        vsubq_s16(vldrhq_gather_shifted_offset_z_s16(knots + 1, index, on), base);
    const int16x8_t fraction = vandq_s16(vshlq_n_s16(x, 8), vdupq_n_s16(INT16_MAX));
    if constexpr (sizeof(Result) == 2) {
      vstrhq_p_s16(result + at, vaddq_s16(base, vqrdmulhq_s16(slope, fraction)), on);
    } else {
      const int16x8_t y = vrshrq_n_s16(vaddq_s16(base, vqdmulhq_s16(slope, fraction)), 7);
      vstrbq_p_s16(result + at, vminq_s16(vmaxq_s16(y, vdupq_n_s16(low)), vdupq_n_s16(high)), on);
    }
  });
}

// Sums of kCount adjacent columns of bytes, down at most 256 rows.
class ColumnSums {
 public:
  static constexpr std::int32_t kCount = 16;

  [[gnu::always_inline]] void add_row(const std::int8_t* row) {
    low_ = vaddq_s16(low_, vldrbq_s16(row));
    high_ = vaddq_s16(high_, vldrbq_s16(row + 8));
  }
  [[gnu::always_inline]] void write(std::int16_t* sums) const {
    vstrhq_s16(sums, low_);
    vstrhq_s16(sums + 8, high_);
  }

 private:
  int16x8_t low_ = {};
  int16x8_t high_ = {};
};

// ---- Dot products, which take kFactors<Sum> values of each side at a time.

template <typename Sum>
inline constexpr std::int32_t kFactors = sizeof(Sum) == 4 ? 16 : 8;

// Sums lie in the seven even registers, one of which counts loops. That allows three by two.
inline constexpr std::int32_t kTilePixels = 3;

template <typename Sum, typename T>
PADDOCK_INLINE auto load_factors(const T* from) {
  if constexpr (sizeof(Sum) == 4) {
    return vldrbq_s8(from);
  } else if constexpr (sizeof(T) == 1) {
    return vldrbq_s16(from);
  } else {
    return vldrhq_s16(from);
  }
}

// Sixteen times the int4 in the low half of each byte, and sixteen times that in the high half.
template <typename Sum>
PADDOCK_INLINE auto load_nibbles(const std::int8_t* from) {
  const auto x = load_factors<Sum>(from);
  if constexpr (sizeof(Sum) == 4) {
    return std::array{vshlq_n_s8(x, 4), vandq_s8(x, vdupq_n_s8(-16))};
  } else {
    return std::array{vshrq_n_s16(vshlq_n_s16(x, 12), 8), vandq_s16(x, vdupq_n_s16(-16))};
  }
}

PADDOCK_INLINE std::int32_t dot(std::int32_t sum, int8x16_t a, int8x16_t b) {
  return vmladavaq_s8(sum, a, b);
}
PADDOCK_INLINE std::int32_t dot(std::int32_t sum, int16x8_t a, int16x8_t b) {
  return vmladavaq_s16(sum, a, b);
}
PADDOCK_INLINE std::int64_t dot(std::int64_t sum, int16x8_t a, int16x8_t b) {
  return vmlaldavaq_s16(sum, a, b);
}

// The words whose lanes are value(0), value(1), ...
template <typename Value>
PADDOCK_INLINE Words words_of(Value value) {
  return Words{value(0), value(1), value(2), value(3)};
}

// Four sums, on their way from scalar registers to lanes.
class Quad {
 public:
  // Sums 0 and 2, and then sums 1 and 3. Compilers would wait for all four, or move one at a time.
  [[gnu::always_inline]] void set_even(std::int32_t first, std::int32_t second) {
    asm volatile("vmov %q0[2], %q0[0], %1, %2" : "=w"(sums_) : "r"(first), "r"(second));
  }
  [[gnu::always_inline]] void set_odd(std::int32_t first, std::int32_t second) {
    asm volatile("vmov %q0[3], %q0[1], %1, %2" : "+w"(sums_) : "r"(first), "r"(second));
  }
  // The kLanes sums from this one on.
  Words from(std::int32_t /*lane*/) const { return sums_; }

 private:
  Words sums_;
};

}  // namespace paddock::runtime::simd
