#include "core/ir/custom/fourier.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"

namespace paddock::custom {
namespace {

void check_transform_length(std::int64_t length) {
  constexpr std::int64_t kLongest = 1 << 20;
  constexpr std::int64_t kMostProducts = std::int64_t{1} << 32;
  ensure(length > 0, "a Fourier transform needs a positive length");
  if (length > kLongest)
    throw unsupported("a Fourier transform has {} points; the limit is {}", length, kLongest);
  std::int64_t largest = length;
  while (largest > 1 && least_factor(largest) < largest) largest /= least_factor(largest);
  if (length * largest > kMostProducts) {
    throw unsupported("a Fourier transform of {} points is too slow, as {} is prime", length,
                      largest)
        .remedy("Pad the signal to a product of 2, 3 and 5.");
  }
}

// The operand's type without its last `axes`, in the dtype of the result.
ir::Type transform_batch(ir::Operands operands, std::int64_t axes) {
  ensure(operands.size() == 1 && operands[0].rank() >= axes,
         "a Fourier transform takes one tensor, of rank {} or more", axes);
  const ir::Value x = operands[0];
  ensure(x.dtype() == ir::Dtype::Float32 || x.dtype() == ir::Dtype::Int16,
         "a Fourier transform takes float32 or int16");
  ensure(axes == 1 || x.dim(-1) == 2, "the last axis must hold real and imaginary parts");
  return {is_float(x.dtype()) ? x.dtype() : ir::Dtype::Int32,
          {x.shape().begin(), x.shape().end() - axes}};
}

ir::Type infer_fft(ir::Operands operands, const ir::Attributes& /*attributes*/) {
  const ir::Dtype dtype = transform_batch(operands, 2).dtype;
  check_transform_length(operands[0].dim(-2));
  return {dtype, operands[0].shape()};
}

ir::Type infer_irfft(ir::Operands operands, const ir::Attributes& attributes) {
  ir::Type type = transform_batch(operands, 2);
  const std::int64_t length = attributes.integer("length");
  check_transform_length(length);
  ensure(length == 2 * (operands[0].dim(-2) - 1), "the bins do not suit the length");
  type.shape.push_back(length);
  return type;
}

ir::Type infer_stft(ir::Operands operands, const ir::Attributes& attributes) {
  ir::Type type = transform_batch(operands, 1);
  const std::int64_t length = attributes.integer("length");
  const std::int64_t hop = attributes.integer("hop");
  const std::int64_t samples = attributes.tensor("window").elements();
  check_transform_length(length);
  ensure(hop > 0 && samples > 0 && samples <= std::min(length, operands[0].dim(-1)),
         "the window does not fit the signal");
  type.shape.insert(type.shape.end(),
                    {(operands[0].dim(-1) - samples) / hop + 1, length / 2 + 1, 2});
  return type;
}

ir::Type infer_spectrogram(ir::Operands operands, const ir::Attributes& attributes) {
  ir::Type type = infer_stft(operands, attributes);
  type.shape.pop_back();
  const std::int64_t power = attributes.integer("power");
  ensure(power == 1 || power == 2, "a spectrogram holds magnitudes or their squares");
  ensure(power == 1 || !attributes.has("pedestal"), "only magnitudes have a pedestal");
  if (!attributes.has("bank")) return type;
  const ir::Shape& bank = attributes.tensor("bank").shape();
  ensure(bank.size() == 2 && bank[1] == type.shape.back(), "the bank does not suit the bins");
  type.shape.back() = bank[0];
  return type;
}

}  // namespace

const ir::Op kFft{"custom.fft", infer_fft};
const ir::Op kIrfft{"custom.irfft", infer_irfft};
const ir::Op kStft{"custom.stft", infer_stft};
const ir::Op kSpectrogram{"custom.spectrogram", infer_spectrogram};

std::span<const ir::Op* const> fourier_ops() {
  static constexpr std::array kOps{&kFft, &kIrfft, &kStft, &kSpectrogram};
  return kOps;
}

bool is_fourier(ir::Value node) { return std::ranges::count(fourier_ops(), &node.op()) != 0; }

bool has_frames(ir::Value node) { return is_any(node, {&kStft, &kSpectrogram}); }

bool takes_logarithm(ir::Value node) {
  return node.is(kSpectrogram) && node.attributes().has("floor");
}

std::int64_t length_of(ir::Value transform) {
  return transform.is(kFft) ? transform.dim(-2) : transform.attributes().integer("length");
}

double pedestal_of(ir::Value transform) {
  return transform.attributes().has("pedestal") ? transform.attributes().real("pedestal") : 0;
}

std::int64_t least_factor(std::int64_t number) {
  for (std::int64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return factor;
  }
  return number;
}

ir::Attributes before_logarithm(const ir::Attributes& attributes) {
  ir::Attributes kept;
  for (const auto& [name, value] : attributes.entries()) {
    if (name != "offset" && name != "floor") kept = kept.with(name, value);
  }
  return kept;
}

}  // namespace paddock::custom
