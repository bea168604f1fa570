// Every form of a transform against its definition: the kernel in float and in fixed point, and
// matrix products.
#include <complex>
#include <functional>
#include <numbers>

#include <gtest/gtest.h>

#include "core/ir/custom/fourier.h"
#include "core/support/error.h"
#include "core/transforms/decompose/fourier.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/fourier/fourier.h"
#include "core/transforms/lower/lower.h"
#include "tests/core/transforms/fourier/signals.h"

namespace paddock::test {
namespace {

using aten::operator*;  // NOLINT(misc-unused-using-decls): used as an operator.
using ir::Dtype;
using ir::Tensor;
using ir::Value;
using Formula = std::function<Value(Value)>;
using Numbers = std::vector<std::complex<double>>;

constexpr double kPcmStep = 0x1p-15;

Tensor as_pcm(const Tensor& reals, double gain = 1) {
  std::vector<double> values = reals.reals();
  for (double& value : values) value = std::trunc(value * gain * INT16_MAX) * kPcmStep;
  return Tensor::from_reals(Dtype::Float32, reals.shape(), values);
}

Numbers defined_dft(const Numbers& x, double direction) {
  Numbers sums(x.size());
  for (std::size_t bin = 0; bin < x.size(); ++bin) {
    for (std::size_t time = 0; time < x.size(); ++time) {
      const double turns = static_cast<double>(bin * time % x.size()) / std::ssize(x);
      sums[bin] += x[time] * std::polar(1.0, direction * 2 * std::numbers::pi * turns);
    }
  }
  return sums;
}

Numbers from_pairs(const Tensor& pairs) {
  Numbers numbers;
  for (std::int64_t i = 0; i < pairs.elements(); i += 2)
    numbers.emplace_back(pairs.real_at(i), pairs.real_at(i + 1));
  return numbers;
}

std::vector<double> as_pairs(const Numbers& numbers, std::size_t count) {
  std::vector<double> pairs;
  for (std::size_t i = 0; i < count; ++i)
    pairs.insert(pairs.end(), {numbers[i].real(), numbers[i].imag()});
  return pairs;
}

ir::Graph graph_of(const Formula& formula, const Tensor& x) {
  ir::Graph graph;
  graph.add_output("y", formula(graph.add_input("x", x.type())));
  return fourier::fuse(fold::fold(graph));
}

ir::Type steps_of(Dtype dtype, double step) {
  return {dtype,
          {},
          std::make_shared<ir::Quantization>(
              ir::Quantization{{step}, {0}, std::nullopt, lowest(dtype), highest(dtype)})};
}

// From 16-bit samples to an int32 result, with no float in between.
std::vector<double> in_integers(const Formula& formula, const Tensor& x, double step,
                                bool has_kernels = true) {
  const ir::Graph graph = graph_of(
      [&](Value real) {
        const Value y =
            formula(aten::dequantize(aten::quantize(real, steps_of(Dtype::Int16, kPcmStep))));
        return aten::dequantize(aten::quantize(y, steps_of(Dtype::Int32, step)));
      },
      x);
  const ir::Graph lowered =
      lower::to_tosa(graph, {}, {.calibrated = true, .has_fourier_kernels = has_kernels});
  for (const Value node : lowered.nodes()) {
    EXPECT_FALSE(custom::is_fourier(node) && (is_float(node.dtype()) || !has_kernels));
  }
  return output_for(lowered, x);
}

void expect_in_every_form(const Formula& formula, const Tensor& x,
                          const std::vector<double>& right) {
  const ir::Graph graph = graph_of(formula, x);
  EXPECT_GT(agreement_db(right, output_for(graph, x)), 115);
  EXPECT_GT(agreement_db(right, output_for(fourier::expand(graph, fourier::Kept::None), x)), 115);
  EXPECT_GT(agreement_db(right, in_integers(formula, x, 0x1p-18)), 90);
  EXPECT_GT(agreement_db(right, in_integers(formula, x, 0x1p-18, false)), 40);
}

std::vector<std::int64_t> lengths_to_try() {
  std::vector<std::int64_t> lengths{121, 154, 257, 400, 441, 480, 512, 640};
  for (std::int64_t length = 1; length <= 40; ++length) lengths.push_back(length);
  return lengths;
}

TEST(FourierTransforms, Complex) {
  for (const std::int64_t length : lengths_to_try()) {
    SCOPED_TRACE(length);
    const Tensor x = as_pcm(uniform_noise({length, 2}));
    for (const bool inverse : {false, true}) {
      expect_in_every_form([&](Value z) { return aten::fft(z, length, inverse); }, x,
                           as_pairs(defined_dft(from_pairs(x), inverse ? 1 : -1), length));
    }
  }
}

TEST(FourierTransforms, FromReal) {
  for (const std::int64_t length : lengths_to_try()) {
    SCOPED_TRACE(length);
    for (const std::int64_t samples : {length, length * 3 / 4 + 1}) {
      const Tensor x = as_pcm(uniform_noise({samples}));
      Numbers padded(length);
      std::ranges::copy(x.reals(), padded.begin());
      expect_in_every_form([&](Value real) { return aten::rfft(real, length); }, x,
                           as_pairs(defined_dft(padded, -1), length / 2 + 1));
    }
  }
}

TEST(FourierTransforms, ToReal) {
  for (const std::int64_t length : lengths_to_try()) {
    SCOPED_TRACE(length);
    const Tensor x = as_pcm(uniform_noise({length / 2 + 1, 2}));
    Numbers bins = from_pairs(x);
    for (std::int64_t bin = std::ssize(bins); bin < length; ++bin)
      bins.push_back(std::conj(bins[length - bin]));
    std::vector<double> right;
    for (const std::complex<double> sum : defined_dft(bins, 1)) right.push_back(sum.real());
    const Formula formula = [&](Value z) { return aten::irfft(z, length); };
    if (length % 2 == 0) expect_in_every_form(formula, x, right);
    EXPECT_GT(agreement_db(right, output_for(graph_of(formula, x), x)), 115);
  }
}

// Square waves at full scale put the most into one bin.
TEST(FourierTransforms, FixedPointDoesNotOverflow) {
  for (const std::int64_t length : {6, 14, 30, 400, 512}) {
    for (const std::int64_t period : {1, 2, 4, 8, 10}) {
      std::vector<double> wave;
      for (std::int64_t i = 0; i < length; ++i)
        wave.push_back(2 * (i % period) < period ? -1 : 1 - kPcmStep);
      const Tensor x = Tensor::from_reals(Dtype::Float32, {length}, wave);
      const Formula formula = [&](Value real) {
        const Value z = aten::rfft(real, length);
        return aten::reduce(aten::kSum, z * z, {-1});
      };
      const double step = static_cast<double>(length * length) * 0x1p-28;
      EXPECT_GT(agreement_db(output_for(graph_of(formula, x), x), in_integers(formula, x, step)),
                90)
          << length << " points, period " << period;
    }
  }
}

// Of 256 samples. Each of eight bands has 16 bins.
ir::Attributes spectrogram_of(std::int64_t power, bool has_bank) {
  ir::Attributes at{{"length", std::int64_t{256}},
                    {"hop", std::int64_t{100}},
                    {"window", Tensor::from_reals(Dtype::Float32, {200},
                                                  aten::cosine_window(200, true, 0.5, 0.5))},
                    {"power", power}};
  std::vector<double> bank(8 * 129);
  for (std::size_t bin = 0; bin < 128; ++bin) {
    const std::size_t band = bin / 16;
    bank[band * 129 + bin] = 1.0 / static_cast<double>(1 + bin % 16 + band);
  }
  return has_bank ? at.with("bank", Tensor::from_reals(Dtype::Float32, {8, 129}, bank)) : at;
}

// Magnitudes, their squares and magnitudes with a pedestal, each with and without a bank.
std::vector<ir::Attributes> all_spectrograms(double pedestal) {
  std::vector<ir::Attributes> all;
  for (const bool has_bank : {false, true}) {
    all.insert(all.end(), {spectrogram_of(1, has_bank), spectrogram_of(2, has_bank),
                           spectrogram_of(1, has_bank).with("pedestal", pedestal)});
  }
  return all;
}

TEST(FourierTransforms, SpectrogramsInIntegers) {
  const Tensor x = as_pcm(uniform_noise({2, 500}));
  for (int variant = 0; const ir::Attributes& at : all_spectrograms(7)) {
    SCOPED_TRACE(variant++);
    const Formula formula = [&](Value y) { return y.graph().add(custom::kSpectrogram, {y}, at); };
    const std::vector<double> right = output_for(graph_of(formula, x), x);
    EXPECT_GT(agreement_db(right, in_integers(formula, x, 0x1p-16)), 80);
    EXPECT_GT(agreement_db(right, in_integers(formula, x, 0x1p-16, false)), 42);
  }
}

double mean_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += std::abs(a[i] - b.at(i));
  return total / static_cast<double>(a.size());
}

TEST(FourierTransforms, LogarithmsHoldFromFullScaleToSilence) {
  for (const double gain : {1.0, 1e-2, 2e-4, 0.0}) {
    const Tensor x = as_pcm(uniform_noise({2, 500}), gain);
    const std::vector<ir::Attributes> kinds = all_spectrograms(1e-3);
    for (std::size_t variant = 0; variant < 2 * kinds.size(); ++variant) {
      const bool clamps = variant % 2 != 0;
      const ir::Attributes at =
          kinds[variant / 2].with("offset", clamps ? 0 : 1e-6).with("floor", clamps ? 1e-10 : 0);
      const Formula formula = [&](Value y) { return y.graph().add(custom::kSpectrogram, {y}, at); };
      SCOPED_TRACE(testing::Message() << "gain " << gain << ", variant " << variant);
      const std::vector<double> right = output_for(graph_of(formula, x), x);
      EXPECT_LT(mean_difference(right, in_integers(formula, x, 0x1p-16)), 0.005);
      EXPECT_LT(mean_difference(right, in_integers(formula, x, 0x1p-16, false)), 0.01);
    }
  }
}

TEST(FourierTransforms, RefuseLengthsThatWouldTakeHours) {
  ir::Graph graph;
  const Value x = graph.add_input("x", {Dtype::Float32, {8}});
  EXPECT_NO_THROW(aten::rfft(x, 1 << 20));
  EXPECT_THROW(aten::rfft(x, (1 << 20) + 2), Error);
  EXPECT_THROW(aten::rfft(x, 100'003), Error);
}

}  // namespace
}  // namespace paddock::test
