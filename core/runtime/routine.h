// Machine code that the compiler writes for one int8 layer, and the constants that it reads.
//
// A routine computes one row of a Convolution's result from the strip under it, with every size and
// pitch built in. The Routine in front of the code describes the same work, so that a machine which
// lacks the code's instructions still gives the same results, slowly.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/runtime/parameters.h"

namespace paddock::runtime {

// Each has all the instructions of those before it.
enum class Instructions : std::uint8_t { Baseline, Dsp, Helium };

// What a strip holds for each element of the input.
enum class PatchFormat : std::uint8_t {
  Bytes,
  Halves,  // An int16.
  Pairs,   // Two bytes as well, but each word is the first element plus 2^16 times the second.
};

enum class WeightFormat : std::uint8_t {
  Bytes,   // A block of each filter in turn.
  Halves,  // The same as int16.
  // A halfword has the first of two filters in its upper byte, and the second in its lower one.
  Stacked,
  Overlaid,  // The same, but the halfword is 256 times the first plus the second.
  // Weights 1, 3, 0 and 2 of a block, each plus 128.
  Crossed,
  // Halves, of a filter with three columns a, b and c: 2a, then a + b + c, a - b + c and 2c.
  Winograd,
};

// The constants are groups of filters. Each has its weights, and then a word for each filter: the
// biases and, unless all filters share one scaling, the multipliers and the shifts.
struct FilterPacking {
  std::int32_t depth = 0;  // The weights of a filter, in whole blocks.
  std::uint8_t block = 1;
  std::uint8_t group_filters = 1;
  WeightFormat format = WeightFormat::Bytes;
  bool shares_scaling = false;

  constexpr std::int32_t groups(std::int32_t filters) const {
    return (filters + group_filters - 1) / group_filters;
  }
  // Every group is full, so the second may repeat some filters of the first.
  constexpr std::int32_t first_filter(std::int32_t group, std::int32_t filters) const {
    return std::max<std::int32_t>(filters - (groups(filters) - group) * group_filters, 0);
  }

  constexpr std::int32_t weight_size() const {
    return format == WeightFormat::Halves || format == WeightFormat::Winograd ? 2 : 1;
  }
  // These are bytes from the start of a group.
  constexpr std::int32_t weight_at(std::int32_t filter, std::int32_t index) const {
    const std::int32_t within = index % block;
    const std::int32_t start = (index - within) * group_filters;
    switch (format) {
      case WeightFormat::Stacked:
      case WeightFormat::Overlaid: return start + filter / 2 * 4 + within * 2 + 1 - filter % 2;
      case WeightFormat::Crossed: return start + within / 2 + (within % 2 == 0 ? 2 : 0);
      default: return (start + filter * block + within) * weight_size();
    }
  }
  constexpr std::int32_t biases_at() const {
    return round_up(depth * group_filters * weight_size(), 4);
  }
  constexpr std::int32_t multipliers_at() const { return biases_at() + 4 * group_filters; }
  constexpr std::int32_t shifts_at() const { return multipliers_at() + 4 * group_filters; }
  constexpr std::int32_t group_size() const {
    return shares_scaling ? multipliers_at() : shifts_at() + 4 * group_filters;
  }
};

// Operands of the Generated kernels: those of a Convolution, with the constants in place of the
// weights and a Routine in place of the groups. The code of its Row follows the Routine.
struct Routine {
  // `tiles` and `has_rest` say how long the row is, in case the layer's last row is shorter.
  using Row = void(const std::int8_t* patches, std::int8_t* result, std::int32_t tiles,
                   std::int32_t has_rest, const void* constants, std::int8_t* scratch_end);
  // Puts a row of the input, with its margins, in the strip.
  using Load = void(const std::int8_t* source, std::int8_t* target);
  // Adds the residual, but for its clamp.
  using Add = void(const std::int8_t* left, const std::int8_t* right, std::int8_t* result,
                   std::int32_t blocks);
  static constexpr std::int32_t kAddBlock = 16;

  // From the Routine's start, or 0 if the library is to do that.
  std::uint32_t load_at = 0;
  std::uint32_t add_at = 0;
  Instructions instructions = Instructions::Baseline;
  PatchFormat patch_format = PatchFormat::Bytes;
  Rounding rounding = Rounding::Single;
  bool is_depthwise = false;
  FilterPacking packing;
  Scaling scaling;               // If the filters share it.
  std::int32_t tile_pixels = 1;  // Those that are computed together.
  // A depthwise routine computes several rows of the result, from one taller strip, so that each
  // channel's weights are read less often. FilterRow::pixels counts those of all the rows.
  Taps rows;
  // A depthwise filter's weights are a column at a time, and each column fills whole blocks.
  Taps columns;
  Taps column;

  // Which of a group's words is this filter's. Helium multiplies even and odd channels apart.
  constexpr std::int32_t word_of(std::int32_t filter) const {
    const bool splits = is_depthwise && instructions == Instructions::Helium;
    return splits ? filter / 2 + filter % 2 * (packing.group_filters / 2) : filter;
  }
  // Only Helium can double a product, so other code doubles the sum, and is given twice the bias.
  constexpr bool doubles_sums() const {
    return rounding == Rounding::Double && instructions != Instructions::Helium;
  }
  // What stands for an exponent, and back. Scalar code shifts right by all but the last bit.
  constexpr std::int32_t stored_shift(std::int32_t exponent) const {
    return instructions == Instructions::Helium ? exponent : -1 - exponent;
  }
};

// Padding would make payloads differ from run to run.
static_assert(std::has_unique_object_representations_v<Routine>);

}  // namespace paddock::runtime
