// What the compiler tells each kernel. All that can be worked out ahead of time has been.
//
// Tensors are int8 unless a kernel's name or a comment says otherwise. A pitch or a step is a
// distance in bytes, and a width is the size of an element.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/runtime/reference/reference.h"
#include "core/runtime/tensor.h"

namespace paddock::runtime {

// The reference kernel's own parameters follow. Operands: the node's operands, result.
struct alignas(4) ReferenceCall {
  static constexpr std::int32_t kMaxOperands = 4;

  reference::Opcode opcode = {};
  std::array<Dtype, kMaxOperands> dtypes = {};
  std::array<std::uint8_t, 3> unused = {};  // Padding would make payloads differ from run to run.
};

constexpr std::int32_t round_up(std::int32_t count, std::int32_t unit) {
  return (count + unit - 1) / unit * unit;
}

// ---- Arithmetic that several kernels share.

// TensorFlow Lite rounds twice: the product to 31 fraction bits, and that with halves away from
// zero. Kernels that do so have DoubleRound in their names.
enum class Rounding : std::uint8_t { Single, Double };

// TOSA's (x * multiplier + 2^(shift - 1)) >> shift without a 64-bit product: a multiplication keeps
// the high word, and that shifts right with rounding. Dropping the low word loses nothing, because
// the one rounding happens at least a bit above it. Where the shift is too small for that, x shifts
// left first. With double rounding, it is the doubled product that has its high word kept.
struct Scaling {
  std::int32_t multiplier = 0;
  std::int32_t exponent = -1;  // The high word is multiplied by two to this power.

  static constexpr Scaling of(std::int32_t multiplier, std::int32_t shift,
                              Rounding rounding = Rounding::Single) {
    return {multiplier, (rounding == Rounding::Single ? 32 : 31) - shift};
  }
  // Whether the shift is over 32, so that x need not shift left. The fastest kernels take no other.
  constexpr bool is_small(Rounding rounding = Rounding::Single) const {
    return exponent < of(multiplier, 32, rounding).exponent;
  }
};

// A RESCALE to int32 that cannot overflow: (x + offset) * factor * multiplier / 2^32, rounded.
struct Widening {
  std::int32_t offset = 0;
  std::int32_t factor = 1;
  std::int32_t multiplier = 0;
};

// The end of a RESCALE and the CLAMP after it: clamp(x + zero_point, min, max).
struct Narrowing {
  std::int32_t zero_point = 0;
  std::int32_t min = -128;
  std::int32_t max = 127;
};

// A CLAMP of floats, which passes NaNs on.
struct Interval {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

// Three nested loops, outermost first, that each advance two pointers.
struct Loop {
  std::int32_t count = 1;
  std::array<std::int32_t, 2> pitch = {};
};
using Nest = std::array<Loop, 3>;

// ---- Moving bytes.

// Copy has no parameters. Operands: source, result. The result may start at or below the source.

// `count` lines of `length` elements, adjacent in the source and `step` apart in the target.
struct Lines {
  std::int32_t count = 0;
  std::int32_t length = 0;
  std::int32_t width = 1;  // 1, 2 or 4.
  std::int32_t source_pitch = 0;
  std::int32_t target_offset = 0;
  std::int32_t target_pitch = 0;
  std::int32_t step = 1;
};

// Rearrange has one Move for each source. Operands: sources, result.
struct Move {
  std::int32_t source_offset = 0;
  Nest nest;  // Pitches of the source and the target.
  Lines lines;
};

// ---- Elementwise kernels. The result may start where an operand of its own shape does, unless its
// elements are wider. formula.h has the most general of them.

// Two int8 terms are widened, combined and narrowed. A product's terms only add their offsets.
struct Arithmetic {
  enum class Operator : std::int32_t { Add, Subtract, Multiply };

  Operator op = Operator::Add;
  std::array<Widening, 2> terms;
  Scaling scaling;  // Small.
  Narrowing narrowing;
};

// Operands: left, right, result.
struct Binary {
  Arithmetic arithmetic;
  Nest nest;
  std::int32_t length = 0;
  std::int32_t right_step = 1;  // 0 if each line has one right value.
};

// Lookup has no parameters. Operands: source, 256 entries that the source's bytes index as unsigned
// numbers, result.

// LookupByChannel has no parameters. Operands: source with channels last; tables of 256 entries of
// int8 or int16, from that of -128 up; for each channel, as int32, where its table has the entry of
// 0; result.

// Operands: float source, result.
struct Quantize {
  float inverse_scale = 1;
  Narrowing narrowing;
};

// Operands: float source, result.
struct QuantizeByDivision {
  float scale = 1;
  Narrowing narrowing;
};

// Operands: source, float result.
struct Dequantize {
  float scale = 1;
  std::int32_t zero_point = 0;
};

// Log, FromFloat16 and ToFloat16 have no parameters. Operands: source, result; all else is float.

// ---- Reductions, pools and resizing.

// Folds the middle axis of [outer, count, inner]. An integer sum is int32, and any other result has
// the source's dtype. Operands: source, result.
struct Reduce {
  enum class Operator : std::int32_t { Sum, Max, Min };

  Operator op = Operator::Sum;
  std::int32_t outer = 1;
  std::int32_t count = 1;
  std::int32_t inner = 1;
  std::int32_t width = 1;
  std::int32_t offset = 0;  // Added to an integer sum.
};

struct PoolAxis {
  std::int32_t input_size = 0;
  std::int32_t input_pitch = 0;
  std::int32_t output_size = 0;
  std::int32_t kernel = 1;
  std::int32_t stride = 1;
  std::int32_t pad = 0;  // Before the first input.
};

// Operands: source, result. Results are written in order, each when its own window has been read.
struct Pool {
  std::int32_t source_offset = 0;
  std::int32_t images = 1;
  std::int32_t image_pitch = 0;
  PoolAxis y;
  PoolAxis x;
  std::int32_t channels = 0;
  std::int32_t input_zero_point = 0;  // For the average.
  Narrowing narrowing;
};

// Where a row or a column of a resized image comes from. The nearest neighbour is at offsets[0].
struct Sample {
  std::array<std::int32_t, 2> offsets = {};
  std::int32_t distance = 0;  // Past the first, in parts of `unit`.
  std::int32_t unit = 1;
};

// Operands: source, a Sample for each row, one for each column, result.
struct Resize {
  std::int32_t images = 1;
  std::int32_t image_pitch = 0;
  std::int32_t channels = 0;
  std::int32_t width = 1;
  Scaling scaling;  // Of bilinear int8 or int16, which comes out as it went in.
  Narrowing narrowing;
};

// ---- Convolutions and matrix products.

// Integer filters are applied four at a time. A group's weights are a block of each filter in turn,
// and then the next blocks; the last is padded with zeros. They are an operand of their own, which
// layers can share.
inline constexpr std::int32_t kGroupFilters = 4;
inline constexpr std::int32_t kBlockWeights = 16;

template <typename Sum>
struct FilterGroup {
  std::array<Sum, kGroupFilters> bias;  // With the input's zero point folded in.
  std::array<std::int32_t, kGroupFilters> multiplier;
  std::array<std::int32_t, kGroupFilters> exponent;  // As in a Scaling.
};

// Float filters are applied eight at a time. A group's weights are the first weight of each filter,
// then the second, and so on. In place of FilterGroups there are the biases, padded likewise.
inline constexpr std::int32_t kFloatGroupFilters = 8;

struct Taps {
  std::int32_t count = 1;
  std::int32_t pitch = 0;
};

// One row of a result: every filter's dot product with each pixel's patch. These are also the
// parameters of the FullyConnected kernels, whose operands are patch, weights, groups, result.
struct FilterRow {
  std::int32_t pixels = 1;
  std::int32_t channels = 0;
  std::int32_t depth = 0;        // The adjacent elements of a patch.
  std::int32_t patch_pitch = 0;  // From one pixel's patch to the next.
  std::int32_t plane_pitch = 0;  // From one channel's patch to the next, in a depthwise kernel.
  std::int32_t result_pitch = 0;
  std::int32_t result_width = 1;
  Narrowing narrowing;
  // A float patch has `depth` elements at each of these, so that no weight is a made-up zero: that
  // would turn an infinity beside the patch into a NaN.
  std::array<Taps, 2> taps;
  Interval interval;
};

// The padded input rows under one row of the result, interleaved so that every patch is adjacent:
// [x][row][channel], or [channel][x][row] for an integer depthwise convolution. For the next row of
// the result the strip starts a little later, which makes each row the one before it, and only new
// rows are read. So each input row is read once, before any result that depends on it is written,
// and the result may then overwrite it.
struct Strip {
  std::int32_t size = 0;
  std::int32_t slack = 0;  // How far it may move before it must be copied back.
  std::int32_t rows = 1;
  std::int32_t row_step = 0;  // Between the rows of the strip.
  std::int32_t stride = 1;
  std::int32_t pad_top = 0;
  std::int32_t spread = 1;  // A transposed convolution has input at every spread-th row only.
  std::int32_t input_rows = 0;
  std::int32_t input_row_pitch = 0;
  std::int32_t zero_point = 0;
  Lines blank;                   // A whole row of padding.
  std::array<Lines, 2> margins;  // The padding in a row that holds input.
  Lines input;
};

// Operands: source, weights, groups, the residual if there is one, result, scratch. The scratch
// holds the strip with its slack and room to read whole blocks and groups at its end, and then one
// row of the result as it is before the residual is added.
//
// Kernels such as Conv32 take patches that fill that many bytes, in whole blocks.
// ConvGeneral and Depthwise take any scaling and may give int16; so do the Int16 kernels. The
// Asymmetric kernels are those two with double rounding, for weights that have a zero point. It
// follows the groups as an int32, and fills the gaps in a filter.
struct Convolution {
  std::int32_t source_offset = 0;
  std::int32_t images = 1;
  std::int32_t image_pitch = 0;
  std::int32_t rows = 0;
  Strip strip;
  FilterRow row;
  // A pointwise convolution may end with a shorter row, after those.
  std::int32_t last_pixels = 0;
  Lines last_input;
  std::int32_t row_buffer_offset = 0;  // 0 if there is no residual.
  Arithmetic residual;                 // The row is its first term.
};

// Operands: left, right, result, scratch. The columns of each right matrix are packed as filters,
// and the rows of the left one are their patches.
struct Matmul {
  static constexpr std::int32_t kRowsAtOnce = 12;

  std::int32_t batches = 1;
  FilterRow row;  // Of a whole matrix.
  std::int32_t right_offset = 0;
  std::int32_t batch_pitch = 0;  // These three in the right operand.
  std::int32_t depth_pitch = 0;
  std::int32_t column_pitch = 0;
  std::int32_t left_zero_point = 0;
  std::int32_t right_zero_point = 0;
  Scaling scaling;
  // Where the parts of an integer product's scratch start. The FilterGroups come first.
  std::int32_t weights_offset = 0;
  std::int32_t patches_offset = 0;
};

}  // namespace paddock::runtime
