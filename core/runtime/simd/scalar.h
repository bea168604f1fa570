// The kernels' vocabulary, for cores without Helium: words have one lane, and bytes have four.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/runtime/simd/dsp.h"
#include "core/runtime/simd/inline.h"

namespace paddock::runtime::simd {

inline constexpr bool kHasHelium = false;

// ---- Lanes of 32 bits.

inline constexpr std::int32_t kLanes = 1;
using Words = std::int32_t;
using Floats = float;
struct Active {};
using Mask = bool;

PADDOCK_INLINE Active first_lanes(std::int32_t /*count*/) { return {}; }

template <typename Body>
PADDOCK_INLINE void for_lanes(std::int32_t count, Body body) {
  for (std::int32_t at = 0; at < count; ++at) body(at, Active{});
}

PADDOCK_INLINE Words splat(std::int32_t x) { return x; }
PADDOCK_INLINE Floats splat(float x) { return x; }
PADDOCK_INLINE Words bits_of(Floats x) { return std::bit_cast<Words>(x); }
PADDOCK_INLINE Floats floats_with(Words bits) { return std::bit_cast<Floats>(bits); }

// Kernels reuse the same bytes for one type after another.
template <typename T>
struct [[gnu::may_alias]] Aliased {
  T value;
};

template <typename T>
PADDOCK_INLINE auto load(const T* from, Active /*on*/ = {}) {
  using Lane = std::conditional_t<std::is_integral_v<T>, Words, Floats>;
  return static_cast<Lane>(reinterpret_cast<const Aliased<T>*>(from)->value);
}

template <typename T, typename Lane>
PADDOCK_INLINE void store(T* to, Lane x, Active /*on*/ = {}) {
  reinterpret_cast<Aliased<T>*>(to)->value = static_cast<T>(x);
}

PADDOCK_INLINE Words multiples_of(std::int32_t /*step*/) { return 0; }

template <typename T>
PADDOCK_INLINE auto gather(const T* from, Words index, Active /*on*/) {
  return load(from + index);
}

template <typename Lane>
PADDOCK_INLINE Lane select(Mask mask, Lane yes, Lane no) {
  return mask ? yes : no;
}
template <typename Lane>
PADDOCK_INLINE Lane select(Active /*on*/, Lane yes, Lane /*no*/) {
  return yes;
}

template <typename Lane, typename Combine>
PADDOCK_INLINE Lane fold_lanes(Lane x, Combine /*combine*/) {
  return x;
}

// ---- Integer arithmetic.

PADDOCK_INLINE Words low_word(std::int64_t x) { return static_cast<Words>(x); }

PADDOCK_INLINE Words add(Words a, Words b) { return low_word(std::int64_t{a} + b); }
PADDOCK_INLINE Words subtract(Words a, Words b) { return low_word(std::int64_t{a} - b); }
PADDOCK_INLINE Words multiply(Words a, Words b) { return low_word(std::int64_t{a} * b); }
PADDOCK_INLINE Words multiply_add(Words a, Words b, Words c) { return add(multiply(a, b), c); }
using dsp::saturating_add;
PADDOCK_INLINE Words min(Words a, Words b) { return a < b ? a : b; }
PADDOCK_INLINE Words max(Words a, Words b) { return a > b ? a : b; }
PADDOCK_INLINE Words leading_zeros(Words x) {
  return std::countl_zero(static_cast<std::uint32_t>(x));
}
PADDOCK_INLINE Mask equal(Words a, Words b) { return a == b; }
PADDOCK_INLINE Mask greater(Words a, Words b) { return a > b; }

using dsp::high_product;
PADDOCK_INLINE Words rounded_high_product(Words a, Words b) {
  return low_word((std::int64_t{a} * b + 0x8000'0000) >> 32);
}
PADDOCK_INLINE Words sign_bits(Words x) { return x >> 31; }
// Where doubling b overflows, the product lacks a * 2^32. This is cheaper than a 64-bit shift.
PADDOCK_INLINE Words doubled_high_product(Words a, Words b) {
  const Words twice = add(b, b);
  return add(rounded_high_product(a, twice), a & sign_bits(twice));
}

PADDOCK_INLINE Words shift_left(Words x, Words bits) { return x << bits; }
PADDOCK_INLINE Words saturating_shift_left(Words x, Words bits) {
  return (x << bits) >> bits == x ? x << bits : (x >> 31) ^ INT32_MAX;
}
PADDOCK_INLINE Words shift_right(Words x, Words bits) { return x >> bits; }
PADDOCK_INLINE Words logical_shift_right(Words x, Words bits) {
  return static_cast<Words>(static_cast<std::uint32_t>(x) >> bits);
}
PADDOCK_INLINE Words rounding_shift(Words x, Words minus_bits) {
  const Words halves = x >> ~minus_bits;
  return halves - (halves >> 1);
}

template <typename T>
PADDOCK_INLINE Words saturate(Words x) {
  constexpr Words kHighest = (1 << (8 * sizeof(T) - 1)) - 1;
  return min(max(x, -kHighest - 1), kHighest);
}

PADDOCK_INLINE Words shift_to_int8(Words x, Words minus_bits, std::int32_t zero_point) {
  return dsp::half_as_int8((x >> ~minus_bits) + (2 * zero_point + 1));
}

// ---- Float arithmetic.

PADDOCK_INLINE Floats add(Floats a, Floats b) { return a + b; }
PADDOCK_INLINE Floats subtract(Floats a, Floats b) { return a - b; }
PADDOCK_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
PADDOCK_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return dsp::multiply_add(a, b, c);
}
PADDOCK_INLINE Floats to_floats(Words x) { return static_cast<Floats>(x); }
PADDOCK_INLINE Words to_words(Floats x) { return dsp::to_integer(x); }
PADDOCK_INLINE Mask is_nan(Floats x) { return __builtin_isnan(x) != 0; }

PADDOCK_INLINE Floats min(Floats a, Floats b) { return a < b || is_nan(a) ? a : b; }
PADDOCK_INLINE Floats max(Floats a, Floats b) { return a > b || is_nan(a) ? a : b; }
PADDOCK_INLINE Floats clamp(Floats x, float low, float high) {
  const Floats raised = x < low ? low : x;
  return raised > high ? high : raised;
}

// ---- Lanes of 8 bits. Lines are covered by whole words and then by single bytes.

inline constexpr std::int32_t kByteLanes = 4;
using Bytes = dsp::Packed;

template <std::int32_t kCount>
struct Count {};

template <typename Body>
PADDOCK_INLINE void for_byte_lanes(std::int32_t count, Body body) {
  const std::int32_t whole = count & -kByteLanes;
  for (std::int32_t at = 0; at < whole; at += kByteLanes) body(at, Count<kByteLanes>());
  for (std::int32_t at = whole; at < count; ++at) body(at, Count<1>());
}

PADDOCK_INLINE Bytes splat_bytes(std::int8_t x) {
  return static_cast<std::uint8_t>(x) * Bytes{0x0101'0101};
}
template <std::int32_t kCount>
PADDOCK_INLINE Bytes load_bytes(const void* from, Count<kCount> /*on*/) {
  Bytes x = 0;
  __builtin_memcpy(&x, from, kCount);
  return x;
}
template <std::int32_t kCount>
PADDOCK_INLINE void store_bytes(std::int8_t* to, Bytes x, Count<kCount> /*on*/) {
  __builtin_memcpy(to, &x, kCount);
}
PADDOCK_INLINE Bytes min_bytes(Bytes a, Bytes b) { return dsp::choose_bytes(a, b, b, a); }
PADDOCK_INLINE Bytes max_bytes(Bytes a, Bytes b) { return dsp::choose_bytes(a, b, a, b); }
template <std::int32_t kCount>
PADDOCK_INLINE std::int32_t add_bytes(std::int32_t total, Bytes x, Count<kCount> /*on*/) {
  constexpr dsp::Packed kOnes = 0x0001'0001;
  return dsp::dot(dsp::dot(total, dsp::even_bytes(x), kOnes), dsp::odd_bytes(x), kOnes);
}

PADDOCK_INLINE void look_up(const std::int8_t* source, const std::int8_t* table,
                            std::int8_t* target, std::int32_t count) {
  for_byte_lanes(count, [&]<std::int32_t kCount>(std::int32_t at, Count<kCount>) {
    PADDOCK_UNROLL
    for (std::int32_t lane = 0; lane < kCount; ++lane) {
      target[at + lane] = table[static_cast<std::uint8_t>(source[at + lane])];
    }
  });
}

PADDOCK_INLINE void copy_bytes(const std::int8_t* source, std::int8_t* target, std::int32_t count) {
  constexpr std::int32_t kBlock = 4 * kByteLanes;
  const auto copy = [&](std::int32_t at, auto on) {
    store_bytes(target + at, load_bytes(source + at, on), on);
  };
  for (; count >= kBlock; count -= kBlock, source += kBlock, target += kBlock) {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kBlock; at += kByteLanes) copy(at, Count<kByteLanes>());
  }
  for_byte_lanes(count, copy);
}

template <typename T, typename Body>
PADDOCK_INLINE void for_scattered_lanes(std::int32_t count, std::int32_t step, Body body) {
  for_byte_lanes(count, [&]<std::int32_t kCount>(std::int32_t at, Count<kCount>) {
    const auto read = [](const T* from) {
      std::array<Words, kCount> x;
      PADDOCK_UNROLL
      for (std::int32_t lane = 0; lane < kCount; ++lane) x[lane] = load(from + lane);
      return x;
    };
    const auto write = [=](T* to, const std::array<Words, kCount>& x) {
      PADDOCK_UNROLL
      for (std::int32_t lane = 0; lane < kCount; ++lane) {
        store(reinterpret_cast<T*>(reinterpret_cast<char*>(to) + lane * step), x[lane]);
      }
    };
    body(at, read, write);
  });
}

// ---- Whole lines.

PADDOCK_INLINE std::int32_t add_lanes(std::int32_t total, Words x, Active /*on*/) {
  return add(total, x);
}

PADDOCK_INLINE Bytes repeat_word(std::int32_t x) { return x; }

template <typename T>
PADDOCK_INLINE std::int32_t sum_of_line(const T* line, std::int32_t count) {
  std::int32_t total = 0;
  if constexpr (sizeof(T) == 1) {
    for_byte_lanes(count, [&](std::int32_t at, auto on) {
      total = add_bytes(total, load_bytes(line + at, on), on);
    });
  } else {
    for (std::int32_t at = 0; at < count; ++at) total = add(total, load(line + at));
  }
  return total;
}

template <bool kLargest, typename T>
PADDOCK_INLINE std::int32_t extreme_of_line(const T* line, std::int32_t count) {
  Words extreme = load(line);
  for (std::int32_t at = 1; at < count; ++at)
    extreme = kLargest ? max(extreme, load(line + at)) : min(extreme, load(line + at));
  return extreme;
}

template <typename Result>
PADDOCK_INLINE void interpolate_line(const std::int16_t* line, const std::int16_t* knots,
                                     Result* result, std::int32_t count, Words low, Words high) {
  for (std::int32_t at = 0; at < count; ++at) {
    const Words x = load(line + at);
    const std::int16_t* knot = knots + 256 + (x >> 7);
    const Words fine = knot[0] * 128 + (knot[1] - knot[0]) * (x & 127);
    store(result + at, sizeof(Result) == 2 ? (fine + (1 << 6)) >> 7
                                           : min(max((fine + (1 << 13)) >> 14, low), high));
  }
}

#ifdef __ARM_FEATURE_DSP

class ColumnSums {
 public:
  static constexpr std::int32_t kCount = 16;

  [[gnu::always_inline]] void add_row(const std::int8_t* row) {
    PADDOCK_UNROLL
    for (std::int32_t word = 0; word < kWords; ++word) {
      const Bytes x = load_bytes(row + word * kByteLanes, Count<kByteLanes>());
      asm("sxtab16 %0, %0, %1" : "+r"(even_[word]) : "r"(x));
      asm("sxtab16 %0, %0, %1, ror #8" : "+r"(odd_[word]) : "r"(x));
    }
  }
  [[gnu::always_inline]] void write(std::int16_t* sums) const {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kCount; ++at)
      sums[at] = static_cast<std::int16_t>((at % 2 == 0 ? even_ : odd_)[at / 4] >> (at & 2) * 8);
  }

 private:
  static constexpr std::int32_t kWords = kCount / kByteLanes;

  std::array<dsp::Packed, kWords> even_ = {};
  std::array<dsp::Packed, kWords> odd_ = {};
};

#else

class ColumnSums {
 public:
  static constexpr std::int32_t kCount = 4;

  [[gnu::always_inline]] void add_row(const std::int8_t* row) {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kCount; ++at) sums_[at] += row[at];
  }
  [[gnu::always_inline]] void write(std::int16_t* sums) const {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kCount; ++at) sums[at] = static_cast<std::int16_t>(sums_[at]);
  }

 private:
  std::array<Words, kCount> sums_ = {};
};

#endif

// ---- Dot products.

template <typename Sum>
inline constexpr std::int32_t kFactors = 4;

// Two by two sums, their factors, three pointers and a count take all fourteen registers.
inline constexpr std::int32_t kTilePixels = 2;

// Four values as int16: the first and the third, then the second and the fourth.
struct Factors {
  dsp::Packed even;
  dsp::Packed odd;
};

template <typename Sum, typename T>
PADDOCK_INLINE Factors load_factors(const T* from) {
  const Bytes x = load_bytes(from, Count<4>());
  if constexpr (sizeof(T) == 1) {
    return {dsp::even_bytes(x), dsp::odd_bytes(x)};
  } else {
    const Bytes y = load_bytes(from + 2, Count<4>());
    return {(x & 0xFFFF) | y << 16, x >> 16 | (y & 0xFFFF'0000)};
  }
}

template <typename Sum>
PADDOCK_INLINE std::array<Factors, 2> load_nibbles(const std::int8_t* from) {
  constexpr Bytes kHighHalves = 0xF0F0'F0F0;
  const Bytes x = load_bytes(from, Count<4>());
  const std::array halves = {x << 4 & kHighHalves, x & kHighHalves};
  const auto* bytes = reinterpret_cast<const std::int8_t*>(halves.data());
  return {load_factors<Sum>(bytes), load_factors<Sum>(bytes + sizeof(Bytes))};
}

template <typename Sum>
PADDOCK_INLINE Sum dot(Sum sum, Factors a, Factors b) {
  return dsp::dot(dsp::dot(sum, a.even, b.even), a.odd, b.odd);
}

template <typename Value>
PADDOCK_INLINE Words words_of(Value value) {
  return value(0);
}

class Quad {
 public:
  void set_even(std::int32_t first, std::int32_t second) {
    sums_[0] = first;
    sums_[2] = second;
  }
  void set_odd(std::int32_t first, std::int32_t second) {
    sums_[1] = first;
    sums_[3] = second;
  }
  Words from(std::int32_t lane) const { return sums_[lane]; }

 private:
  std::array<Words, 4> sums_;
};

}  // namespace paddock::runtime::simd
