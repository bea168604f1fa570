// From each frame of a signal to its spectrum, or on to the logarithms of its bands. The host
// evaluator runs this too.
//
// A frame's powers span far more than 32 bits do, and quiet frames lie far below loud ones. So in
// fixed point a band is summed in 64 bits, and its logarithm is taken before anything is rounded.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/runtime/kernels/fft.h"

namespace paddock::runtime::simd::fft {

template <typename T>
using SampleOf = std::conditional_t<std::is_integral_v<T>, std::int16_t, float>;

template <typename T>
struct Tables {
  const Fourier& plan;
  const T* factors;
  const std::int32_t* integers;
};

PADDOCK_INLINE Floats at_full_scale(Floats samples) { return samples; }
PADDOCK_INLINE Words at_full_scale(Words samples) {
  return shift_left(samples, splat(std::int32_t{16}));
}

// Fills a plane with `count` windowed samples that lie `step` apart, and then with zeros.
template <typename T>
[[gnu::noinline]] void fill_plane(T* plane, std::int32_t size, const SampleOf<T>* samples,
                                  std::int32_t step, const T* window, std::int32_t count) {
  const Words offsets = multiples_of(step);
  for_lanes(count, [&](std::int32_t at, Active on) {
    const auto x = at_full_scale(gather(samples + at * step, offsets, on));
    store(plane + at, product(x, load(window + at, on)), on);
  });
  for_lanes(size - count,
            [&](std::int32_t at, Active on) { store(plane + count + at, splat(T{}), on); });
}

template <typename T>
[[gnu::noinline]] void write_pairs(const Planes<T> z, T* result, std::int32_t count) {
  const Words offsets = multiples_of(2);
  for_lanes(count, [&](std::int32_t at, Active on) {
    scatter(result + 2 * at, offsets, load(z.re + at, on), on);
    scatter(result + 2 * at + 1, offsets, load(z.im() + at, on), on);
  });
}

[[gnu::noinline]] inline void write_bands(const Tables<float>& tables, const Planes<float> z,
                                          float* result) {
  const Fourier& plan = tables.plan;
  const std::int32_t bins = plan.bins;
  float* sizes = plan.bands == 0 ? result : z.re;
  for_lanes(bins, [&](std::int32_t at, Active on) {
    const Floats re = load(z.re + at, on);
    const Floats im = load(z.im() + at, on);
    store(sizes + at, add(multiply(re, re), multiply(im, im)), on);
  });
  if (plan.kind == Fourier::Kind::Magnitudes) {
    const float least = tables.factors[plan.pedestal] * tables.factors[plan.pedestal];
    PADDOCK_NO_UNROLL
    for (std::int32_t at = 0; at < bins; ++at) sizes[at] = __builtin_sqrtf(sizes[at] + least);
  }
  if (plan.bands == 0) return;
  const std::int32_t* band = tables.integers + plan.bands;
  const float* weight = tables.factors + plan.weights;
  for (std::int32_t i = 0; i < plan.results; ++i, band += 2) {
    const float* size = sizes + band[0];
    float sum = 0;
    PADDOCK_NO_UNROLL
    for (std::int32_t left = band[1]; left > 0; --left) sum += *size++ * *weight++;
    result[i] = sum;
  }
}

// A positive number as 2^exponent times a fraction from 1 to 2.
class Normalized {
 public:
  explicit Normalized(std::uint64_t x)
      : exponent_(63 - std::countl_zero(x)),
        fraction_(static_cast<std::uint32_t>(x << (63 - exponent_) >> 40)) {}

  std::int32_t exponent() const { return exponent_; }
  // A function of the fraction, from its knots.
  std::int32_t interpolated(const std::int32_t* knots) const {
    knots += (fraction_ >> 16) % Fourier::kIntervals;
    return knots[0] + ((knots[1] - knots[0]) * static_cast<std::int32_t>(fraction_ & 0xFFFF) >> 16);
  }

 private:
  std::int32_t exponent_;
  std::uint32_t fraction_;  // With 23 bits after the point.
};

inline std::int32_t root_of(std::uint64_t square, const std::int32_t* knots) {
  if (square == 0) return 0;
  const Normalized x(square);
  const std::int64_t root = x.interpolated(knots + (x.exponent() & 1) * (Fourier::kIntervals + 1));
  return static_cast<std::int32_t>(
      ((root << (x.exponent() >> 1) >> (Fourier::kRootBits - 1)) + 1) >> 1);
}

inline std::int32_t result_of(std::uint64_t sum, const Tables<std::int32_t>& tables) {
  const Fourier& plan = tables.plan;
  if (plan.logarithms == 0) {
    const std::uint64_t rounded = ((2 * sum >> plan.shift) + 1) >> 1;
    return static_cast<std::int32_t>(std::min<std::uint64_t>(rounded, plan.most));
  }
  if (sum == 0) return plan.least;
  const Normalized x(sum + (std::uint64_t{plan.offset_high} << 32 | plan.offset_low));
  const std::int32_t logarithm =
      (x.exponent() << Fourier::kLogarithmBits) + x.interpolated(tables.integers + plan.logarithms);
  return std::max(logarithm + plan.bias, plan.least);
}

[[gnu::noinline]] inline void write_bands(const Tables<std::int32_t>& tables,
                                          const Planes<std::int32_t> z, std::int32_t* result) {
  const Fourier& plan = tables.plan;
  const bool sums_magnitudes = plan.kind == Fourier::Kind::Magnitudes;
  const std::int32_t roots = sums_magnitudes ? plan.bins : 0;
  const std::int64_t pedestal = tables.factors[plan.pedestal];
  PADDOCK_NO_UNROLL
  for (std::int32_t at = 0; at < roots; ++at) {
    const std::int64_t re = z.re[at];
    const std::int64_t im = z.im()[at];
    z.re[at] = root_of(re * re + im * im + pedestal * pedestal, tables.integers + plan.roots);
  }
  const std::int32_t* band = tables.integers + plan.bands;
  const std::int32_t* weights = tables.factors + plan.weights;
  for (std::int32_t i = 0; i < plan.results; ++i, weights += band[1], band += 2) {
    const std::int32_t* first = z.re + band[0];
    std::int64_t sum = 0;
    if (sums_magnitudes) {
      for_lanes(band[1], [&](std::int32_t at, Active on) {
        sum = add_products(sum, load(first + at, on), load(weights + at, on));
      });
    } else {
      for_lanes(band[1], [&](std::int32_t at, Active on) {
        const Words weight = load(weights + at, on);
        const Words re = product(load(first + at, on), weight);
        const Words im = product(load(first + z.to_im + at, on), weight);
        sum = add_products(add_products(sum, re, re), im, im);
      });
    }
    result[i] = result_of(sum, tables);
  }
}

template <typename T>
void transform_frame(const Tables<T>& tables, const SampleOf<T>* samples, T* result, T* scratch) {
  using enum Fourier::Kind;
  const auto& [plan, factors, integers] = tables;
  const std::int32_t points = plan.points;
  Planes<T> z{scratch, plan.plane_size()};
  Planes<T> spare{scratch + 2 * z.to_im, z.to_im};
  const std::int32_t firsts = plan.parts == 2 ? (plan.samples + 1) / 2 : plan.samples;
  fill_plane(z.re, points + 1, samples, plan.parts, factors, firsts);
  fill_plane(z.im(), points + 1, samples + 1, 2, factors + firsts, plan.samples - firsts);

  const bool is_inverse = plan.kind == Inverse || plan.kind == ToReal;
  if (plan.kind == ToReal) untangle(z, points, factors + plan.untangling);
  if (is_inverse) z = z.exchanged();
  transform(z, spare, points, integers, factors + plan.twiddles);
  if (is_inverse) z = z.exchanged();
  if (!is_inverse && plan.kind != Forward && plan.parts == 2) {
    z.re[points] = z.re[0];
    z.im()[points] = z.im()[0];
    untangle(z, points, factors + plan.untangling);
  }
  if (plan.kind == Powers || plan.kind == Magnitudes) return write_bands(tables, z, result);
  write_pairs(z, result, plan.results / 2);
}

template <typename T>
void transform_frames(const Tables<T>& tables, const SampleOf<T>* source, T* result, T* scratch) {
  const Fourier& plan = tables.plan;
  for (std::int32_t row = 0; row < plan.rows; ++row, source += plan.row_pitch) {
    for (std::int32_t frame = 0; frame < plan.frames; ++frame, result += plan.results)
      transform_frame(tables, source + frame * plan.hop, result, scratch);
  }
}

}  // namespace paddock::runtime::simd::fft
