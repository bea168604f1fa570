#include "core/runtime/kernels/imitation.h"

#include <algorithm>
#include <cstring>

namespace paddock::runtime {
namespace {

// One filter of a group, read as the routine's code would read it.
class PackedFilter {
 public:
  PackedFilter(const Routine& routine, const std::int8_t* group, std::int32_t filter)
      : routine_(routine), group_(group), filter_(filter) {}

  std::int32_t sum(const std::int8_t* patch, std::int32_t depth) const {
    const FilterPacking& packing = routine_.packing;
    std::int32_t total = word_at(packing.biases_at()) / (routine_.doubles_sums() ? 2 : 1);
    const std::int32_t width = routine_.patch_format == PatchFormat::Bytes ? 1 : 2;
    // A dense patch is one column of adjacent elements.
    const Taps column = routine_.is_depthwise ? routine_.column : Taps{depth, width};
    for (std::int32_t x = 0; x < routine_.columns.count; ++x) {
      for (std::int32_t y = 0; y < column.count; ++y) {
        const std::int8_t* element = patch + x * routine_.columns.pitch + y * column.pitch;
        const bool borrows =
            routine_.patch_format == PatchFormat::Pairs && y % 2 != 0 && element[-2] < 0;
        total += static_cast<std::int8_t>(*element + (borrows ? 1 : 0)) *
                 weight(x * round_up(column.count, packing.block) + y);
      }
    }
    return total;
  }

  std::int32_t scaled(std::int32_t sum) const {
    const FilterPacking& packing = routine_.packing;
    const auto [multiplier, exponent] =
        packing.shares_scaling ? routine_.scaling
                               : Scaling{word_at(packing.multipliers_at()),
                                         routine_.stored_shift(word_at(packing.shifts_at()))};
    const bool twice = routine_.rounding == Rounding::Double;
    const std::int64_t product = std::int64_t{sum} * multiplier;
    const auto high =
        static_cast<std::int32_t>(twice ? (product + (1 << 30)) >> 31 : product >> 32);
    return (((twice && high < 0 ? high - 1 : high) >> (-1 - exponent)) + 1) >> 1;
  }

 private:
  std::int32_t word_at(std::int32_t offset) const {
    std::int32_t word = 0;
    std::memcpy(&word, group_ + offset + 4 * routine_.word_of(filter_), sizeof(word));
    return word;
  }

  std::int32_t weight(std::int32_t index) const {
    const FilterPacking& packing = routine_.packing;
    if (packing.format != WeightFormat::Winograd) return stored_weight(index);
    const std::int32_t column = packing.depth / 4;
    const auto phase = [&](int which) { return stored_weight(which * column + index % column); };
    return (index < column ? phase(0) : index < 2 * column ? phase(1) - phase(2) : phase(3)) / 2;
  }

  std::int32_t stored_weight(std::int32_t index) const {
    const FilterPacking& packing = routine_.packing;
    const std::int8_t* byte = group_ + packing.weight_at(filter_, index);
    const auto lower = static_cast<std::uint8_t>(*byte);
    if (packing.weight_size() == 2) return byte[1] * 256 + lower;
    if (packing.format == WeightFormat::Crossed) return lower - 128;
    const bool borrows =
        packing.format == WeightFormat::Overlaid && filter_ % 2 == 0 && byte[-1] < 0;
    return *byte + (borrows ? 1 : 0);
  }

  const Routine& routine_;
  const std::int8_t* group_;
  std::int32_t filter_;
};

}  // namespace

void imitate_row(const Routine& routine, const FilterRow& row, const std::int8_t* patches,
                 const std::int8_t* group, std::int8_t* result) {
  const FilterPacking& packing = routine.packing;
  const std::int32_t columns = row.pixels / routine.rows.count;
  for (std::int32_t index = 0; index < packing.groups(row.channels); ++index) {
    for (std::int32_t lane = 0; lane < packing.group_filters; ++lane) {
      const PackedFilter filter(routine, group + index * packing.group_size(), lane);
      const std::int32_t channel = packing.first_filter(index, row.channels) + lane;
      for (std::int32_t pixel = 0; pixel < row.pixels; ++pixel) {
        const std::int8_t* patch = patches + pixel / columns * routine.rows.pitch +
                                   pixel % columns * row.patch_pitch +
                                   (routine.is_depthwise ? channel : 0);
        const std::int32_t value = filter.scaled(filter.sum(patch, row.depth));
        result[pixel * row.channels + channel] = static_cast<std::int8_t>(
            std::clamp<std::int32_t>(value + row.narrowing.zero_point, INT8_MIN, INT8_MAX));
      }
    }
  }
}

}  // namespace paddock::runtime
