// Float layers whose weights are stored as int4 or int8, and turned into floats as they are used.
#include <algorithm>
#include <array>
#include <cstdint>

#include "core/runtime/kernels/filters.h"
#include "core/runtime/packed_weights.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Each weight is converted once for this many pixels.
constexpr std::int32_t kScaledTilePixels = 4;
constexpr std::int32_t kScaledVectors = kGroupFilters / kLanes;

// Four filters at kPixels pixels. Lanes are filters.
template <std::int32_t kBits, std::int32_t kPixels>
class ScaledTile {
 public:
  [[gnu::always_inline]] ScaledTile(const ScaledFilters& all, const void* codes,
                                    std::int32_t filter)
      : codes_(all.codes_of(codes, filter)),
        nibble_shift_(filter % (2 * kGroupFilters) == 0 ? 28 : 24) {
    const float* biases = all.biases() + filter;
    for_each([&](Floats& sum, std::int32_t, std::int32_t lane) { sum = load(biases + lane); });
  }

  // Adds `count` adjacent values of each patch, whose weights lie in one block.
  [[gnu::always_inline]] void add_run(const float* patch, std::int32_t patch_pitch,
                                      std::int32_t count, const BlockScale block) {
    assume(count > 0);
    PADDOCK_NO_UNROLL
    for (; count > 0; --count, ++patch, codes_ += kGroupFilters) {
      for_each([&](Floats& sum, std::int32_t pixel, std::int32_t lane) {
        const Words steps = subtract(code(lane), load(&block.zero_point[lane], whole()));
        const Floats weight = multiply(to_floats(steps), load(&block.scale[lane]));
        sum = multiply_add(weight, splat(*skip_bytes(patch, pixel * patch_pitch)), sum);
      });
    }
  }

  [[gnu::always_inline]] void write(const FilterRow& row, float* result, std::int32_t filters) {
    for_each([&](Floats& sum, std::int32_t pixel, std::int32_t lane) {
      if (lane >= filters) return;
      store(skip_bytes(result, pixel * row.result_pitch) + lane,
            clamp(sum, row.interval.min, row.interval.max), first_lanes(filters - lane));
    });
  }

 private:
  [[gnu::always_inline]] static Active whole() { return first_lanes(kLanes); }

  [[gnu::always_inline]] Words code(std::int32_t lane) const {
    const Words bytes = load(codes_ + lane, whole());
    if constexpr (kBits == 8) return bytes;
    return shift_right(shift_left(bytes, splat(nibble_shift_)), splat(std::int32_t{28}));
  }

  template <typename Visit>
  [[gnu::always_inline]] void for_each(Visit visit) {
    PADDOCK_UNROLL
    for (std::int32_t vector = 0; vector < kScaledVectors; ++vector) {
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
        visit(sums_[vector][pixel], pixel, vector * kLanes);
      }
    }
  }

  std::array<std::array<Floats, kPixels>, kScaledVectors> sums_;
  const std::int8_t* codes_;
  std::int32_t nibble_shift_;  // Brings these filters' half of a byte to the top of a word.
};

template <std::int32_t kBits, std::int32_t kPixels>
[[gnu::noinline]] void scaled_pixels(const FilterRow& row, const float* patch, Filters filters,
                                     float* __restrict result) {
  const auto& all = *static_cast<const ScaledFilters*>(filters.groups);
  const auto [outer, inner] = row.taps;
  const std::int32_t run = std::min(all.block, row.depth);
  const std::int32_t blocks_per_run = all.block < all.depth ? 1 : 0;
  for (std::int32_t filter = 0; filter < row.channels; filter += kGroupFilters) {
    ScaledTile<kBits, kPixels> tile(all, filters.weights, filter);
    const BlockScale* block = all.scales_of(filter);
    for (std::int32_t i = 0; i < outer.count; ++i) {
      for (std::int32_t j = 0; j < inner.count; ++j) {
        const float* tap = skip_bytes(patch, i * outer.pitch + j * inner.pitch);
        for (std::int32_t at = 0; at < row.depth; at += run, block += blocks_per_run) {
          tile.add_run(tap + at, row.patch_pitch, run, *block);
        }
      }
    }
    tile.write(row, result + filter, row.channels - filter);
  }
}

template <std::int32_t kBits>
void scaled_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
                std::int8_t* results) {
  for (std::int32_t pixel = 0; pixel < row.pixels;) {
    const bool fills_tile = pixel + kScaledTilePixels <= row.pixels;
    (fills_tile
         ? scaled_pixels<kBits, kScaledTilePixels>
         : scaled_pixels<kBits, 1>)(row,
                                    reinterpret_cast<const float*>(patches +
                                                                   pixel * row.patch_pitch),
                                    filters,
                                    reinterpret_cast<float*>(results + pixel * row.result_pitch));
    pixel += fills_tile ? kScaledTilePixels : 1;
  }
}

}  // namespace
}  // namespace simd

Status conv_int4_float_kernel(const Operands& operands) {
  return simd::sweep(operands, simd::scaled_row<4>);
}

Status conv_int8_float_kernel(const Operands& operands) {
  return simd::sweep(operands, simd::scaled_row<8>);
}

}  // namespace paddock::runtime
