// The parameters of kernels that each stand for several TOSA operators, and give their very bytes.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime {

// A TABLE of int16, rounded to int16 by dropping its 7 fraction bits, or to int8 by dropping 14.
// Operands: source, 513 knots whose neighbours differ by no more than int16 holds, result.
struct Interpolate {
  std::int32_t min = 0;  // Of an int8 result.
  std::int32_t max = 0;
};

// For each line, the int32 sum of (x + offset)^2, each shifted right with rounding. Operands:
// source of int8 or int16, result.
struct SumOfSquares {
  std::int32_t length = 0;
  std::int32_t width = 1;
  std::int32_t offset = 0;
  std::int32_t bits = 0;
};

// TensorFlow Lite's softmax of int8 lines. Operands: source; 256 exponentials of 31 fraction bits,
// by the distance below a line's maximum; result.
struct Softmax {
  static constexpr std::int32_t kLongest = 511;
  static constexpr std::int32_t kSumBits = 12;  // Before the point, in the sum of a line.
  // The reciprocal of the sum takes Newton's steps from the line 48/17 - 32/17 x.
  static constexpr std::int32_t kGuessAtZero = 1515870810;
  static constexpr std::int32_t kGuessSlope = -1010580540;
  static constexpr std::int32_t kNewtonSteps = 3;

  std::int32_t length = 0;
};

// Runs an inner payload on one part of its operands after another, so that the scores of only a few
// heads exist at a time. The inner arenas are the scratch, the sources and the result.
// Operands: sources, inner payload, result, scratch.
struct Attention {
  static constexpr std::int32_t kMaxSources = 7;

  std::int32_t parts = 1;
  std::array<std::int32_t, kMaxSources> pitches = {};  // 0 for a source that all parts share.
};

// A fully connected layer from int8 to int16, as each step of a recurrent layer has two. Operands:
// source, weights, groups, result, and scratch for the patch in whole blocks.
struct Gates {
  std::int32_t source_offset = 0;
  std::int32_t depth = 0;
  Narrowing narrowing;
};

// MatmulShallow takes a Matmul of int8. Its scratch holds one right matrix as int16, with the depth
// rounded up to a multiple of kShallowStep, and the columns to one of kGroupFilters.
inline constexpr std::int32_t kShallowStep = 4;
inline constexpr std::int32_t kShallowDepth = 2 * kShallowStep;
inline constexpr std::int32_t kShallowExponent = 10;  // The most that its Scaling may have.

// The rescaled sum of each window: an average that changes the scale. Operands: source, result.
struct SumPool {
  Pool pool;
  Scaling scaling;
  std::int32_t source_width = 1;
  std::int32_t result_width = 1;
};

// ResizeBilinear, from int8 or int16 to either. Its operands are the same.
struct ResizeRescaled {
  Resize resize;
  std::int32_t offset = 0;  // Added before the scaling.
  std::int32_t result_width = 1;
};

}  // namespace paddock::runtime
