// The operands of the kernels whose weights are packed into fewer bits than they compute with.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/parameters.h"
#include "core/runtime/reference/params.h"

namespace paddock::runtime {

// ---- Integer convolutions with int4 weights.
//
// ConvInt4, ConvInt4General and ConvInt4Int16 take a Convolution, and all but its weights are as
// for Conv, ConvGeneral and ConvInt16. A group's weights are those of its filters 0 and 2, and then
// those of 1 and 3, each padded to whole blocks. A byte has the first of two in its low half.

// The kernels multiply by sixteen times a weight, which a deeper patch could overflow.
inline constexpr std::int32_t kMaxInt4Depth = (1 << 17) - 1;

// ---- Float weights, stored as (code - zero point) * scale.
//
// The codes are an operand of their own. Four filters lie interleaved, a byte of each in turn. With
// int4 codes, the next four are in the high halves of the same bytes.

// Of one block of weights, in each of four filters.
struct BlockScale {
  std::array<float, kGroupFilters> scale;
  std::array<std::int8_t, kGroupFilters> zero_point;
};

// The start of the operand after the codes. Then come the BlockScales of each four filters in turn,
// and for a convolution its biases, padded likewise.
struct ScaledFilters {
  std::int32_t bits = 8;
  std::int32_t filters = 0;
  std::int32_t depth = 0;  // The weights of a filter.
  std::int32_t block = 0;  // Divides the depth.

  // Both are of the four filters that this one is among.
  const std::int8_t* codes_of(const void* codes, std::int32_t filter) const {
    const std::int32_t line = filter / (bits == 4 ? 2 * kGroupFilters : kGroupFilters);
    return static_cast<const std::int8_t*>(codes) + line * depth * kGroupFilters;
  }
  const BlockScale* scales_of(std::int32_t filter) const {
    return reinterpret_cast<const BlockScale*>(this + 1) + filter / kGroupFilters * (depth / block);
  }
  const float* biases() const {
    return reinterpret_cast<const float*>(scales_of(round_up(filters, kGroupFilters)));
  }
};

// ConvInt4Float and ConvInt8Float take a Convolution. Their weights are in the order of its
// patches, and a block is a whole filter or divides the channels.

// ConvExactFloat gives the very results of the reference kernel, which it calls for one filter at a
// time. Operands: source, codes, ScaledFilters, result, and scratch for a filter and its results.
struct ExactConvolution {
  std::int32_t is_transposed = 0;
  reference::ConvParams one_filter = {};
};

// GatherPacked has no parameters. The rows of its table are filters. Operands: indices, codes,
// ScaledFilters, result.

}  // namespace paddock::runtime
