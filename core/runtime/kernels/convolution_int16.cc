// Rows of convolutions of int16, whose sums have 48 bits.
#include <algorithm>
#include <array>
#include <cstdint>

#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/dot_products.h"
#include "core/runtime/kernels/filters.h"
#include "core/runtime/kernels/wide_sums.h"

namespace paddock::runtime {
namespace simd {
namespace {

// kFilters at a time. A depthwise row takes one, as each has its own patch.
template <Rounding kRounding, typename Weight, std::int32_t kFilters>
void wide_row(const FilterRow& parameters, const std::int8_t* patches, Filters filters,
              std::int8_t* results) {
  constexpr std::int32_t kPasses = kGroupFilters / kFilters;
  const FilterRow row = parameters;
  const auto* group = static_cast<const WideGroup*>(filters.groups);
  const auto* weights = static_cast<const Weight*>(filters.weights);
  for (std::int32_t channel = 0; channel < row.channels; channel += kGroupFilters) {
    const std::int32_t lanes = row.channels - channel;
    const std::int32_t passes = std::min(kPasses, lanes);
    PADDOCK_NO_UNROLL
    for (std::int32_t pass = 0; pass < passes; ++pass) {
      const std::int8_t* patch = patches + (channel + pass) * row.plane_pitch;
      std::int8_t* result = results + channel * row.result_width;
      for (std::int32_t pixel = 0; pixel < row.pixels; ++pixel) {
        const auto [sums] =
            dot_products<std::int64_t, 1, kFilters>(reinterpret_cast<const std::int16_t*>(patch), 0,
                                                    weights + pass * kBlockWeights, row.depth);
        PADDOCK_UNROLL
        for (std::int32_t filter = 0; filter < kFilters; ++filter) {
          const std::int32_t lane = pass + filter * kPasses;
          if (filter > 0 && lane >= lanes) break;
          store_scaled<kRounding>(row, *group, lane, sums[filter],
                                  result + lane * row.result_width);
        }
        patch += row.patch_pitch;
        result += row.result_pitch;
      }
    }
    ++group;
    weights += group_size(row.depth);
  }
}

// Whether no sum of a row can leave 32 bits, with its bias.
bool has_short_sums(const FilterRow& row, const WideGroup* groups) {
  constexpr std::int32_t kMostTerms = 256;
  constexpr std::int64_t kLargestBias = (1 << 30) - 1;
  if (row.depth > kMostTerms) return false;
  for (std::int32_t channel = 0; channel < row.channels; channel += kGroupFilters) {
    for (const std::int64_t bias : groups++->bias) {
      if (bias > kLargestBias || bias < -kLargestBias) return false;
    }
  }
  return true;
}

// A group whose sums have 32 bits, as `scale` takes it.
template <Rounding kRounding>
class ShortGroup {
 public:
  [[gnu::always_inline]] ShortGroup(const FilterRow& row, const WideGroup& group,
                                    std::int32_t lanes)
      : row_(row), lanes_(lanes) {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kVectors; ++at) {
      bias_[at] = words_of(
          [&](auto lane) { return static_cast<std::int32_t>(group.bias[at * kLanes + lane]); });
      // A multiplier of 16 bits moves up to 31.
      const Words given = load(&group.multiplier[at * kLanes]);
      const Words spare_bits = kRounding == Rounding::Single
                                   ? subtract(leading_zeros(given), splat(std::int32_t{1}))
                                   : Words{};
      multiplier_[at] = shift_left(given, spare_bits);
      exponent_[at] = subtract(load(&group.exponent[at * kLanes]), spare_bits);
    }
  }

  [[gnu::always_inline]] void write(const Quad& sums, std::int8_t* result) const {
    const std::int32_t vectors = kVectors == 1 ? 1 : std::min(kVectors, lanes_);
    PADDOCK_NO_UNROLL
    for (std::int32_t at = 0; at < vectors; ++at) {
      const Words x = narrow(
          scale<kRounding>(add(sums.from(at * kLanes), bias_[at]), multiplier_[at], exponent_[at]),
          row_.narrowing);
      if (row_.result_width == 1) {
        store(result + at, x, first_lanes(lanes_));
      } else {
        store(reinterpret_cast<std::int16_t*>(result) + at, x, first_lanes(lanes_));
      }
    }
  }

 private:
  static constexpr std::int32_t kVectors = kGroupFilters / kLanes;

  const FilterRow& row_;
  std::int32_t lanes_;
  std::array<Words, kVectors> bias_;
  std::array<Words, kVectors> multiplier_;
  std::array<Words, kVectors> exponent_;
};

// One group's sums at a few pixels. With kBlocks, the depth is known to take that many.
template <bool kIsDepthwise, std::int32_t kPixels, std::int32_t kBlocks>
PADDOCK_INLINE auto short_sums(const FilterRow& row, const std::int8_t* patch,
                               const std::int8_t* weights) {
  const auto* values = reinterpret_cast<const std::int16_t*>(patch);
  std::array<Quad, kPixels> quads;
  PADDOCK_UNROLL
  for (std::int32_t half = 0; half < 2; ++half) {
    std::array<std::array<std::int32_t, 2>, kPixels> sums;
    if constexpr (kIsDepthwise) {
      PADDOCK_UNROLL
      for (std::int32_t lane = half; lane < kGroupFilters; lane += 2) {
        sums[0][lane / 2] = dot_products<std::int32_t, 1, 1, kBlocks>(
            skip_bytes(values, lane * row.plane_pitch), 0, weights + lane * kBlockWeights,
            row.depth)[0][0];
      }
    } else {
      sums = dot_products<std::int32_t, kPixels, 2, kBlocks>(
          values, row.patch_pitch, weights + half * kBlockWeights, row.depth);
    }
    PADDOCK_UNROLL
    for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
      if (half == 0) quads[pixel].set_even(sums[pixel][0], sums[pixel][1]);
      if (half == 1) quads[pixel].set_odd(sums[pixel][0], sums[pixel][1]);
    }
  }
  return quads;
}

// The pixels from `first` on, as far as they fill tiles. Short sums take half the registers, which
// allows a larger tile, and their scaling takes a fraction of the instructions.
template <Rounding kRounding, bool kIsDepthwise, std::int32_t kPixels, std::int32_t kBlocks>
[[gnu::noinline]] void short_tiles(const FilterRow& parameters, const std::int8_t* patches,
                                   Filters filters, std::int8_t* results, std::int32_t first) {
  const FilterRow row = parameters;
  const auto* groups = static_cast<const WideGroup*>(filters.groups);
  const auto* weights = static_cast<const std::int8_t*>(filters.weights);
  for (std::int32_t channel = 0; channel < row.channels; channel += kGroupFilters) {
    const ShortGroup<kRounding> group(row, *groups++, row.channels - channel);
    const std::int8_t* patch = patches + channel * row.plane_pitch + first * row.patch_pitch;
    std::int8_t* result = results + channel * row.result_width + first * row.result_pitch;
    for (std::int32_t left = row.pixels - first; left >= kPixels; left -= kPixels) {
      const auto quads = short_sums<kIsDepthwise, kPixels, kBlocks>(row, patch, weights);
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel, result += row.result_pitch)
        group.write(quads[pixel], result);
      patch += kPixels * row.patch_pitch;
    }
    weights += group_size(row.depth);
  }
}

template <Rounding kRounding, bool kIsDepthwise, std::int32_t kBlocks>
void short_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
               std::int8_t* results) {
  std::int32_t done = 0;
  if constexpr (!kIsDepthwise) {
    done = row.pixels - row.pixels % kTilePixels;
    if (done > 0)
      short_tiles<kRounding, false, kTilePixels, kBlocks>(row, patches, filters, results, 0);
  }
  if (done < row.pixels) {
    short_tiles<kRounding, kIsDepthwise, 1, kIsDepthwise ? kBlocks : 0>(row, patches, filters,
                                                                        results, done);
  }
}

// Each sum takes two registers, and without Helium so does each set of factors.
constexpr std::int32_t kWideFilters = kHasHelium ? 4 : 2;

template <Rounding kRounding, bool kIsDepthwise>
void convolve_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
                  std::int8_t* results) {
  // Without Helium these loops are large, and only TensorFlow Lite's rare int16 rounds twice.
  if constexpr (kHasHelium || kRounding == Rounding::Single) {
    const bool has_whole_groups = !kIsDepthwise || row.channels % kGroupFilters == 0;
    if (has_whole_groups && has_short_sums(row, static_cast<const WideGroup*>(filters.groups))) {
      const bool is_one_block = kFactors<std::int64_t> < row.depth && row.depth <= kBlockWeights;
      constexpr std::int32_t kBlocks = kHasHelium ? 1 : 0;
      if (is_one_block)
        return short_row<kRounding, kIsDepthwise, kBlocks>(row, patches, filters, results);
      return short_row<kRounding, kIsDepthwise, 0>(row, patches, filters, results);
    }
  }
  wide_row<kRounding, std::int8_t, kIsDepthwise ? 1 : kWideFilters>(row, patches, filters, results);
}

}  // namespace

void int16_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
               std::int8_t* result) {
  wide_row<Rounding::Single, std::int16_t, kWideFilters>(row, patches, filters, result);
}

}  // namespace simd

PADDOCK_IN_BOTH_ROUNDINGS(conv_int16, simd::sweep(operands, simd::convolve_row<kRounding, false>))
PADDOCK_IN_BOTH_ROUNDINGS(depthwise_int16,
                          simd::sweep(operands, simd::convolve_row<kRounding, true>))

}  // namespace paddock::runtime
