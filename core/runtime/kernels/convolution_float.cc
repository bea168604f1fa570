// Rows of float convolutions. Lanes are filters, so sums need no adding across them.
#include <array>
#include <cstdint>

#include "core/runtime/kernels/filters.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Three pixels by eight filters fill six of Helium's eight vectors, or 24 of the FPU's 32 floats.
constexpr std::int32_t kFloatTilePixels = 3;
constexpr std::int32_t kGroupVectors = kFloatGroupFilters / kLanes;

template <std::int32_t kPixels, bool kDepthwise>
class FloatTile {
 public:
  [[gnu::always_inline]] explicit FloatTile(const float* biases) {
    for_each([&](Floats& sum, std::int32_t, std::int32_t lane) { sum = load(biases + lane); });
  }

  // Returns the end of the group's weights.
  [[gnu::always_inline]] const float* add_patches(const FilterRow& row, const float* patch,
                                                  const float* weights) {
    const auto [outer, inner] = row.taps;
    assume(outer.count > 0 && inner.count > 0 && row.depth > 0);
    PADDOCK_NO_UNROLL
    for (std::int32_t i = 0; i < outer.count; ++i) {
      const float* tap = skip_bytes(patch, i * outer.pitch);
      PADDOCK_NO_UNROLL
      for (std::int32_t j = 0; j < inner.count; ++j, tap = skip_bytes(tap, inner.pitch)) {
        PADDOCK_NO_UNROLL
        for (std::int32_t at = 0; at < (kDepthwise ? 1 : row.depth); ++at) {
          for_each([&](Floats& sum, std::int32_t pixel, std::int32_t lane) {
            const float* x = skip_bytes(tap, pixel * row.patch_pitch) + at;
            sum = multiply_add(load(weights + lane), kDepthwise ? load(x + lane) : splat(*x), sum);
          });
          weights += kFloatGroupFilters;
        }
      }
    }
    return weights;
  }

  [[gnu::always_inline]] void write(const FilterRow& row, float* result, std::int32_t filters) {
    const auto write_all = [&](auto finish) {
      for_each([&](Floats& sum, std::int32_t pixel, std::int32_t lane) {
        if (lane >= filters) return;
        store(skip_bytes(result, pixel * row.result_pitch) + lane, finish(sum),
              first_lanes(filters - lane));
      });
    };
    // Each sum is stored as soon as it is clamped, which frees its register for the bounds.
    const Interval interval = row.interval;
    if (interval.min != Interval().min || interval.max != Interval().max) {
      write_all([=](Floats sum) { return clamp(sum, interval.min, interval.max); });
    } else {
      write_all([](Floats sum) { return sum; });
    }
  }

 private:
  template <typename Visit>
  [[gnu::always_inline]] void for_each(Visit visit) {
    PADDOCK_UNROLL
    for (std::int32_t vector = 0; vector < kGroupVectors; ++vector) {
      PADDOCK_UNROLL
      for (std::int32_t pixel = 0; pixel < kPixels; ++pixel) {
        visit(sums_[vector][pixel], pixel, vector * kLanes);
      }
    }
  }

  std::array<std::array<Floats, kPixels>, kGroupVectors> sums_;
};

// Every filter at kPixels pixels.
template <std::int32_t kPixels, bool kDepthwise>
[[gnu::noinline]] void float_pixels(const FilterRow& row, const float* patch, Filters filters,
                                    float* __restrict result) {
  const auto* weights = static_cast<const float*>(filters.weights);
  for (std::int32_t channel = 0; channel < row.channels; channel += kFloatGroupFilters) {
    FloatTile<kPixels, kDepthwise> tile(static_cast<const float*>(filters.groups) + channel);
    weights = tile.add_patches(row, kDepthwise ? patch + channel : patch, weights);
    tile.write(row, result + channel, row.channels - channel);
  }
}

template <bool kDepthwise>
void float_tiles(const FilterRow& row, const std::int8_t* patches, Filters filters,
                 std::int8_t* results) {
  // A depthwise tile loads its pixels into vectors too.
  constexpr std::int32_t kPixels = kFloatTilePixels - (kDepthwise && kHasHelium ? 1 : 0);
  for (std::int32_t pixel = 0; pixel < row.pixels;) {
    const auto* patch = reinterpret_cast<const float*>(patches + pixel * row.patch_pitch);
    auto* result = reinterpret_cast<float*>(results + pixel * row.result_pitch);
    if (pixel + kPixels <= row.pixels) {
      float_pixels<kPixels, kDepthwise>(row, patch, filters, result);
      pixel += kPixels;
    } else {
      float_pixels<1, kDepthwise>(row, patch, filters, result);
      ++pixel;
    }
  }
}

}  // namespace

void float_row(const FilterRow& row, const std::int8_t* patches, Filters filters,
               std::int8_t* result) {
  float_tiles<false>(row, patches, filters, result);
}

}  // namespace simd

Status conv_float_kernel(const Operands& operands) {
  return simd::sweep(operands, simd::float_row);
}

Status depthwise_float_kernel(const Operands& operands) {
  return simd::sweep(operands, simd::float_tiles<true>);
}

}  // namespace paddock::runtime
