// The arithmetic of TensorFlow Lite Micro's signal operators, bit for bit. The firmware's kernels
// and the host evaluator both call these routines. core/ir/custom/signal.h says what each computes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace paddock::runtime::signal {

struct Call {
  const std::byte* parameter_bytes = nullptr;
  std::array<void*, 4> operands = {};  // Those of the node, its result, and any scratch.

  template <typename Parameters>
  const Parameters& parameters() const {
    return *reinterpret_cast<const Parameters*>(parameter_bytes);
  }
  // What follows the parameters.
  template <typename T, typename Parameters>
  static const T* table_after(const Parameters& parameters) {
    return reinterpret_cast<const T*>(&parameters + 1);
  }
  template <typename T>
  T* at(std::size_t index) const {
    return static_cast<T*>(operands[index]);
  }
};

using Routine = void(const Call&);

// Where nothing else is said, the result may start where the first operand does.

struct Elements {
  std::int32_t count = 0;  // Of the longer of the first operand and the result, in pairs or not.
};
Routine headroom, scale_up, energy, square_root;

struct Window {
  std::int32_t rows = 1;
  std::int32_t length = 0;
  std::int32_t shift = 0;
};
Routine window;

// The twiddles follow. The scratch holds twice `points + 1` complex numbers, and the result must
// lie apart from the operand.
struct Fft {
  std::int32_t rows = 1;
  std::int32_t points = 0;                    // Half of the transform's length.
  std::int32_t samples = 0;                   // In a row of the signal. Zeros make up the length.
  std::array<std::uint8_t, 12> radices = {};  // Of each stage, and then zeros.
};
Routine rfft_int16, rfft_int32, irfft_int16, irfft_int32;

// A Band for each channel follows, and then the uint32 weights of them all. The result must lie
// apart from the operand.
struct FilterBank {
  struct Band {
    std::int32_t start = 0;
    std::int32_t width = 0;
  };

  std::int32_t channels = 0;
};
Routine filter_bank;

struct NoiseEstimate {
  std::int32_t channels = 0;
  std::array<std::uint32_t, 2> signal_weights = {};  // For even channels, and odd ones.
  std::array<std::uint32_t, 2> noise_weights = {};
  std::uint32_t weight_bits = 0;
  std::uint32_t noise_bits = 0;
  std::uint32_t clamps = 0;
};
Routine noise_estimate;

struct Subtraction {
  std::int32_t channels = 0;
  std::uint32_t least_share = 0;
  std::uint32_t weight_bits = 0;
  std::uint32_t noise_bits = 0;
};
Routine subtraction;

struct GainControl {
  std::int32_t channels = 0;
  std::uint32_t shift = 0;
};
Routine gain_control;

// The int16 corrections follow.
struct Logarithm {
  std::int32_t channels = 0;
  std::uint32_t shift = 0;
  std::uint32_t scale = 0;
};
Routine logarithm;

}  // namespace paddock::runtime::signal
