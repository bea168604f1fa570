#include "core/quantize/weights.h"

#include <algorithm>
#include <cmath>

#include "core/aten/build.h"
#include "core/lower/constants.h"
#include "core/support/error.h"

namespace paddock::quantize {
namespace {

using ir::Dtype;
using ir::Tensor;
using ir::Value;

constexpr float kMaxCode = 127;

// Adding this leaves a float of a code's size no bits for a fraction.
float round_to_even(float x) {
  constexpr float kShifter = 0x1.8p23F;
  return (x + kShifter) - kShifter;
}

std::vector<double> channel_scales(std::span<const float> weights, std::size_t channels) {
  const std::size_t row = weights.size() / channels;
  std::vector<double> scales;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    float largest = 0;
    for (const float weight : weights.subspan(channel * row, row)) {
      if (!std::isfinite(weight)) throw bad_input("a weight is {}", weight);
      largest = std::max(largest, std::abs(weight));
    }
    scales.push_back(largest / kMaxCode);
  }
  // An empty channel has only its bias, which any usual scale serves.
  constexpr double kEmpty = 0x1p-100;
  const double largest = std::ranges::max(scales);
  std::ranges::replace_if(
      scales, [](double scale) { return scale < kEmpty; }, largest < kEmpty ? 0x1p-14 : largest);
  return scales;
}

// For each position in the kernel, the share of the outputs for which it meets no padding.
std::vector<double> tap_coverage(Value layer) {
  std::vector<double> shares{1};
  if (layer.is(aten::kLinear)) return shares;
  const aten::Window window = aten::Window::of(layer);
  const bool is_transposed = layer.is(aten::kTransposedConvolution);
  for (std::int64_t axis = 0; axis < std::ssize(window.kernel); ++axis) {
    const std::int64_t strided = (is_transposed ? layer.operand(0) : layer).dim(2 + axis);
    const std::int64_t reached = (is_transposed ? layer : layer.operand(0)).dim(2 + axis);
    std::vector<double> along(window.kernel[axis]);
    for (std::int64_t tap = 0; tap < std::ssize(along); ++tap) {
      for (std::int64_t i = 0; i < strided; ++i) {
        const std::int64_t at =
            i * window.stride[axis] + tap * window.dilation[axis] - window.before[axis];
        if (at >= 0 && at < reached) along[tap] += 1 / static_cast<double>(layer.dim(2 + axis));
      }
    }
    std::vector<double> both;
    for (const double outer : shares) {
      for (const double inner : along) both.push_back(outer * inner);
    }
    shares = std::move(both);
  }
  return shares;
}

}  // namespace

Weights quantize_weights(const Tensor& reals) {
  const std::span<const float> weights = reals.as<float>();
  const std::int64_t channels = reals.shape()[0];
  const std::vector<double> scales = channel_scales(weights, channels);
  const std::size_t row = weights.size() / channels;

  Bytes bytes(weights.size());
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const auto inverse = static_cast<float>(1 / scales[channel]);
    std::ranges::transform(
        weights.subspan(channel * row, row), &bytes[channel * row], [=](float weight) {
          return static_cast<std::byte>(static_cast<int>(round_to_even(weight * inverse)));
        });
  }
  const ir::Quantization each{scales, ir::Ints(channels), 0, -127, 127};
  return {{Dtype::Int8, reals.shape(), std::move(bytes)},
          {Dtype::Int8, reals.shape(),
           std::make_shared<ir::Quantization>(
               aten::select_channels(each, 0, ir::identity_permutation(channels)))}};
}

Tensor corrected_bias(Value layer, const Weights& weights, std::span<const double> input_means) {
  const ir::Shape& shape = weights.codes.shape();
  std::vector<double> bias = layer.operands().size() > 2 ? lower::evaluate(layer.operand(2)).reals()
                                                         : std::vector<double>(shape[0]);
  std::vector<double> tap_means;
  const std::vector<double> coverage = tap_coverage(layer);
  for (const double mean : input_means) {
    for (const double share : coverage) tap_means.push_back(std::isfinite(mean) ? mean * share : 0);
  }

  const float* reals = layer.operand(1).constant()->as<float>().data();
  const std::int8_t* codes = weights.codes.as<std::int8_t>().data();
  const std::vector<double>& scales = weights.type.quantization->scales;
  const std::int64_t row = weights.codes.elements() / shape[0];
  const std::int64_t per_group = shape[0] * shape[1] / std::ssize(input_means);
  for (std::int64_t channel = 0; channel < shape[0]; ++channel, reals += row, codes += row) {
    const double scale = scales[scales.size() == 1 ? 0 : channel];
    const double* means = &tap_means[channel / per_group * row];
    double shift = 0;
    for (std::int64_t i = 0; i < row; ++i) shift += (codes[i] * scale - reals[i]) * means[i];
    bias[channel] -= shift;
  }
  return Tensor::from_reals(Dtype::Float32, {shape[0]}, bias);
}

}  // namespace paddock::quantize
