// Parameters of the Fourier kernels, which transform one frame of a signal after another.
#pragma once

#include <cstdint>

namespace paddock::runtime {

// Operands: the source, the factors, the integers, the result, and scratch for four planes.
//
// In float, source, factors and result are floats. In fixed point the source is int16 and the
// result int32. Twiddles then have 31 bits after the point, so that a product's high word is half
// of it, and the window is small enough that nothing can overflow.
struct Fourier {
  enum class Kind : std::int32_t {
    Forward,     // Complex to complex. Complex numbers are pairs.
    Inverse,     // Likewise.
    FromReal,    // To the bins up to half the length.
    ToReal,      // From those, for an even length.
    Powers,      // Of those bins, summed over bands.
    Magnitudes,  // Likewise.
  };

  // Vectors may run this far over the end of a plane.
  static constexpr std::int32_t kSlack = 16;
  // A pass has its twiddles in groups for this many butterflies: for each input but the first,
  // their real parts and then their imaginary ones.
  static constexpr std::int32_t kGroup = 4;
  static constexpr std::int32_t kLargestButterfly = 5;
  // A function's table has knots at this many intervals from 1 to 2.
  static constexpr std::int32_t kIntervals = 128;
  static constexpr std::int32_t kLogarithmBits = 16;
  static constexpr std::int32_t kRootBits = 22;

  Kind kind = Kind::Forward;
  std::int32_t rows = 0;
  std::int32_t row_pitch = 0;
  std::int32_t frames = 0;  // In each row.
  std::int32_t hop = 0;
  std::int32_t samples = 0;  // That a frame reads. Zeros follow them.
  std::int32_t results = 0;  // That a frame writes.
  std::int32_t bins = 0;
  std::int32_t points = 0;  // Of the complex transform.
  // 2 if pairs of samples are its inputs, and 1 if they are real, as for an odd length.
  std::int32_t parts = 2;

  // Where the factors have these. They start with the window, one part after the other.
  std::int32_t twiddles = 0;
  std::int32_t untangling = 0;  // Real parts, and then as many imaginary ones.
  std::int32_t pedestal = 0;    // One number, which a magnitude takes for a third part of its bin.
  std::int32_t weights = 0;     // Of each band in turn. For fixed-point powers, their roots.

  // Where the integers have these. They start with the radix of each pass, and a zero.
  std::int32_t bands = 0;       // The first bin and the width of each. 0 if floats are not summed.
  std::int32_t roots = 0;       // Of x, and then of 2x.
  std::int32_t logarithms = 0;  // 0 for a result that is no logarithm.

  // A fixed-point sum is shifted right and saturates,
  std::int32_t shift = 0;
  std::int32_t most = 0;
  // or else it gives max(log2(sum + offset) + bias, least), and `least` if it is zero.
  std::uint32_t offset_low = 0;
  std::uint32_t offset_high = 0;
  std::int32_t bias = 0;
  std::int32_t least = 0;

  constexpr std::int32_t plane_size() const { return points + kSlack; }
  constexpr std::int32_t scratch_words() const { return 4 * plane_size(); }
};

}  // namespace paddock::runtime
