// From the 48-bit sums of int16 convolutions to their results.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/runtime/parameters.h"
#include "core/runtime/simd/inline.h"

namespace paddock::runtime::simd {

using WideGroup = FilterGroup<std::int64_t>;

// Twice the scaled sum, rounded down. A sum that is to round twice first saturates to 32 bits.
template <Rounding kRounding>
PADDOCK_INLINE std::int64_t scaled_halves(std::uint64_t sum, std::int32_t multiplier,
                                          std::int32_t exponent) {
  if constexpr (kRounding == Rounding::Single) {
    // Only a sum beyond 48 bits, which no sound program makes, can wrap the product.
    return static_cast<std::int64_t>(sum * static_cast<std::uint32_t>(multiplier)) >>
           (31 - exponent);
  } else {
    const auto x = std::clamp<std::int64_t>(static_cast<std::int64_t>(sum), INT32_MIN, INT32_MAX);
    const std::int32_t first_half = exponent >= 0 ? 0 : x < 0 ? -(1 << 30) : 1 << 30;
    return (x * multiplier + first_half) >> (30 - exponent);
  }
}

template <Rounding kRounding>
PADDOCK_INLINE void store_scaled(const FilterRow& row, const WideGroup& group, std::int32_t lane,
                                 std::int64_t sum, std::int8_t* to) {
  const std::int64_t halves =
      scaled_halves<kRounding>(static_cast<std::uint64_t>(sum) + group.bias[lane],
                               group.multiplier[lane], group.exponent[lane]);
  auto x = static_cast<std::int32_t>(halves);
  if (x != halves) [[unlikely]]
    x = halves < 0 ? INT32_MIN : INT32_MAX;
  x = std::clamp(x - (x >> 1) + row.narrowing.zero_point, row.narrowing.min, row.narrowing.max);
  if (row.result_width == 1) {
    *to = static_cast<std::int8_t>(x);
  } else {
    *reinterpret_cast<std::int16_t*>(to) = static_cast<std::int16_t>(x);
  }
}

}  // namespace paddock::runtime::simd
