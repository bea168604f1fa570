// Dynamic quantization of a row of floats, with PyTorch's arithmetic. The host runs this too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/runtime/dynamic_quantization.h"
#include "core/runtime/simd/dsp.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime::simd {

// The real value of a code is (code - zero_point) * scale.
struct RowSteps {
  float scale = 0;
  std::int32_t zero_point = 0;
};

// How far a row reaches on either side of zero.
struct RowReach {
  float below = 0;
  float above = 0;
};

// Magnitudes are ordered as their bits are, with NaNs on top, so this needs no float unit.
PADDOCK_INLINE RowReach reach_of(const float* row, std::int32_t length) {
  Words below = splat(std::int32_t{0});
  Words above = below;
  for_lanes(length, [&](std::int32_t at, Active on) {
    const Words bits = bits_of(load(row + at, on));
    above = max(above, bits);
    below = max(below, add(bits, splat(std::int32_t{INT32_MIN})));
  });
  const auto largest = [](Words lanes) {
    const std::int32_t bits = fold_lanes(lanes, [](Words a, Words b) { return max(a, b); });
    return std::bit_cast<float>(bits);
  };
  return {largest(below), largest(above)};
}

inline RowSteps choose_steps(const float* row, std::int32_t length, const DynamicScheme& scheme) {
  const auto [below, above] = reach_of(row, length);
  if (__builtin_isnan(below + above) != 0) return {below + above, 0};
  const auto lowest = static_cast<float>(scheme.min);
  const auto highest = static_cast<float>(scheme.max);
  const float magnitude = std::max(below, above);
  if (scheme.mapping == RangeMapping::SymmetricByHighCode)
    return {std::max(magnitude, scheme.epsilon) / highest, scheme.zero_point};
  if (is_symmetric(scheme.mapping)) {
    const float scale = scheme.mapping == RangeMapping::Symmetric
                            ? magnitude / ((highest - lowest) / 2)
                            : std::max(above / highest, -below / lowest);
    return {std::max(scale, scheme.epsilon), scheme.zero_point};
  }

  const float scale = std::max((above + below) / (highest - lowest), scheme.epsilon);
  const float down = below / scale;
  std::int32_t zero_point = scheme.min + dsp::to_integer(down);
  if (scheme.mapping == RangeMapping::AsymmetricByEnds) {
    const float up = above / scale;
    zero_point = dsp::to_integer(lowest - down + (highest + up) > 0 ? lowest + down : highest - up);
  }
  return {scale, std::clamp(zero_point, scheme.min, scheme.max)};
}

// Calls take(index, codes, active) for each kLanes of `count` floats.
template <typename Take>
PADDOCK_INLINE void for_codes(const float* reals, std::int32_t count, const DynamicScheme& scheme,
                              RowSteps steps, Take take) {
  const std::int32_t early = scheme.rounds_last != 0 ? steps.zero_point : 0;
  const Floats inverse = splat(1 / steps.scale);
  const Floats before = splat(static_cast<float>(early));
  const Words after = splat(steps.zero_point - early);
  const Words lowest = splat(scheme.min + early - steps.zero_point);
  const Words highest = splat(scheme.max + early - steps.zero_point);
  for_lanes(count, [&](std::int32_t at, Active on) {
    const Words rounded = to_words(add(multiply(load(reals + at, on), inverse), before));
    take(at, add(min(max(rounded, lowest), highest), after), on);
  });
}

// The result may be the source.
inline void fake_quantize(const DynamicRows& all, const float* source, float* result) {
  for (std::int32_t row = 0; row < all.rows; ++row, source += all.length, result += all.length) {
    const RowSteps steps = choose_steps(source, all.length, all.scheme);
    for_codes(source, all.length, all.scheme, steps, [&](std::int32_t at, Words codes, Active on) {
      const Floats counts = to_floats(subtract(codes, splat(steps.zero_point)));
      store(result + at, multiply(counts, splat(steps.scale)), on);
    });
  }
}

}  // namespace paddock::runtime::simd
