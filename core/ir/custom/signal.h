// The steps of an audio front end in integers, as TensorFlow Lite Micro's signal library has them.
//
// An int32 holds the bits of each uint32, and two of them a uint64, the low word first. Complex
// numbers are pairs too, the real part first.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"
#include "core/runtime/signal/signal.h"

namespace paddock::custom {

// ---- On int16 samples.

// x * weights >> shift, saturated. The weights repeat.
extern const ir::Op kSignalWindow;
ir::Value signal_window(ir::Value x, ir::Value weights, std::int64_t shift);

// int32[1]: how far a vector can shift left. It is 0 for silence, and may be too much after -32768.
extern const ir::Op kSignalHeadroom;
ir::Value signal_headroom(ir::Value x);

// x << bits, which wraps.
extern const ir::Op kSignalScaleUp;
ir::Value signal_scale_up(ir::Value x, ir::Value bits);

// The squared magnitude of each pair in a vector, as uint32.
extern const ir::Op kSignalEnergy;
ir::Value signal_energy(ir::Value spectrum);

// ---- Real transforms of int16 or int32 along the last axis. Both divide by the length, and a
// spectrum has two numbers more than that.
//
// radices: of each stage. twiddles: pairs; first those that untangle the spectrum, from bin 1 on,
// and then for each stage its two Roots and [radix - 1, bins].

extern const ir::Op kSignalRfft, kSignalIrfft;
inline constexpr std::int64_t kLongestSignalFft = 1 << 16;
// Even, at least 4, and with no prime factor above 5.
bool is_signal_fft_length(std::int64_t length);
// Zeros make up the length.
ir::Value signal_rfft(ir::Value x, std::int64_t length);
ir::Value signal_irfft(ir::Value spectrum);

// ---- On vectors of uint32, with one element for each channel.

// The uint64 sum of each band's bins, by their weights. starts, widths; weights: of all bands.
extern const ir::Op kSignalFilterBank;
inline constexpr std::int64_t kMostSignalBins = INT16_MAX;
struct SignalBand {
  std::int64_t start = 0;
  ir::Ints weights;  // Each fits in uint16.
};
ir::Value signal_filter_bank(ir::Value energies, const std::vector<SignalBand>& bands);

// The rounded root of uint64, shifted right by int32[1] bits.
extern const ir::Op kSignalSquareRoot;
ir::Value signal_square_root(ir::Value x, ir::Value bits);

// core/runtime/signal/formulas.h has these four. Builders ignore the parameter `channels`.

extern const ir::Op kSignalNoiseEstimate;
ir::Value signal_noise_estimate(ir::Value x, ir::Value noise,
                                const runtime::signal::NoiseEstimate& by);
runtime::signal::NoiseEstimate noise_estimate_attributes(ir::Value node);

extern const ir::Op kSignalSubtraction;
ir::Value signal_subtraction(ir::Value x, ir::Value noise, const runtime::signal::Subtraction& by);
runtime::signal::Subtraction subtraction_attributes(ir::Value node);

extern const ir::Op kSignalGainControl;
inline constexpr std::int64_t kSignalGains = 125;
ir::Value signal_gain_control(ir::Value x, ir::Value noise, ir::Value gains,
                              const runtime::signal::GainControl& by);
runtime::signal::GainControl gain_control_attributes(ir::Value node);

extern const ir::Op kSignalLogarithm;  // To int16. Its table is the attribute `corrections`.
ir::Value signal_logarithm(ir::Value x, const runtime::signal::Logarithm& by);
runtime::signal::Logarithm logarithm_attributes(ir::Value node);

}  // namespace paddock::custom
