// Convolutions and matrix products.
#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "tests/core/backends/cortex_m/kernel_cases.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;

// Weights and a bias for a convolution of x.
struct Filters {
  Value weights;
  Value bias;

  Filters(Cases& cases, Value x, const ir::Shape& shape, std::int64_t filters) {
    const bool is_float = x.dtype() == Dtype::Float32;
    const Dtype sums = x.dtype() == Dtype::Int8 ? Dtype::Int32 : Dtype::Int48;
    weights = cases.constant(shape, is_float ? x.dtype() : Dtype::Int8);
    bias = cases.constant({cases.one_in(5) ? 1 : filters}, is_float ? x.dtype() : sums);
  }
};

// Narrows or clamps the sums of `terms` products, and sometimes adds a residual.
Value finish(Cases& cases, Value sums, std::int64_t terms) {
  if (sums.dtype() == Dtype::Float32) return cases.one_in(2) ? sums : tosa::clamp(sums, -9, 3000);
  const double magnitude = (sums.dtype() == Dtype::Int32 ? 8e3 : 2e6) * std::sqrt(terms);
  const bool per_channel = !cases.one_in(4);
  if (cases.one_in(sums.dtype() == Dtype::Int32 ? 8 : 1) && !cases.one_in(8)) {
    return cases.narrow(sums, magnitude, per_channel, Dtype::Int16);
  }
  const Value result = cases.narrow(sums, cases.one_in(20) ? 100 : magnitude, per_channel);
  if (!cases.one_in(4)) return result;
  const Value residual = cases.input(result.shape());
  return cases.one_in(2) ? cases.add(result, residual) : cases.add(residual, result);
}

Value convolve(Cases& cases, Value x, const ir::Ints& kernel, std::int64_t filters,
               const tosa::Conv& conv) {
  const auto [weights, bias] =
      Filters(cases, x, {filters, kernel[0], kernel[1], x.dim(3)}, filters);
  return finish(cases, tosa::conv2d(x, weights, bias, conv), kernel[0] * kernel[1] * x.dim(3));
}

Value convolve_depthwise(Cases& cases, Value x, const ir::Ints& kernel, std::int64_t multiplier,
                         const tosa::Conv& conv) {
  const auto [weights, bias] =
      Filters(cases, x, {kernel[0], kernel[1], x.dim(3), multiplier}, x.dim(3) * multiplier);
  return finish(cases, tosa::depthwise_conv2d(x, weights, bias, conv), kernel[0] * kernel[1]);
}

// Mostly int8, which has the most variants.
Dtype draw_activations(Cases& cases) { return cases.one_in(2) ? Dtype::Int8 : draw_dtype(cases); }

// The kernels of dense convolutions that take any shape.
#define PADDOCK_DENSE Kernel::Conv, Kernel::ConvGeneral, Kernel::ConvInt16, Kernel::ConvFloat
#define PADDOCK_UNROLLED Kernel::Conv16, Kernel::Conv32, Kernel::Conv48, Kernel::Conv64

TEST(Kernels, Convolution) {
  check_both_roundings(150, {PADDOCK_DENSE, PADDOCK_UNROLLED}, [](Cases& cases) {
    const Dtype dtype = draw_activations(cases);
    const auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), true, dtype);
    return convolve(cases, cases.viewed_input(input, dtype), kernel, draw_channels(cases), conv);
  });
}

TEST(Kernels, Pointwise) {
  check_cases(120, {PADDOCK_DENSE, PADDOCK_UNROLLED}, [](Cases& cases) {
    const Dtype dtype = draw_activations(cases);
    const std::int64_t channels = cases.between(1, cases.one_of({64, 64, 200}));
    const ir::Shape input = {cases.between(1, 2), cases.between(1, 5), cases.between(1, 7),
                             channels};
    return convolve(cases, cases.viewed_input(input, dtype), {1, 1}, cases.between(1, 20),
                    {.input_zp = cases.zero_point(dtype)});
  });
}

TEST(Kernels, FullyConnected) {
  check_both_roundings(
      60, {Kernel::FullyConnected, Kernel::FullyConnected64, Kernel::FullyConnected128},
      [](Cases& cases) {
        const std::int64_t channels =
            16 * (cases.one_in(2) ? cases.one_of({4, 8}) : cases.between(1, 11));
        return cases.convolve(cases.input({1, 1, 1, channels}), cases.between(1, 40), 1);
      });
}

TEST(Kernels, Depthwise) {
  check_both_roundings(
      150,
      {Kernel::Depthwise, Kernel::Depthwise16, Kernel::Depthwise32, Kernel::DepthwiseInt16,
       Kernel::DepthwiseFloat},
      [](Cases& cases) {
        const Dtype dtype = draw_activations(cases);
        const auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), true, dtype);
        return convolve_depthwise(cases, cases.viewed_input(input, dtype), kernel, 1, conv);
      });
}

TEST(Kernels, Depthwise3x3) {
  check_both_roundings(
      60, {Kernel::Depthwise3x3, Kernel::Depthwise3x3Stride2, Kernel::Depthwise}, [](Cases& cases) {
        const std::int64_t stride = cases.between(1, 2);
        const ir::Shape input = {cases.between(1, 2), 1 + stride * cases.one_of({0, 3, 70}),
                                 1 + stride * cases.between(0, 4), 4 * cases.between(1, 5)};
        return convolve_depthwise(
            cases, cases.viewed_input(input), {3, 3}, 1,
            {.pad = {1, 1, 1, 1}, .stride = {stride, stride}, .input_zp = cases.zero_point()});
      });
}

TEST(Kernels, DepthMultiplier) {
  check_cases(100, {PADDOCK_DENSE, PADDOCK_UNROLLED}, [](Cases& cases) {
    const Dtype dtype = draw_activations(cases);
    const std::int64_t channels = dtype == Dtype::Float32 ? 1 : cases.between(1, 5);
    const auto [input, kernel, conv] = Geometry(cases, channels, true, dtype);
    return convolve_depthwise(cases, cases.viewed_input(input, dtype), kernel, cases.between(2, 3),
                              conv);
  });
}

TEST(Kernels, WeightsWithAZeroPoint) {
  check_double_rounding(
      80, {Kernel::ConvAsymmetric, Kernel::DepthwiseAsymmetric}, [](Cases& cases) {
        auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), true);
        conv.weight_zp = cases.one_of({-128, -9, 1, 127});
        const Value x = cases.viewed_input(input);
        return cases.one_in(2) ? convolve(cases, x, kernel, draw_channels(cases), conv)
                               : convolve_depthwise(cases, x, kernel, 1, conv);
      });
}

TEST(Kernels, SumsThatFillTheAccumulator) {
  check_cases(40, {Kernel::Conv16, Kernel::ConvGeneral, Kernel::ConvInt16}, [](Cases& cases) {
    const bool wide = cases.one_in(2);
    const std::int64_t limit = wide ? std::int64_t{1} << 46 : INT32_MAX - (1 << 20);
    std::vector<double> biases(9);
    for (double& bias : biases) bias = static_cast<double>(cases.between(-limit, limit));
    const Value x = cases.input({1, 2, 4, cases.between(1, 16)}, wide ? Dtype::Int16 : Dtype::Int8);
    const Value sums = tosa::conv2d(x, cases.constant({9, 1, 1, x.dim(3)}),
                                    cases.graph().constant(ir::Tensor::from_reals(
                                        wide ? Dtype::Int48 : Dtype::Int32, {9}, biases)),
                                    {.input_zp = cases.zero_point(x.dtype())});
    // The smaller magnitude saturates nearly every result.
    const auto magnitude = static_cast<double>(cases.one_in(3) ? 100 : limit / 2);
    return cases.narrow(sums, magnitude, true, cases.one_in(2) ? Dtype::Int8 : Dtype::Int16);
  });
}

TEST(Kernels, LongRows) {
  check_cases(8, {Kernel::Depthwise}, [](Cases& cases) {
    const std::int64_t rows = cases.one_of({1, 3});
    const Value x = cases.viewed_input({1, rows, cases.between(3200, 3300), 2});
    return convolve_depthwise(cases, x, {rows, 3}, 1, {.pad = {0, 0, 2, 1}});
  });
}

TEST(Kernels, TransposedConvolution) {
  check_cases(100, {PADDOCK_DENSE, PADDOCK_UNROLLED}, [](Cases& cases) {
    const Dtype dtype = draw_activations(cases);
    const Value x = cases.viewed_input(
        {cases.between(1, 2), cases.between(3, 6), cases.between(3, 6), cases.between(1, 12)},
        dtype);
    const ir::Shape shape = {cases.between(1, 9), cases.between(1, 4), cases.between(1, 4),
                             x.dim(3)};
    tosa::Conv conv{.stride = {cases.between(1, 3), cases.between(1, 3)},
                    .input_zp = cases.zero_point(dtype)};
    for (const std::int64_t taps : {shape[1], shape[1], shape[2], shape[2]}) {
      conv.pad.push_back(cases.between(-taps / 2, 2));
    }
    const auto [weights, bias] = Filters(cases, x, shape, shape[0]);
    return finish(cases, tosa::transpose_conv2d(x, weights, bias, conv), x.dim(3));
  });
}

TEST(Kernels, PaddedConvolution) {
  check_cases(100, {PADDOCK_DENSE, PADDOCK_UNROLLED}, [](Cases& cases) {
    const Dtype dtype = draw_activations(cases);
    const std::int64_t zero_point = cases.zero_point(dtype);
    ir::Ints padding(8);
    for (std::size_t side = 2; side < 6; ++side) padding[side] = cases.between(0, 4);
    const Value x =
        tosa::pad(cases.viewed_input({cases.between(1, 2), 3, 4, draw_channels(cases)}, dtype),
                  padding, static_cast<double>(cases.one_in(4) ? 1 : zero_point));
    return convolve(cases, x, {cases.between(1, 3), cases.between(1, 3)}, 5,
                    {.pad = {0, cases.between(0, 1), 0, 0}, .input_zp = zero_point});
  });
}

TEST(Kernels, Matmul) {
  check_cases(
      120, {Kernel::Matmul, Kernel::MatmulShallow, Kernel::MatmulInt16, Kernel::MatmulFloat},
      [](Cases& cases) {
        const Dtype dtype = draw_activations(cases);
        const std::int64_t batches = cases.between(1, 3);
        const std::int64_t depth = cases.between(1, 50);
        const Value left = cases.input({batches, cases.between(1, 15), depth}, dtype);
        const Value right = cases.viewed_input({batches, depth, cases.between(1, 19)}, dtype);
        const Value sums =
            tosa::matmul(left, right, {cases.zero_point(dtype), cases.zero_point(dtype)});
        if (dtype == Dtype::Float32) return sums;
        return cases.narrow(sums, (dtype == Dtype::Int8 ? 8e3 : 5e8) * std::sqrt(depth), false,
                            cases.one_in(2) ? Dtype::Int8 : Dtype::Int16);
      });
}

TEST(Kernels, MatmulThatRoundsTwice) {
  check_double_rounding(40, {Kernel::Matmul}, [](Cases& cases) {
    const std::int64_t depth = cases.between(1, 50);
    const Value left = cases.input({2, cases.between(1, 15), depth});
    const Value right = cases.viewed_input({2, depth, cases.between(1, 19)});
    return cases.narrow(tosa::matmul(left, right, {cases.zero_point(), cases.zero_point()}),
                        8e3 * std::sqrt(depth));
  });
}

}  // namespace
}  // namespace paddock::test
