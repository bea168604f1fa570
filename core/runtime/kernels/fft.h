// The complex FFT of any length, by Stockham's method: each pass goes from one buffer to the other,
// and leaves no digits to reverse. Real and imaginary parts lie in planes of their own, so lanes
// never have to be exchanged.
//
// T is float or int32. Every lane does the same operations in the same order on every core, so
// the host and all targets give the same bits.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "core/runtime/fourier.h"
#include "core/runtime/simd/fourier.h"

namespace paddock::runtime::simd::fft {

template <typename T>
struct Complex {
  LanesOf<T> re;
  LanesOf<T> im;

  [[gnu::always_inline]] Complex operator+(Complex z) const {
    return {add(re, z.re), add(im, z.im)};
  }
  [[gnu::always_inline]] Complex operator-(Complex z) const {
    return {subtract(re, z.re), subtract(im, z.im)};
  }
  [[gnu::always_inline]] Complex operator*(double constant) const {
    return {times(re, constant), times(im, constant)};
  }
  [[gnu::always_inline]] Complex plus_i(Complex z) const {
    return {subtract(re, z.im), add(im, z.re)};
  }
  [[gnu::always_inline]] Complex minus_i(Complex z) const {
    return {add(re, z.im), subtract(im, z.re)};
  }
  // In fixed point, both of these halve.
  [[gnu::always_inline]] Complex turned(Complex twiddle) const {
    return {subtract(product(re, twiddle.re), product(im, twiddle.im)),
            add(product(re, twiddle.im), product(im, twiddle.re))};
  }
  [[gnu::always_inline]] Complex unturned() const {
    return {product_with_one(re), product_with_one(im)};
  }
};

template <typename T>
struct Planes {
  T* re;
  std::int32_t to_im;

  T* im() const { return re + to_im; }
  // An inverse transform is the forward one with the parts exchanged.
  Planes exchanged() const { return {im(), -to_im}; }
};

template <typename T>
PADDOCK_INLINE void butterfly(std::array<Complex<T>, 2>& x) {
  x = {x[0] + x[1], x[0] - x[1]};
}

template <typename T>
PADDOCK_INLINE void butterfly(std::array<Complex<T>, 3>& x) {
  constexpr double kSine = 0.8660254037844386;  // Of a third of a turn.
  const Complex<T> sum = x[1] + x[2];
  const Complex<T> odd = (x[1] - x[2]) * kSine;
  const Complex<T> even = x[0] - sum * 0.5;
  x = {x[0] + sum, even.minus_i(odd), even.plus_i(odd)};
}

template <typename T>
PADDOCK_INLINE void butterfly(std::array<Complex<T>, 4>& x) {
  const Complex<T> even_sum = x[0] + x[2];
  const Complex<T> even_difference = x[0] - x[2];
  const Complex<T> odd_sum = x[1] + x[3];
  const Complex<T> odd_difference = x[1] - x[3];
  x = {even_sum + odd_sum, even_difference.minus_i(odd_difference), even_sum - odd_sum,
       even_difference.plus_i(odd_difference)};
}

template <typename T>
PADDOCK_INLINE void butterfly(std::array<Complex<T>, 5>& x) {
  // Of one and of two fifths of a turn. The cosines lie this far on either side of -1/4.
  constexpr double kSine1 = 0.9510565162951535;
  constexpr double kSine2 = 0.5877852522924731;
  constexpr double kCosineSpread = 0.5590169943749475;
  const Complex<T> outer = x[1] + x[4];
  const Complex<T> inner = x[2] + x[3];
  const Complex<T> outer_difference = x[1] - x[4];
  const Complex<T> inner_difference = x[2] - x[3];
  const Complex<T> sum = outer + inner;
  const Complex<T> middle = x[0] - sum * 0.25;
  const Complex<T> spread = (outer - inner) * kCosineSpread;
  const Complex<T> even1 = middle + spread;
  const Complex<T> even2 = middle - spread;
  const Complex<T> odd1 = outer_difference * kSine1 + inner_difference * kSine2;
  const Complex<T> odd2 = outer_difference * kSine2 - inner_difference * kSine1;
  x = {x[0] + sum, even1.minus_i(odd1), even2.minus_i(odd2), even2.plus_i(odd2),
       even1.plus_i(odd1)};
}

// A pass joins transforms of length `span` into ones that are a radix longer.
template <typename T>
struct Pass {
  Planes<T> from;
  Planes<T> to;
  std::int32_t span;
  std::int32_t stride;  // Between the inputs of a butterfly.
  const T* twiddles;

  // Calls body(start, k) for the butterflies from k on, of the transforms at `start`. Going down
  // spares all predicates: what a vector stores beyond a span, a later one overwrites.
  template <typename Body>
  [[gnu::always_inline]] void for_butterflies(Body body) const {
    PADDOCK_NO_UNROLL
    for (std::int32_t start = 0; start < stride; start += span) {
      PADDOCK_NO_UNROLL
      for (std::int32_t k = (span - 1) & -kLanes; k >= 0; k -= kLanes) body(start, k);
    }
  }

  template <std::int32_t kRadix>
  [[gnu::always_inline]] std::array<Complex<T>, kRadix> inputs(std::int32_t at) const {
    std::array<Complex<T>, kRadix> x;
    const T* source = from.re + at;
    PADDOCK_UNROLL
    for (Complex<T>& input : x) {
      pin(source);
      input = {load(source), load(source + from.to_im)};
      source += stride;
    }
    return x;
  }
};

// A first pass of radix 4, which needs no twiddles.
template <typename T>
[[gnu::noinline]] void run_first_pass(const Pass<T> pass) {
  PADDOCK_NO_UNROLL
  for (std::int32_t at = 0; at < pass.stride; at += kLanes) {
    std::array<Complex<T>, 4> x = pass.template inputs<4>(at);
    butterfly(x);
    store_interleaved(pass.to.re + 4 * at, {x[0].re, x[1].re, x[2].re, x[3].re});
    store_interleaved(pass.to.im() + 4 * at, {x[0].im, x[1].im, x[2].im, x[3].im});
  }
}

// Each returns the twiddles of the next pass.
template <std::int32_t kRadix, typename T>
[[gnu::noinline]] const T* run_pass(const Pass<T> pass) {
  constexpr std::int32_t kGroup = Fourier::kGroup;
  constexpr std::int32_t kPerButterfly = 2 * (kRadix - 1);
  pass.for_butterflies([&](std::int32_t start, std::int32_t k) __attribute__((always_inline)) {
    std::array<Complex<T>, kRadix> x = pass.template inputs<kRadix>(start + k);
    const T* twiddle = pass.twiddles + (k & -kGroup) * kPerButterfly + (k & (kGroup - kLanes));
    x[0] = x[0].unturned();
    PADDOCK_UNROLL
    for (std::int32_t i = 1; i < kRadix; ++i, twiddle += 2 * kGroup)
      x[i] = x[i].turned({load(twiddle), load(twiddle + kGroup)});
    butterfly(x);
    T* target = pass.to.re + start * kRadix + k;
    PADDOCK_UNROLL
    for (const Complex<T>& output : x) {
      pin(target);
      store_all(target, output.re);
      store_all(target + pass.to.to_im, output.im);
      target += pass.span;
    }
  });
  return pass.twiddles + ((pass.span + kGroup - 1) & -kGroup) * kPerButterfly;
}

// A larger radix takes each output as a sum. Its twiddles are all roots of unity of the new length.
template <typename T>
[[gnu::noinline]] const T* run_pass_by_sums(const Pass<T> pass, std::int32_t radix) {
  const std::int32_t length = pass.span * radix;
  const Active all = first_lanes(kLanes);
  const Words last = splat(length - 1);
  pass.for_butterflies([&](std::int32_t start, std::int32_t k) {
    for (std::int32_t output = k; output < length; output += pass.span) {
      const Words step = min(add(multiples_of(1), splat(output)), last);
      Words turn = splat(std::int32_t{0});
      Complex<T> sum{splat(T{}), splat(T{})};
      const T* source = pass.from.re + start + k;
      PADDOCK_NO_UNROLL
      for (std::int32_t i = 0; i < radix; ++i, source += pass.stride) {
        const Complex<T> x{load(source), load(source + pass.from.to_im)};
        sum = sum + x.turned({gather(pass.twiddles, turn, all),
                              gather(pass.twiddles + length, turn, all)});
        turn = add(turn, step);
        turn = select(greater(turn, last), subtract(turn, splat(length)), turn);
      }
      store_all(pass.to.re + start * radix + output, sum.re);
      store_all(pass.to.im() + start * radix + output, sum.im);
    }
  });
  return pass.twiddles + 2 * length;
}

// The result is left in `data`, which may have changed places with `spare`.
template <typename T>
void transform(Planes<T>& data, Planes<T>& spare, std::int32_t points, const std::int32_t* radices,
               const T* twiddles) {
  for (std::int32_t span = 1; *radices != 0; span *= *radices++) {
    const std::int32_t radix = *radices;
    const Pass<T> pass{data, spare, span, points / radix, twiddles};
    if (radix == 4 && span == 1) {
      run_first_pass(pass);
    } else if (radix > Fourier::kLargestButterfly) {
      twiddles = run_pass_by_sums(pass, radix);
    } else {
      constexpr std::array kPasses{run_pass<2, T>, run_pass<3, T>, run_pass<4, T>, run_pass<5, T>};
      twiddles = kPasses[radix - 2](pass);
    }
    std::swap(data, spare);
  }
}

// A real transform is a complex one of half the length, on pairs of samples. This turns that one's
// bins from 0 to `points` into the real one's, in place; with conjugate twiddles, it turns them
// back.
template <typename T>
[[gnu::noinline]] void untangle(const Planes<T> z, std::int32_t points, const T* twiddles) {
  const std::int32_t count = points / 2 + 1;
  for_lanes(count, [&](std::int32_t k, Active on) {
    const Words mirror = add(multiples_of(-1), splat(points - k));
    const Complex<T> a{load(z.re + k, on), load(z.im() + k, on)};
    const Complex<T> b{gather(z.re, mirror, on), gather(z.im(), mirror, on)};
    const Complex<T> even = Complex<T>{add(a.re, b.re), subtract(a.im, b.im)}.unturned();
    const Complex<T> odd = Complex<T>{subtract(a.re, b.re), add(a.im, b.im)}.turned(
        {load(twiddles + k, on), load(twiddles + count + k, on)});
    scatter(z.re, mirror, subtract(even.re, odd.re), on);
    scatter(z.im(), mirror, subtract(odd.im, even.im), on);
    store(z.re + k, add(even.re, odd.re), on);
    store(z.im() + k, add(even.im, odd.im), on);
  });
}

}  // namespace paddock::runtime::simd::fft
