// Fourier transforms. A complex tensor has a last axis of two: the real and the imaginary part.
//
// In a lowered graph each also takes int16 and gives int32. `step` is then the real value of one
// step of the operand, and core/eval/custom/fourier_plan.h knows that of the result.
#pragma once

#include <cstdint>
#include <span>

#include "core/ir/graph.h"

namespace paddock::custom {

// Complex [..., n] to the same; inverse, scale.
extern const ir::Op kFft;
// Complex [..., length / 2 + 1] to real [..., length]; length, which is even, and scale.
extern const ir::Op kIrfft;
// Real [..., samples] to complex [..., frames, length / 2 + 1]; length, hop, window. A frame has as
// many samples as the window, and then zeros.
extern const ir::Op kStft;
// As kStft, but real: the bins' magnitudes to a `power` of 1 or 2. For 1, an optional `pedestal` is
// a third part of each bin, as in sqrt(re^2 + im^2 + epsilon). An optional `bank` of weights
// [bands, bins], none negative, sums the results. With `offset` and `floor`, the result is then
// log(max(sum + offset, floor)). Without, an integer result may saturate at an optional `reach`.
extern const ir::Op kSpectrogram;

std::span<const ir::Op* const> fourier_ops();
bool is_fourier(ir::Value node);
// A kStft or a kSpectrogram.
bool has_frames(ir::Value node);
bool takes_logarithm(ir::Value node);
std::int64_t length_of(ir::Value transform);
// 0 if it has none.
double pedestal_of(ir::Value transform);

// The least factor above 1 of a number above 1.
std::int64_t least_factor(std::int64_t number);

// A spectrogram's attributes, without those of its logarithm.
ir::Attributes before_logarithm(const ir::Attributes& attributes);

}  // namespace paddock::custom
