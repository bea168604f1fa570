// The steps of a fixed-point FFT, which round where those of TensorFlow Lite Micro's KISS FFT do.
// Each divides by its radix first, so the whole transform divides by its length.
//
// They are written over any type of complex numbers that has the functions of complex.h. The
// compiler has one of its own, which spells them as calls of portable kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/runtime/simd/inline.h"

namespace paddock::runtime::signal {

// The first root of unity of a stage's radix, and its square.
struct Roots {
  std::int32_t cos1 = 0;
  std::int32_t sin1 = 0;
  std::int32_t cos2 = 0;
  std::int32_t sin2 = 0;
};

template <typename C>
PADDOCK_INLINE std::array<C, 2> small_dft(const std::array<C, 2>& x, const Roots& /*roots*/) {
  return {x[0] + x[1], x[0] - x[1]};
}

template <typename C>
PADDOCK_INLINE std::array<C, 3> small_dft(const std::array<C, 3>& x, const Roots& roots) {
  const C sum = x[1] + x[2];
  const C even = x[0] - halved(sum);
  const C odd = scaled(x[1] - x[2], roots.sin1);
  return {x[0] + sum, plus_i(even, odd), minus_i(even, odd)};
}

// Always forwards. place_of reverses it.
template <typename C>
PADDOCK_INLINE std::array<C, 4> small_dft(const std::array<C, 4>& x, const Roots& /*roots*/) {
  const C even_sum = x[0] + x[2];
  const C even_difference = x[0] - x[2];
  const C odd_sum = x[1] + x[3];
  const C odd_difference = x[1] - x[3];
  return {even_sum + odd_sum, minus_i(even_difference, odd_difference), even_sum - odd_sum,
          plus_i(even_difference, odd_difference)};
}

template <typename C>
PADDOCK_INLINE std::array<C, 5> small_dft(const std::array<C, 5>& x, const Roots& roots) {
  const C outer_sum = x[1] + x[4];
  const C outer_difference = x[1] - x[4];
  const C inner_sum = x[2] + x[3];
  const C inner_difference = x[2] - x[3];
  const C even1 = x[0] + scaled(outer_sum, roots.cos1) + scaled(inner_sum, roots.cos2);
  const C even2 = x[0] + scaled(outer_sum, roots.cos2) + scaled(inner_sum, roots.cos1);
  const C odd1 = scaled(outer_difference, roots.sin1) + scaled(inner_difference, roots.sin2);
  const C odd2 = scaled(outer_difference, roots.sin2) - scaled(inner_difference, roots.sin1);
  return {x[0] + outer_sum + inner_sum, plus_i(even1, odd1), plus_i(even2, odd2),
          minus_i(even2, odd2), minus_i(even1, odd1)};
}

// The part of a stage's result that takes this output of its butterflies.
constexpr std::int32_t place_of(std::int32_t output, std::int32_t radix, bool is_inverse) {
  return is_inverse && radix == 4 ? -output & 3 : output;
}

// All inputs but the first have a twiddle, even where that stands for 1: it is a step less.
template <typename C, std::size_t kRadix>
PADDOCK_INLINE std::array<C, kRadix> butterfly(std::array<C, kRadix> x,
                                               const std::array<C, kRadix - 1>& twiddles,
                                               const Roots& roots) {
  x[0] = divided(x[0], kRadix);
  PADDOCK_UNROLL
  for (std::size_t i = 1; i < kRadix; ++i) x[i] = turned(divided(x[i], kRadix), twiddles[i - 1]);
  return small_dft(x, roots);
}

// A real transform is a complex one of half the length, whose even samples are the real parts. This
// goes between the two spectra, for a bin and its mirror image. The image wins if they are the
// same.
template <bool kIsInverse, typename C>
PADDOCK_INLINE std::array<C, 2> untangled(C bin, C image, C twiddle) {
  const C a = divided(bin, 2);
  const C b = divided(conjugate(image), 2);
  const C even = a + b;
  const C odd = product(a - b, twiddle);
  if constexpr (kIsInverse) {
    return {even + odd, conjugate(even - odd)};
  } else {
    return {half_sum(even, odd), mixed(half_difference(even, odd), half_difference(odd, even))};
  }
}

}  // namespace paddock::runtime::signal
