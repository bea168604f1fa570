// Layers whose weights stay packed: int4 under integers, and int4 or int8 under floats.
#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "core/ir/custom/dynamic.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;

Value int4_weights(Cases& cases, const ir::Shape& shape) {
  ir::Ints codes(ir::element_count(shape));
  for (std::int64_t& code : codes) code = cases.between(-8, 7);
  return cases.graph().constant(ir::Tensor::from_ints(Dtype::Int8, shape, codes));
}

// With a scale and a zero point for each `block`, as torchao dequantizes them.
Value scaled_weights(Cases& cases, const ir::Shape& shape, std::int64_t block, std::int64_t most) {
  std::vector<double> weights;
  while (std::ssize(weights) < ir::element_count(shape)) {
    const float scale = static_cast<float>(cases.between(1, 1 << 24)) * 0x1p-28F;
    const std::int64_t zero_point = cases.one_in(2) ? 0 : cases.between(-most - 1, most);
    for (std::int64_t i = 0; i < block; ++i)
      weights.push_back(static_cast<float>(cases.between(-most - 1, most) - zero_point) * scale);
  }
  return cases.graph().constant(ir::Tensor::from_reals(Dtype::Float32, shape, weights));
}

Value float_layer(Cases& cases) {
  const std::int64_t channels = cases.one_of({8, 11, 16, 32});
  const auto [input, kernel, conv] = Geometry(cases, channels, true, Dtype::Float32);
  const std::int64_t depth = kernel[0] * kernel[1] * channels;
  const std::int64_t filters = 256 / depth + cases.between(1, 9);
  const std::int64_t block = cases.one_of({depth, channels, channels % 8 == 0 ? 8 : depth});
  const Value x = cases.viewed_input(input, Dtype::Float32);
  const Value weights = scaled_weights(cases, {filters, kernel[0], kernel[1], channels}, block,
                                       cases.one_of({7, 127}));
  const Value bias = cases.constant({cases.one_in(5) ? 1 : filters}, Dtype::Float32);
  if (!cases.one_in(5)) return tosa::conv2d(x, weights, bias, conv);
  return tosa::transpose_conv2d(x, weights, bias, {.stride = {cases.between(1, 2), 1}});
}

Value fake_quantized(Cases& cases, const ir::Shape& rows) {
  const auto min = static_cast<std::int32_t>(cases.one_of({-128, -128, -127, 0}));
  runtime::DynamicScheme scheme{.mapping = static_cast<runtime::RangeMapping>(cases.between(0, 4)),
                                .min = min,
                                .max = min == 0 ? 255 : 127,
                                .epsilon = cases.one_in(4) ? 0.5F : 1e-7F,
                                .rounds_last = cases.one_in(2) ? 1 : 0};
  if (is_symmetric(scheme.mapping) && min == 0) scheme.zero_point = 128;
  const Value x = cases.input(rows, Dtype::Float32);
  return custom::fake_quantize(cases.one_in(4) ? tosa::clamp(x, 0, cases.one_in(4) ? 0 : 1e9) : x,
                               scheme);
}

TEST(PackedWeights, UnderDynamicQuantization) {
  check_cases(50, {Kernel::DynamicLinear, Kernel::DynamicLinearInt4}, [](Cases& cases) {
    const std::int64_t depth = cases.one_of({8, 11, 16, 40, 64, 96});
    const std::int64_t filters = 256 / depth + cases.between(1, 9);
    const std::int64_t block = cases.one_of({depth, depth % 32 == 0 ? 32 : depth, 8});
    const std::int64_t patches = cases.between(1, 7);
    const Value rows = fake_quantized(
        cases, cases.one_in(3) ? ir::Shape{1, patches * depth} : ir::Shape{patches, depth});
    const Value weights = scaled_weights(
        cases, {filters, 1, 1, depth}, depth % block == 0 ? block : depth, cases.one_of({7, 127}));
    const Value bias = cases.constant({cases.one_in(5) ? 1 : filters}, Dtype::Float32);
    const Value sums = tosa::conv2d(tosa::reshape(rows, {1, patches, 1, depth}), weights, bias, {});
    return cases.one_in(2) ? sums : tosa::clamp(sums, -9, 30);
  });
}

TEST(DynamicQuantization, RoundsRowsAsTheHostDoes) {
  check_cases(30, {Kernel::FakeQuantize}, [](Cases& cases) {
    return fake_quantized(cases, {cases.between(1, 4), cases.between(1, 70)});
  });
}

TEST(PackedWeights, Int4) {
  check_both_roundings(
      60, {Kernel::ConvInt4, Kernel::ConvInt4General, Kernel::ConvInt4Int16}, [](Cases& cases) {
        const bool is_wide = cases.one_in(4);
        const Dtype dtype = is_wide ? Dtype::Int16 : Dtype::Int8;
        const auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), true, dtype);
        const std::int64_t depth = kernel[0] * kernel[1] * input[3];
        const std::int64_t filters = 64 / depth * 4 + cases.one_of({1, 3, 4, 4, 6, 8, 12});
        const Value x = cases.viewed_input(input, dtype);
        const Value weights = int4_weights(cases, {filters + 4, kernel[0], kernel[1], input[3]});
        const Value bias = cases.constant({filters + 4}, is_wide ? Dtype::Int48 : Dtype::Int32);
        const Value sums =
            cases.one_in(6) ? tosa::transpose_conv2d(x, weights, bias,
                                                     {.stride = {2, 1}, .input_zp = conv.input_zp})
                            : tosa::conv2d(x, weights, bias, conv);
        const double magnitude = (is_wide ? 1e5 : 500) * std::sqrt(depth);
        if (cases.one_in(5)) return cases.narrow(sums, magnitude, true, Dtype::Int16);
        const Value result = cases.narrow(sums, magnitude, !cases.one_in(4));
        return cases.one_in(3) ? cases.add(cases.input(result.shape()), result) : result;
      });
}

TEST(PackedWeights, UnderFloats) {
  check_cases(50, {Kernel::ConvInt4Float, Kernel::ConvInt8Float}, [](Cases& cases) {
    const Value sums = float_layer(cases);
    return cases.one_in(2) ? sums : tosa::clamp(sums, -9, 30);
  });
}

// The floats are outputs too, and what is rounded later gets no tolerance.
TEST(PackedWeights, UnderFloatsThatMustBeExact) {
  Cases cases(1);
  for (int i = 0; i < 10; ++i) {
    const Value sums = float_layer(cases);
    cases.output(sums);
    cases.output(tosa::cast(sums, Dtype::Int32));
  }
  const Program program = build_for_m55(cases.graph());
  EXPECT_EQ(std::ranges::count(program.layers, "helium_conv_exact_float", &Layer::kernel), 10);
  expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});
}

TEST(PackedWeights, OfAnEmbedding) {
  check_cases(10, {Kernel::GatherPacked}, [](Cases& cases) {
    const std::int64_t rows = cases.between(17, 30);
    const Value table =
        scaled_weights(cases, {1, rows, 16}, cases.one_of({8, 16}), cases.one_of({7, 127}));
    const Value indices = tosa::clamp(cases.input({1, 40}), 0, static_cast<double>(rows - 1));
    return tosa::gather(table, tosa::cast(indices, Dtype::Int32));
  });
}

TEST(PackedWeights, TakeLittleMoreFlashThanTheirBits) {
  constexpr std::int64_t kSide = 256;
  const ir::Shape shape{kSide, 1, 1, kSide};
  const auto bits_per_weight = [&](Dtype dtype, const std::function<Value(Cases&)>& weights) {
    Cases cases(1);
    const bool is_float = dtype == Dtype::Float32;
    const Value sums = tosa::conv2d(cases.input({1, 1, 1, kSide}, dtype), weights(cases),
                                    cases.constant({kSide}, is_float ? dtype : Dtype::Int32), {});
    cases.output(is_float ? sums : cases.narrow(sums, 8000, true));
    return 8.0 * static_cast<double>(build_for_m55(cases.graph()).payload.size()) / (kSide * kSide);
  };
  const auto scaled = [&](std::int64_t block, std::int64_t most) {
    return bits_per_weight(Dtype::Float32,
                           [&](Cases& cases) { return scaled_weights(cases, shape, block, most); });
  };
  EXPECT_LT(bits_per_weight(Dtype::Int8, [&](Cases& cases) { return int4_weights(cases, shape); }),
            4.5);
  EXPECT_LT(scaled(kSide, 7), 4.4);
  EXPECT_LT(scaled(32, 7), 5.5);
  EXPECT_LT(scaled(kSide, 127), 8.4);
}

}  // namespace
}  // namespace paddock::test
