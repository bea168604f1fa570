// What becomes of each channel of a filter bank. The formulas have no branches, so that the
// compiler can also run them on a Word of its own, which spells them as calls of portable kernels.
#pragma once

#include <bit>
#include <cstdint>

#include "core/runtime/signal/signal.h"

namespace paddock::runtime::signal {

// ---- What a Word has besides the operators of uint32, which wrap.

inline bool is_below(std::uint32_t a, std::uint32_t b) { return a < b; }
inline std::uint32_t choose(bool condition, std::uint32_t yes, std::uint32_t no) {
  return condition ? yes : no;
}
inline std::uint32_t bit_length(std::uint32_t x) { return std::bit_width(x); }
inline std::uint32_t signed_shift(std::uint32_t x, std::uint32_t bits) {
  return static_cast<std::int32_t>(x) >> bits;
}
inline std::uint64_t wide_product(std::uint32_t a, std::uint32_t b) { return std::uint64_t{a} * b; }
inline std::uint32_t word_from(std::uint64_t x, std::uint32_t bit) { return x >> bit; }

template <typename Word, typename Other>
Word lesser(Word a, Other b) {
  return choose(is_below(a, b), a, b);
}

template <typename Word, typename Other>
Word greater(Word a, Other b) {
  return choose(is_below(a, b), b, a);
}

// The first `count` bits below the highest one that is set.
template <typename Word>
Word mantissa(Word x, Word length, std::uint32_t count) {
  return (x << (32 - length) >> (31 - count)) & ((1U << count) - 1);
}

// ---- The formulas. A table is a function from an index to an int16, with its sign extended.

template <typename Word>
Word next_noise(const NoiseEstimate& by, Word x, Word noise, Word x_weight, Word noise_weight) {
  const Word finer = x << by.noise_bits;
  const Word mean =
      word_from(wide_product(finer, x_weight) + wide_product(noise, noise_weight), by.weight_bits);
  return by.clamps != 0 ? lesser(mean, finer) : mean;
}

template <typename Word>
Word without_noise(const Subtraction& by, Word x, Word noise) {
  const Word finer = x << by.noise_bits;
  return greater((finer - lesser(noise, finer)) >> by.noise_bits,
                 word_from(wide_product(x, by.least_share), by.weight_bits));
}

// The table starts with the gains for 0, 1 and 2. Then each octave has a parabola, in four entries.
template <typename Word, typename Table>
Word gain_for(Word noise, const Table& table) {
  const Word beyond_two = greater(noise, 3);
  const Word octave = bit_length(beyond_two);
  const Word first = (octave << 2) - 6;
  const Word x = mantissa(beyond_two, octave, 10);
  const Word slope = signed_shift(table(first + 2) * x, 5) + (table(first + 1) << 5);
  const Word gain = table(first) + signed_shift(slope * x + (1U << 14), 15);
  return choose(is_below(noise, 3), table(lesser(noise, 2)), signed_shift(gain << 16, 16));
}

// The ratio r to the noise has 12 fraction bits, and the result 6: r^2 / 4 below 2, and then r - 1.
template <typename Word, typename Table>
Word gain_controlled(const GainControl& by, Word x, Word noise, const Table& gains) {
  const Word ratio = word_from(wide_product(x, gain_for(noise, gains)), by.shift);
  return choose(is_below(ratio, 2U << 12), ratio * ratio >> 20, (ratio >> 6) - (1U << 6));
}

// The logarithms have 16 fraction bits. The table has log2(1 + m) - m at each 128th of a mantissa
// m.
template <typename Word, typename Table>
Word scaled_logarithm(const Logarithm& by, Word x, const Table& corrections) {
  constexpr std::uint32_t kLn2 = 45426;
  const Word positive = greater(x << by.shift, 1);
  const Word length = bit_length(positive);
  const Word m = mantissa(positive, length, 16);
  const Word before = corrections(m >> 9);
  // Interpolation would shift by 9, but the format is what TensorFlow Lite Micro computes.
  const Word rise = signed_shift((corrections((m >> 9) + 1) - before) * (m & 511), 16);
  const Word binary = ((length - 1) << 16) + m + before + rise;
  const Word natural = (word_from(wide_product(binary, kLn2), 15) + 1) >> 1;
  return lesser((natural * by.scale + (1U << 15)) >> 16, INT16_MAX);
}

}  // namespace paddock::runtime::signal
