// Linear layers that take and give floats, and multiply in integers.
#include <array>
#include <cstdint>

#include "core/runtime/kernels/dot_products.h"
#include "core/runtime/kernels/dynamic_rows.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace simd {
namespace {

static_assert(kTilePixels <= DynamicLinear::kMaxTilePatches);

struct DynamicTile {
  const std::int8_t* weights;
  const DynamicBlock* blocks;
  const float* biases;
  std::int8_t* patches;
  std::array<RowSteps, kTilePixels> steps;  // With the zero points of the int8 codes.
};

// The padding stays as it is, since its weights are zero.
void quantize_patch(const DynamicLinear& layer, const float* reals, RowSteps steps,
                    std::int8_t* codes) {
  const Words offset = splat(code_offset(layer.source.scheme));
  auto* sums = reinterpret_cast<std::int32_t*>(codes + layer.blocks() * layer.padded_block());
  for (std::int32_t first = 0; first < layer.depth; first += layer.block) {
    for_codes(reals + first, layer.block, layer.source.scheme, steps,
              [=](std::int32_t at, Words some, Active on) {
                store(codes + at, subtract(some, offset), on);
              });
    *sums++ = sum_of_line(codes, layer.block);
    codes += layer.padded_block();
  }
}

// The sums of one block of four filters. Moves `weights` on to the next block.
template <std::int32_t kBits, std::int32_t kPatches>
PADDOCK_INLINE auto block_sums(const std::int8_t* codes, std::int32_t pitch,
                               const std::int8_t*& weights, std::int32_t depth) {
  std::array<Quad, kPatches> quads;
  PADDOCK_UNROLL
  for (std::int32_t half = 0; half < 2; ++half) {
    pin(codes);
    const auto sums = [&] [[gnu::always_inline]] () {
      if constexpr (kBits == 4) {
        return pair_sums<std::int32_t, kPatches>(codes, pitch, weights, depth / kBlockWeights);
      } else {
        return dot_products<std::int32_t, kPatches, 2>(codes, pitch, weights + half * kBlockWeights,
                                                       depth);
      }
    }();
    PADDOCK_UNROLL
    for (std::int32_t patch = 0; patch < kPatches; ++patch) {
      const auto [first, second] = sums[patch];
      half == 0 ? quads[patch].set_even(first, second) : quads[patch].set_odd(first, second);
    }
  }
  if constexpr (kBits == 8) weights += kGroupFilters * depth;
  return quads;
}

// With codes q and w, and their zero points a and b, the sum of (q - a) * (w - b) is that of q * w,
// less b times that of q, less a times that of w - b.
template <std::int32_t kBits, std::int32_t kPatches>
[[gnu::noinline]] void multiply_tile(const DynamicLinear& layer, const DynamicTile& tile,
                                     float* result) {
  constexpr std::int32_t kVectors = kGroupFilters / kLanes;
  const std::int32_t blocks = layer.blocks();
  const std::int32_t depth = layer.padded_block();
  const std::int32_t pitch = layer.patch_pitch();
  const auto* code_sums = reinterpret_cast<const std::int32_t*>(tile.patches + blocks * depth);
  const auto* weights = static_cast<const std::int8_t*>(__builtin_assume_aligned(tile.weights, 4));
  const DynamicBlock* block = tile.blocks;
  const auto for_each = [](auto visit) {
    PADDOCK_UNROLL
    for (std::int32_t vector = 0; vector < kVectors; ++vector) {
      PADDOCK_UNROLL
      for (std::int32_t patch = 0; patch < kPatches; ++patch) visit(patch, vector, vector * kLanes);
    }
  };

  for (std::int32_t filter = 0; filter < layer.filters; filter += kGroupFilters) {
    std::array<std::array<Floats, kVectors>, kPatches> totals = {};
    PADDOCK_NO_UNROLL
    for (std::int32_t index = 0; index < blocks; ++index, ++block) {
      const auto quads =
          block_sums<kBits, kPatches>(tile.patches + index * depth, pitch, weights, depth);
      for_each([&](std::int32_t patch, std::int32_t vector, std::int32_t lane) {
        Words sums = quads[patch].from(lane);
        if constexpr (kBits == 4) sums = shift_right(sums, splat(kSurplusBits));
        const Words excess =
            multiply_add(load(&block->zero_point[lane], first_lanes(kLanes)),
                         splat(skip_bytes(code_sums, patch * pitch)[index]),
                         multiply(load(&block->sum[lane]), splat(tile.steps[patch].zero_point)));
        Floats& total = totals[patch][vector];
        total = multiply_add(to_floats(subtract(sums, excess)), load(&block->scale[lane]), total);
      });
    }
    for_each([&](std::int32_t patch, std::int32_t vector, std::int32_t lane) {
      const std::int32_t left = layer.filters - filter - lane;
      if (left <= 0) return;
      const Floats reals = multiply_add(totals[patch][vector], splat(tile.steps[patch].scale),
                                        load(tile.biases + filter + lane));
      store(result + patch * layer.filters + filter + lane,
            clamp(reals, layer.interval.min, layer.interval.max), first_lanes(left));
    });
  }
}

using TileFunction = void(const DynamicLinear&, const DynamicTile&, float*);

Status dynamic_linear(const Operands& operands, TileFunction* whole_tile, TileFunction* one_patch) {
  const auto& layer = operands.parameters<DynamicLinear>();
  const auto& [scheme, rows, length] = layer.source;
  const float* source = operands.at<float>(0);
  auto* result = operands.at<float>(4);
  DynamicTile tile{
      operands.at(1), operands.at<DynamicBlock>(2), operands.at<float>(3), operands.at(5), {}};
  RowSteps steps;
  std::int32_t left_in_row = 0;
  for (std::int32_t left = rows * (length / layer.depth); left > 0;) {
    const std::int32_t patches = left >= kTilePixels ? kTilePixels : 1;
    for (std::int32_t patch = 0; patch < patches; ++patch) {
      if (left_in_row == 0) {
        steps = choose_steps(source, length, scheme);
        left_in_row = length;
      }
      quantize_patch(layer, source, steps, tile.patches + patch * layer.patch_pitch());
      tile.steps[patch] = {steps.scale, steps.zero_point - code_offset(scheme)};
      source += layer.depth;
      left_in_row -= layer.depth;
    }
    (patches == 1 ? one_patch : whole_tile)(layer, tile, result);
    result += patches * layer.filters;
    left -= patches;
  }
  return Status::Ok;
}

}  // namespace
}  // namespace simd

Status fake_quantize_kernel(const Operands& operands) {
  simd::fake_quantize(operands.parameters<DynamicRows>(), operands.at<float>(0),
                      operands.at<float>(1));
  return Status::Ok;
}

Status dynamic_linear_kernel(const Operands& operands) {
  return simd::dynamic_linear(operands, simd::multiply_tile<8, simd::kTilePixels>,
                              simd::multiply_tile<8, 1>);
}

Status dynamic_linear_int4_kernel(const Operands& operands) {
  return simd::dynamic_linear(operands, simd::multiply_tile<4, simd::kTilePixels>,
                              simd::multiply_tile<4, 1>);
}

}  // namespace paddock::runtime
