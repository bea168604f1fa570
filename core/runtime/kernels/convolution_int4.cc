// Rows of integer convolutions whose weights take half a byte.
#include <algorithm>
#include <array>
#include <cstdint>

#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/dot_products.h"
#include "core/runtime/kernels/filters.h"
#include "core/runtime/kernels/wide_sums.h"
#include "core/runtime/packed_weights.h"

namespace paddock::runtime {
namespace simd {
namespace {

std::uint32_t blocks_of(const FilterRow& row) {
  return static_cast<std::uint32_t>(row.depth + kBlockWeights - 1) / kBlockWeights;
}

// Every filter at kPixels pixels. With kIsSmall, the groups are whole and the clamp is left undone.
template <Rounding kRounding, bool kIsSmall, std::int32_t kPixels>
[[gnu::noinline]] void int4_pixels(const FilterRow& parameters, const std::int8_t* patch,
                                   Filters filters, std::int8_t* result) {
  const FilterRow row = in_registers(parameters);
  const auto* weights =
      static_cast<const std::int8_t*>(__builtin_assume_aligned(filters.weights, 4));
  const auto* group = static_cast<const FilterGroup<std::int32_t>*>(filters.groups);
  PADDOCK_NO_UNROLL
  for (std::int32_t left = row.channels; left > 0; left -= kGroupFilters, ++group) {
    std::array<Quad, kPixels> quads;
    PADDOCK_UNROLL
    for (std::int32_t half = 0; half < 2; ++half) {
      pin(patch);
      const auto sums =
          pair_sums<std::int32_t, kPixels>(patch, row.patch_pitch, weights, blocks_of(row));
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
        const auto [first, second] = sums[pixel];
        half == 0 ? quads[pixel].set_even(first, second) : quads[pixel].set_odd(first, second);
      }
    }
    for (std::int32_t lane = 0; lane < kGroupFilters && (kIsSmall || lane < left); lane += kLanes) {
      const Words bias = load(&group->bias[lane]);
      const Words multiplier = load(&group->multiplier[lane]);
      const Words exponent = load(&group->exponent[lane]);
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
        const Words sums = add(shift_right(quads[pixel].from(lane), splat(kSurplusBits)), bias);
        std::int8_t* to = result + pixel * row.result_pitch;
        if constexpr (kIsSmall) {
          store(to, scale_to_int8<kRounding>(sums, multiplier, exponent, row.narrowing.zero_point));
        } else if (const Words x =
                       narrow(scale<kRounding>(sums, multiplier, exponent), row.narrowing);
                   row.result_width == 1) {
          store(to, x, first_lanes(left));
        } else {
          store(reinterpret_cast<std::int16_t*>(to), x, first_lanes(left));
        }
      }
      result += kIsSmall ? kLanes : kLanes * row.result_width;
    }
  }
}

template <Rounding kRounding, bool kIsSmall>
void int4_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
              std::int8_t* results) {
  for (std::int32_t pixel = 0; pixel < row.pixels;) {
    const bool fills_tile = pixel + kTilePixels <= row.pixels;
    (fills_tile ? int4_pixels<kRounding, kIsSmall, kTilePixels>
                : int4_pixels<kRounding, kIsSmall, 1>)(row, patches + pixel * row.patch_pitch,
                                                       filters, results + pixel * row.result_pitch);
    pixel += fills_tile ? kTilePixels : 1;
  }
  if constexpr (kIsSmall) clamp_bytes(results, row.pixels * row.channels, row.narrowing);
}

template <Rounding kRounding>
void int4_wide_row(const FilterRow& parameters, const std::int8_t* patches, Filters filters,
                   std::int8_t* results) {
  const FilterRow row = parameters;
  for (std::int32_t pixel = 0; pixel < row.pixels; ++pixel) {
    const auto* patch = reinterpret_cast<const std::int16_t*>(patches + pixel * row.patch_pitch);
    const auto* weights = static_cast<const std::int8_t*>(filters.weights);
    const auto* group = static_cast<const WideGroup*>(filters.groups);
    std::int8_t* result = results + pixel * row.result_pitch;
    for (std::int32_t left = row.channels; left > 0; left -= kGroupFilters, ++group) {
      PADDOCK_NO_UNROLL
      for (std::int32_t half = 0; half < 2; ++half) {
        const auto [sums] = pair_sums<std::int64_t, 1>(patch, 0, weights, blocks_of(row));
        PADDOCK_UNROLL
        for (std::int32_t i = 0; i < 2; ++i) {
          const std::int32_t lane = half + 2 * i;
          if (lane >= left) break;
          store_scaled<kRounding>(row, *group, lane, sums[i] >> kSurplusBits,
                                  result + lane * row.result_width);
        }
      }
      result += kGroupFilters * row.result_width;
    }
  }
}

}  // namespace
}  // namespace simd

PADDOCK_IN_BOTH_ROUNDINGS(conv_int4, simd::sweep(operands, simd::int4_row<kRounding, true>))
PADDOCK_IN_BOTH_ROUNDINGS(conv_int4_general,
                          simd::sweep(operands, simd::int4_row<kRounding, false>))
PADDOCK_IN_BOTH_ROUNDINGS(conv_int4_int16, simd::sweep(operands, simd::int4_wide_row<kRounding>))

}  // namespace paddock::runtime
