// The inner loop of integer convolutions: a tile of pixels by filters, whose sums stay in
// registers.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "core/runtime/parameters.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime::simd {

inline constexpr std::int32_t kGroupBlockWeights = kGroupFilters * kBlockWeights;

// The weights of one group of filters.
constexpr std::int32_t group_size(std::int32_t depth) {
  return kGroupFilters * round_up(depth, kBlockWeights);
}

// Where a group has one filter's weight for this element of a patch.
constexpr std::int32_t weight_index(std::int32_t filter, std::int32_t element) {
  return element / kBlockWeights * kGroupBlockWeights + filter * kBlockWeights +
         element % kBlockWeights;
}

// A tile of four filters has a whole group, and one of two has every other filter of it.
template <typename Sum, std::int32_t kPixels, std::int32_t kFilters, typename Input,
          typename Weight>
class Tile {
 public:
  using Sums = std::array<std::array<Sum, kFilters>, kPixels>;

  [[gnu::always_inline]] Tile(const Input* patch, std::int32_t patch_pitch, const Weight* weights)
      : weights_(static_cast<const Weight*>(__builtin_assume_aligned(weights, 4))) {
    PADDOCK_UNROLL
    for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
      patches_[pixel] = skip_bytes(patch, pixel * patch_pitch);
    }
  }

  // With kBlocks, the depth is known to take that many and there is no loop.
  template <std::int32_t kBlocks = 0>
  [[gnu::always_inline]] Sums multiply(std::int32_t depth) {
    if constexpr (kBlocks > 0) {
      PADDOCK_UNROLL
      for (std::int32_t block = 0; block < kBlocks; ++block) add_block();
    } else {
      add_any(depth);
    }
    return sums_;
  }

 private:
  // Factors of int16 load as they do for long sums, however long these sums are.
  using Kind = std::conditional_t<sizeof(Input) == 1, Sum, std::int64_t>;
  static constexpr std::int32_t kStep = kFactors<Kind>;
  static constexpr std::int32_t kFilterPitch = kGroupBlockWeights / kFilters;

  [[gnu::always_inline]] void add_any(std::int32_t depth) {
    const auto rounded = static_cast<std::uint32_t>(depth + kStep - 1);
    std::uint32_t blocks = rounded / kBlockWeights;
    if constexpr (kStep == kBlockWeights) {
      // Alone, the first block need not clear the sums.
      add_block();
      --blocks;
    }
    PADDOCK_NO_UNROLL
    for (; blocks > 0; --blocks) add_block();
    PADDOCK_NO_UNROLL
    for (std::uint32_t steps = rounded % kBlockWeights / kStep; steps > 0; --steps) {
      add_step();
    }
  }

  [[gnu::always_inline]] void add_block() {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kBlockWeights; at += kStep) add_step();
    weights_ += kGroupBlockWeights - kBlockWeights;
    if constexpr (!kHasHelium) pin(weights_);
  }

  // The side with fewer factors is held, and the other streams past it.
  [[gnu::always_inline]] void add_step() {
    const auto weights_of = [&](std::int32_t filter) {
      return load_factors<Kind>(weights_ + filter * kFilterPitch);
    };
    std::array<decltype(weights_of(0)), kFilters> held;
    if constexpr (kPixels > 1) {
      PADDOCK_UNROLL
      for (std::int32_t filter = 0; filter < kFilters; ++filter) held[filter] = weights_of(filter);
    }
    PADDOCK_UNROLL
    for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
      const auto x = load_factors<Kind>(patches_[pixel]);
      patches_[pixel] += kStep;
      PADDOCK_UNROLL
      for (std::int32_t filter = 0; filter < kFilters; ++filter) {
        Sum& sum = sums_[pixel][filter];
        sum = dot(sum, x, kPixels > 1 ? held[filter] : weights_of(filter));
      }
    }
    weights_ += kStep;
  }

  Sums sums_ = {};
  std::array<const Input*, kPixels> patches_;
  const Weight* weights_;
};

template <typename Sum, std::int32_t kPixels, std::int32_t kFilters, std::int32_t kBlocks = 0,
          typename Input, typename Weight>
PADDOCK_INLINE auto dot_products(const Input* patch, std::int32_t patch_pitch,
                                 const Weight* weights, std::int32_t depth) {
  return Tile<Sum, kPixels, kFilters, Input, Weight>(patch, patch_pitch, weights)
      .template multiply<kBlocks>(depth);
}

// Int4 weights stay in the high halves of their bytes, and the sums shift down instead.
inline constexpr std::int32_t kSurplusBits = 4;

// The sums of two int4 filters at kPixels pixels. Moves `weights` on to the next two.
template <typename Sum, std::int32_t kPixels, typename Input>
PADDOCK_INLINE auto pair_sums(const Input* patch, std::int32_t patch_pitch,
                              const std::int8_t*& weights, std::uint32_t blocks) {
  std::array<std::array<Sum, 2>, kPixels> sums = {};
  std::array<const Input*, kPixels> patches;
  PADDOCK_UNROLL
  for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
    patches[pixel] = skip_bytes(patch, pixel * patch_pitch);
  }
  assume(blocks > 0);
  PADDOCK_NO_UNROLL
  for (; blocks > 0; --blocks) {
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kBlockWeights; at += kFactors<Sum>) {
      const auto [low, high] = load_nibbles<Sum>(weights);
      weights += kFactors<Sum>;
      if constexpr (!kHasHelium) pin(weights);
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
        const auto x = load_factors<Sum>(patches[pixel]);
        patches[pixel] += kFactors<Sum>;
        if constexpr (!kHasHelium) pin(patches[pixel]);
        sums[pixel] = {dot(sums[pixel][0], x, low), dot(sums[pixel][1], x, high)};
      }
    }
  }
  return sums;
}

}  // namespace paddock::runtime::simd
