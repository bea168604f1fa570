#pragma once

#include <cstdint>

#include "core/runtime/kernels/arithmetic.h"

namespace paddock::runtime::simd {

// A CLAMP as a pass of its own, after a loop that has no registers for the bounds and so only
// saturates. Few results are clamped to less than their dtype.
inline void clamp_results(std::int8_t* results, std::int32_t bytes, std::int32_t width,
                          const Narrowing& narrowing) {
  if (width == 1) return clamp_bytes(results, bytes, narrowing);
  if (narrowing.min == INT16_MIN && narrowing.max == INT16_MAX) return;
  const Words low = splat(narrowing.min);
  const Words high = splat(narrowing.max);
  auto* halves = reinterpret_cast<std::int16_t*>(results);
  for_lanes(bytes / 2, [&](std::int32_t at, Active on) {
    store(halves + at, min(max(load(halves + at, on), low), high), on);
  });
}

}  // namespace paddock::runtime::simd
