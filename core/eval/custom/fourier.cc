#include "core/eval/custom/fourier.h"

#include <cmath>
#include <numeric>

#include "core/eval/custom/fourier_plan.h"
#include "core/eval/elements.h"
#include "core/ir/custom/fourier.h"
#include "core/runtime/kernels/fourier.h"

namespace paddock::eval {
namespace {

template <typename T>
std::vector<T> run_fourier_kernel(ir::Value node, const ir::Tensor& operand) {
  namespace fft = runtime::simd::fft;
  const FourierPlan plan = plan_fourier(node);
  std::vector<T> result(node.type().elements());
  std::vector<T> scratch(plan.parameters.scratch_words());
  fft::transform_frames<T>({plan.parameters, plan.factors.as<T>().data(), plan.integers.data()},
                           operand.as<fft::SampleOf<T>>().data(), result.data(), scratch.data());
  return result;
}

// For each frame, the sum of the magnitudes of the terms of one bin.
std::vector<float> sums_without_cancelling(ir::Value node, const ir::Tensor& operand) {
  const runtime::Fourier plan = plan_fourier(node).parameters;
  const ir::Attributes& at = node.attributes();
  const std::vector<double> window = custom::has_frames(node)
                                         ? at.tensor("window").reals()
                                         : std::vector(plan.samples, 2 * at.real("scale"));
  std::vector<float> sums;
  for (std::int64_t frame = 0; frame < std::int64_t{plan.rows} * plan.frames; ++frame) {
    const float* sample = operand.as<float>().data() + frame / plan.frames * plan.row_pitch +
                          frame % plan.frames * plan.hop;
    double sum = 0;
    for (const double weight : window) sum += std::abs(weight * *sample++);
    sums.push_back(static_cast<float>(sum));
  }
  return sums;
}

// The sum of the weights of each band.
std::vector<float> band_gains(ir::Value spectrogram) {
  std::vector<float> gains(spectrogram.dim(-1), 1);
  if (!spectrogram.attributes().has("bank")) return gains;
  const ir::Tensor& bank = spectrogram.attributes().tensor("bank");
  const std::int64_t bins = bank.shape()[1];
  for (auto row = bank.as<float>().begin(); float& gain : gains) {
    gain = std::accumulate(row, row + bins, 0.0F);
    row += bins;
  }
  return gains;
}

}  // namespace

std::optional<ir::Tensor> evaluate_fourier(ir::Value node, std::span<const ir::Tensor> operands) {
  if (!custom::is_fourier(node)) return std::nullopt;
  if (node.type().elements() == 0) return ir::Tensor(node.dtype(), node.shape(), {});
  if (!is_float(node.dtype()))
    return tensor_of(node.dtype(), node.shape(),
                     run_fourier_kernel<std::int32_t>(node, operands[0]));
  std::vector<float> result = run_fourier_kernel<float>(node, operands[0]);
  if (custom::takes_logarithm(node)) {
    const auto offset = static_cast<float>(node.attributes().real("offset"));
    const auto floor = static_cast<float>(node.attributes().real("floor"));
    for (float& sum : result) sum = std::log(std::max(sum + offset, floor));
  }
  return tensor_of(node.dtype(), node.shape(), result);
}

// As for any sum, some roundings add up as a random walk and some all lean one way.
std::vector<float> fourier_error_bounds(ir::Value node, const ir::Tensor& operand,
                                        const ir::Tensor& value) {
  constexpr float kOneRounding = 0x1p-24F;
  const auto terms = static_cast<float>(custom::length_of(node) + 16);
  const std::vector<float> sums = sums_without_cancelling(node, operand);
  const bool has_bands = node.is(custom::kSpectrogram);
  const bool has_squares = has_bands && node.attributes().integer("power") == 2;
  const bool has_logarithms = custom::takes_logarithm(node);
  const std::vector<float> gains = has_bands ? band_gains(node) : std::vector{1.0F};
  std::vector<float> bounds = elements_of<float>(value);
  const std::size_t per_frame = bounds.size() / sums.size();
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const float size = has_logarithms ? std::exp(bounds[i]) : std::abs(bounds[i]);
    const float of_bin = kOneRounding * std::sqrt(terms) * sums[i / per_frame];
    const float gain = gains[i % gains.size()];
    const float error = of_bin * (has_squares ? 2 * std::sqrt(size * gain) + gain * of_bin : gain) +
                        kOneRounding * terms / 2 * size;
    bounds[i] =
        has_logarithms ? std::log1p(error / size) + 4 * kOneRounding * std::abs(bounds[i]) : error;
  }
  return bounds;
}

}  // namespace paddock::eval
