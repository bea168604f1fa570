// The signal kernels of each build against the host's, and the host's against plain definitions.
#include "core/ir/custom/signal.h"

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "core/eval/evaluator.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;

Value one_word(Cases& cases, std::int64_t most) {
  return cases.graph().constant(
      ir::Tensor::from_ints(Dtype::Int32, {1}, ir::Ints{cases.between(0, most)}));
}

std::uint32_t up_to(Cases& cases, std::int64_t most) { return cases.between(0, most); }

std::vector<custom::SignalBand> draw_bands(Cases& cases, std::int64_t bins) {
  std::vector<custom::SignalBand> bands(cases.between(1, 9));
  for (auto& [start, weights] : bands) {
    start = cases.between(0, bins - 1);
    weights.resize(cases.between(0, bins - start));
    for (std::int64_t& weight : weights) weight = cases.between(0, UINT16_MAX);
  }
  return bands;
}

ir::Tensor value_of(Value node) { return eval::evaluate_constants(ir::Values{node}).front(); }

TEST(SignalKernels, Samples) {
  const auto kernels = {Kernel::SignalWindow, Kernel::SignalHeadroom, Kernel::SignalScaleUp,
                        Kernel::SignalEnergy};
  check_cases(80, kernels, [](Cases& cases) {
    const std::int64_t length = cases.between(1, 40);
    const Value x = cases.input({2 * length}, Dtype::Int16);
    switch (cases.between(0, 3)) {
      case 0:
        return custom::signal_window(x, cases.constant({length}, Dtype::Int16), up_to(cases, 20));
      case 1: return custom::signal_headroom(x);
      case 2: return custom::signal_scale_up(x, one_word(cases, 15));
      default: return custom::signal_energy(x);
    }
  });
}

TEST(SignalKernels, Transforms) {
  const auto kernels = {Kernel::SignalRfftInt16, Kernel::SignalRfftInt32, Kernel::SignalIrfftInt16,
                        Kernel::SignalIrfftInt32};
  check_cases(80, kernels, [](Cases& cases) {
    const std::int64_t length = cases.one_of({4, 6, 8, 10, 16, 18, 24, 40, 64, 96, 128, 400, 1024});
    const Dtype dtype = cases.one_in(4) ? Dtype::Int32 : Dtype::Int16;
    const std::int64_t rows = cases.between(1, 2);
    if (cases.one_in(2)) return custom::signal_irfft(cases.input({rows, length + 2}, dtype));
    return custom::signal_rfft(cases.input({rows, length - cases.between(0, 3)}, dtype), length);
  });
}

TEST(SignalKernels, Channels) {
  const auto kernels = {Kernel::SignalFilterBank,  Kernel::SignalSquareRoot,
                        Kernel::SignalSubtraction, Kernel::SignalNoiseEstimate,
                        Kernel::SignalGainControl, Kernel::SignalLogarithm};
  check_cases(90, kernels, [](Cases& cases) {
    const std::int64_t count = cases.between(1, 40);
    const auto words = [&] { return cases.input({count}, Dtype::Int32); };
    const auto weight = [&] { return up_to(cases, 1 << 14); };
    switch (cases.between(0, 5)) {
      case 0: return custom::signal_filter_bank(words(), draw_bands(cases, count));
      case 1:
        return custom::signal_square_root(cases.input({count, 2}, Dtype::Int32),
                                          one_word(cases, 3));
      case 2:
        return custom::signal_noise_estimate(
            words(), words(),
            {0, {weight(), weight()}, {weight(), weight()}, 14, up_to(cases, 10), up_to(cases, 1)});
      case 3:
        return custom::signal_subtraction(words(), words(), {0, weight(), 14, up_to(cases, 10)});
      case 4:
        return custom::signal_gain_control(words(), words(),
                                           cases.constant({custom::kSignalGains}, Dtype::Int16),
                                           {.shift = up_to(cases, 40)});
      default: return custom::signal_logarithm(words(), {0, up_to(cases, 5), up_to(cases, 2000)});
    }
  });
}

TEST(SignalKernels, ATransformIsCloseToItsDefinition) {
  Cases cases(1);
  for (const std::int64_t length : {4, 30, 64, 400}) {
    const Value x = cases.constant({length}, Dtype::Int32);
    const ir::Tensor spectrum = value_of(custom::signal_rfft(x, length));
    for (std::int64_t bin = 0; bin <= length / 2; ++bin) {
      std::complex<double> sum;
      for (std::int64_t at = 0; at < length; ++at) {
        const double turns = static_cast<double>(bin * at) / static_cast<double>(length);
        sum += x.constant()->real_at(at) * std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      const std::complex<double> ours(spectrum.real_at(2 * bin), spectrum.real_at(2 * bin + 1));
      EXPECT_LT(std::abs(ours - sum / static_cast<double>(length)), 4) << length << ' ' << bin;
    }
  }
}

TEST(SignalKernels, RootsChangeHalfwayBetweenSquares) {
  std::mt19937 random(1);
  std::vector<std::uint64_t> squares;
  std::vector<std::uint32_t> expected;
  for (int index = 0; index < 50'000; ++index) {
    const std::uint64_t root = std::max<std::uint64_t>(random() >> index % 32, 1);
    const std::uint32_t above = root + (root == UINT16_MAX ? 0 : 1);
    squares.insert(squares.end(), {root * root - root + 1, root * root, root * root + root,
                                   root * root + root + 1, root * root + 2 * root});
    expected.insert(expected.end(), 3, root);
    expected.insert(expected.end(), 2, above);
  }
  ir::Graph graph;
  const ByteView bytes = std::as_bytes(std::span(squares));
  const ir::Tensor roots = value_of(custom::signal_square_root(
      graph.constant({Dtype::Int32, {std::ssize(squares), 2}, Bytes(bytes.begin(), bytes.end())}),
      graph.constant(ir::Tensor::filled(Dtype::Int32, {1}, 0))));
  EXPECT_TRUE(std::ranges::equal(roots.as<std::uint32_t>(), expected));
}

}  // namespace
}  // namespace paddock::test
