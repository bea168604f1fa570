// The parameters of the kernels that quantize floats by a scale which they choose as they run.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime {

// How a row's scale and zero point follow from its least and greatest values, and zero.
enum class RangeMapping : std::int32_t {
  Asymmetric,           // The least value takes the lowest code.
  AsymmetricByEnds,     // That, or the greatest takes the highest, whichever errs less.
  Symmetric,            // The largest magnitude is half of the codes.
  SymmetricByEnds,      // The finest scale at which neither end is clipped.
  SymmetricByHighCode,  // The largest magnitude takes the highest code.
};

constexpr bool is_symmetric(RangeMapping mapping) { return mapping >= RangeMapping::Symmetric; }

struct DynamicScheme {
  RangeMapping mapping = RangeMapping::Asymmetric;
  std::int32_t min = INT8_MIN;  // Of the codes.
  std::int32_t max = INT8_MAX;
  std::int32_t zero_point = 0;   // Of a symmetric mapping.
  float epsilon = 0;             // The least scale; for SymmetricByHighCode, the least magnitude.
  std::int32_t rounds_last = 0;  // After the zero point is added, which moves some ties.
};

// The kernels hold codes as int8, this much lower. So a scheme has at most 256.
constexpr std::int32_t code_offset(const DynamicScheme& scheme) { return scheme.min - INT8_MIN; }

// FakeQuantize rounds each row to its own steps. Operands: source, result.
struct DynamicRows {
  DynamicScheme scheme;
  std::int32_t rows = 0;
  std::int32_t length = 0;
};

// DynamicLinear and DynamicLinearInt4 quantize the rows of a float source, multiply the codes by
// integer weights, and scale the sums to floats. A row holds one or more whole patches.
//
// Operands: source, weights, DynamicBlocks, biases, result, and scratch for a tile of patches. Each
// four filters have a DynamicBlock, and weights laid out as for Conv or ConvInt4, for each block.
struct DynamicLinear {
  static constexpr std::int32_t kMaxDepth = 1 << 15;  // A deeper sum could overflow.
  static constexpr std::int32_t kMaxTilePatches = 3;

  DynamicRows source;
  std::int32_t filters = 0;
  std::int32_t depth = 0;
  std::int32_t block = 0;  // The weights that share a scale. Divides the depth.
  Interval interval;

  constexpr std::int32_t blocks() const { return depth / block; }
  constexpr std::int32_t padded_block() const { return round_up(block, kBlockWeights); }
  // In the scratch: a patch's padded blocks of codes, and then the sum of each.
  constexpr std::int32_t patch_pitch() const {
    return blocks() * (padded_block() + static_cast<std::int32_t>(sizeof(std::int32_t)));
  }
};

struct DynamicBlock {
  std::array<float, kGroupFilters> scale;
  std::array<std::int32_t, kGroupFilters> sum;  // Of the weights less their zero point.
  std::array<std::int8_t, kGroupFilters> zero_point;
};

}  // namespace paddock::runtime
