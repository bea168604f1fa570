// Generated code, for each kind of core, against the host evaluator.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/target/cores.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"

namespace paddock::test {
namespace {

using cortex_m::codegen::Goal;
using ir::Dtype;
using ir::Value;
using runtime::Kernel;

class Generated : public testing::TestWithParam<Route> {
 protected:
  static Kernel dense_kernel() {
    const std::string& set = find_core(find_target(GetParam().target).core)->instruction_set.name;
    if (set == "helium") return Kernel::Generated;
    return set == "dsp" ? Kernel::GeneratedHalves : Kernel::GeneratedPairs;
  }
};

// Quantizers leave out -128, which some packings cannot hold.
Value draw_weights(Cases& cases, const ir::Shape& shape) {
  const std::int64_t least = cases.one_in(4) ? -128 : -127;
  const bool is_extreme = cases.one_in(5);
  std::vector<double> weights(ir::element_count(shape));
  for (double& weight : weights) {
    weight = static_cast<double>(is_extreme ? cases.one_of({-127, 127}) : cases.between(-127, 127));
  }
  weights[cases.between(0, std::ssize(weights) - 1)] = static_cast<double>(least);
  return cases.graph().constant(ir::Tensor::from_reals(Dtype::Int8, shape, weights));
}

Value with_residual(Cases& cases, Value result) {
  return cases.one_in(4) ? cases.add(result, cases.input(result.shape())) : result;
}

Value dense(Cases& cases, Value x, const ir::Ints& kernel, std::int64_t filters,
            const tosa::Conv& conv) {
  const Value sums = tosa::conv2d(x, draw_weights(cases, {filters, kernel[0], kernel[1], x.dim(3)}),
                                  cases.constant({filters}, Dtype::Int32), conv);
  const double magnitude = 8e3 * std::sqrt(kernel[0] * kernel[1] * x.dim(3));
  return with_residual(cases, cases.narrow(sums, magnitude, !cases.one_in(3)));
}

TEST_P(Generated, Convolution) {
  check_generated(40, {dense_kernel()}, GetParam(), [](Cases& cases) {
    const auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), true);
    return dense(cases, cases.viewed_input(input), kernel, cases.between(4, 13), conv);
  });
}

// With the DSP extension, Winograd's method is the fastest for these.
TEST_P(Generated, ThreeColumns) {
  check_generated(10, {dense_kernel()}, GetParam(), [](Cases& cases) {
    const std::int64_t rows = cases.one_of({1, 3, 3});
    const Value x = cases.viewed_input({cases.between(1, 2), cases.between(3, 5),
                                        2 * cases.between(3, 11), cases.between(15, 36)});
    return dense(cases, x, {rows, 3}, cases.between(15, 24),
                 {.pad = {rows / 2, 0, 1, 1}, .input_zp = cases.zero_point()});
  });
}

TEST_P(Generated, Pointwise) {
  check_generated(30, {dense_kernel()}, GetParam(), [](Cases& cases) {
    const std::int64_t channels = cases.between(1, cases.one_of({20, 70, 300, 1500}));
    const ir::Shape input = {cases.between(1, 2), cases.between(1, 7), cases.between(2, 7),
                             channels};
    return dense(cases, cases.viewed_input(input), {1, 1}, cases.between(4, 11),
                 {.input_zp = cases.zero_point()});
  });
}

TEST_P(Generated, FullyConnected) {
  const Kernel kernel =
      dense_kernel() == Kernel::GeneratedPairs ? dense_kernel() : Kernel::GeneratedFullyConnected;
  check_generated(20, {kernel}, GetParam(), [](Cases& cases) {
    const std::int64_t filters = cases.between(4, cases.one_of({20, 300}));
    const Value x = cases.input({1, 1, 1, 16 * cases.between(1, 12)});
    const Value sums =
        tosa::conv2d(x, draw_weights(cases, {filters, 1, 1, x.dim(3)}),
                     cases.constant({filters}, Dtype::Int32), {.input_zp = cases.zero_point()});
    return cases.narrow(sums, 8e3 * std::sqrt(x.dim(3)), cases.one_in(2));
  });
}

TEST_P(Generated, TransposedConvolution) {
  check_generated(15, {dense_kernel()}, GetParam(), [](Cases& cases) {
    const Value x =
        cases.viewed_input({1, cases.between(3, 6), cases.between(3, 6), cases.between(1, 9)});
    const ir::Shape shape = {cases.between(4, 9), cases.between(1, 4), cases.between(1, 4),
                             x.dim(3)};
    tosa::Conv conv{.stride = {cases.between(1, 3), cases.between(1, 3)},
                    .input_zp = cases.zero_point()};
    for (const std::int64_t taps : {shape[1], shape[1], shape[2], shape[2]}) {
      conv.pad.push_back(cases.between(-taps / 2, 2));
    }
    return cases.narrow(tosa::transpose_conv2d(x, draw_weights(cases, shape),
                                               cases.constant({shape[0]}, Dtype::Int32), conv),
                        8e3 * std::sqrt(x.dim(3)), true);
  });
}

TEST_P(Generated, Depthwise) {
  check_generated(40, {Kernel::Generated}, GetParam(), [](Cases& cases) {
    const std::int64_t channels = cases.between(8, cases.one_of({20, 20, 140, 700}));
    Geometry geometry(cases, channels, true);
    while (geometry.kernel == ir::Ints{1, 1}) geometry = Geometry(cases, channels, true);
    const auto& [input, kernel, conv] = geometry;
    const Value sums = tosa::depthwise_conv2d(
        cases.viewed_input(input), draw_weights(cases, {kernel[0], kernel[1], channels, 1}),
        cases.constant({channels}, Dtype::Int32), conv);
    return with_residual(
        cases, cases.narrow(sums, 8e3 * std::sqrt(kernel[0] * kernel[1]), !cases.one_in(4)));
  });
}

// Sums as large as the bounds on overlaid weights and on doubled sums allow, and a little larger.
TEST_P(Generated, LargestSums) {
  check_generated(16, {dense_kernel()}, GetParam(), [](Cases& cases) {
    const std::int64_t channels = cases.between(510, 522);
    const auto level = static_cast<double>(cases.one_of({-128, 127}));
    std::vector<double> weights;
    std::vector<double> biases;
    for (int filter = 0; filter < 6; ++filter) {
      weights.insert(weights.end(), channels, static_cast<double>(cases.one_of({-127, 127})));
      biases.push_back(static_cast<double>(cases.between(-(1 << 29), 1 << 29)) * 0.98);
    }
    std::ranges::transform(biases, biases.begin(), [](double bias) { return std::round(bias); });
    ir::Graph& graph = cases.graph();
    const Value sums = tosa::conv2d(
        tosa::clamp(cases.input({1, 1, 5, channels}), level, level),
        graph.constant(ir::Tensor::from_reals(Dtype::Int8, {6, 1, 1, channels}, weights)),
        graph.constant(ir::Tensor::from_reals(Dtype::Int32, {6}, biases)), {});
    return cases.narrow(sums, 1 << 28, true);
  });
}

std::string name_of_route(const testing::TestParamInfo<Route>& info) {
  std::string name = std::string(info.param.target) + "_on_" + info.param.core;
  if (info.param.goal == Goal::Tiles) name += "_in_tiles";
  std::ranges::replace(name, '-', '_');
  return name;
}

// Each core has a schedule of its own.
INSTANTIATE_TEST_SUITE_P(
    Cores, Generated,
    testing::Values(Route{"cortex-m55", "cortex-m55"}, Route{"cortex-m85", "cortex-m85"},
                    Route{"cortex-m4", "cortex-m4"}, Route{"cortex-m33", "cortex-m33"},
                    Route{"cortex-m7", "cortex-m7"}, Route{"cortex-m4", "cortex-m4", Goal::Tiles},
                    Route{"cortex-m0plus", "cortex-m0plus"}),
    name_of_route);

// These cores lack the code's instructions.
INSTANTIATE_TEST_SUITE_P(OtherCores, Generated,
                         testing::Values(Route{"cortex-m55", "cortex-m4"},
                                         Route{"cortex-m4", "cortex-m3"}),
                         name_of_route);

}  // namespace
}  // namespace paddock::test
