// Fourier transforms along the last axis of a real tensor, or along the one before a complex
// tensor's pairs. Each first crops its operand, or pads it with zeros, to suit `length`.
#pragma once

#include "core/ir/aten/build.h"

namespace paddock::aten {

Value fft(Value pairs, std::int64_t length, bool is_inverse, double scale = 1);
// Gives the bins up to half the length, from which irfft starts.
Value rfft(Value x, std::int64_t length, double scale = 1);
Value irfft(Value pairs, std::int64_t length, double scale = 1);
// Adds the other bins to those of rfft.
Value with_mirrored_bins(Value pairs, std::int64_t length);

// `x` with `values` added at `indices` along `dim`, if those are known and are the positions of
// overlapping frames, as in a decomposed istft. Otherwise null.
Value added_as_frames(Value x, std::int64_t dim, Value indices, Value values);

// a - b cos(t) + c cos(2t), over one period.
std::vector<double> cosine_window(std::int64_t length, bool is_periodic, double a, double b,
                                  double c = 0);

}  // namespace paddock::aten
