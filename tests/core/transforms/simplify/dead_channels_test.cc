#include "core/transforms/simplify/dead_channels.h"

#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/eval/evaluator.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/simplify/channel_bounds.h"
#include "tests/core/backends/cortex_m/cases.h"
#include "tests/core/transforms/checks.h"

namespace paddock {
namespace {

using ir::Dtype;
using ir::Ints;
using ir::Value;

// Two filters, and one of two taps that reads them.
struct TwoLayers {
  std::string first_weights = "[2,1,1,1] [3,0]";
  std::string first_bias = "[2] [1,40]";
  std::string second_weights = "[1,1,2,2] [1,2,3,4]";
  std::int64_t second_bias = 100;
  std::int64_t zero_point = 0;
  std::int64_t padding = 0;

  std::string text() const {
    return fmt::format(R"(
      input %x: int8[1,1,5,1]
      %w = constant {{value=int8{}}}
      %b = constant {{value=int32{}}}
      %s = tosa.conv2d(%x, %w, %b) {{dilation=[1,1], pad=[0,0,0,0], stride=[1,1]}}
      %r = tosa.rescale(%s) {{dtype=int8, multiplier=[1024], shift=[12]}}
      %v = constant {{value=int8{}}}
      %c = constant {{value=int32[1] [{}]}}
      %y = tosa.conv2d(%r, %v, %c) {{dilation=[1,1], input_zp={}, pad=[0,0,{},0], stride=[1,1]}}
      output "y" = %y)",
                       first_weights, first_bias, second_weights, second_bias, zero_point, padding);
  }

  TwoLayers without_second_filter(std::int64_t bias) const {
    return {"[1,1,1,1] [3]", "[1] [1]", "[1,1,2,1] [1,3]", bias, zero_point, padding};
  }
};

testing::AssertionResult becomes(const TwoLayers& before, const TwoLayers& after) {
  const ir::Graph graph = test::lowered(before.text());
  return test::became(graph, remove_dead_channels(graph), after.text());
}

testing::AssertionResult loses_a_filter(const TwoLayers& layers, std::int64_t bias) {
  return becomes(layers, layers.without_second_filter(bias));
}

TEST(DeadChannels, AZeroFilterJoinsTheNextBias) {
  EXPECT_TRUE(loses_a_filter({}, 100 + 10 * (2 + 4)));
  EXPECT_TRUE(loses_a_filter({.zero_point = -5}, 100 + 15 * (2 + 4)));
}

TEST(DeadChannels, SoDoesOneThatAlwaysSaturates) {
  TwoLayers layers{.first_weights = "[2,1,1,1] [3,1]", .first_bias = "[2] [1,-638]"};
  EXPECT_TRUE(loses_a_filter(layers, 100 - 128 * (2 + 4)));
  layers.first_bias = "[2] [1,-637]";
  EXPECT_TRUE(becomes(layers, layers));
}

TEST(DeadChannels, AFilterThatNobodyReadsGoes) {
  EXPECT_TRUE(loses_a_filter(
      {.first_weights = "[2,1,1,1] [3,7]", .second_weights = "[1,1,2,2] [1,0,3,0]"}, 100));
}

TEST(DeadChannels, AConstantStaysWhereItDiffersFromPadding) {
  EXPECT_TRUE(becomes({.padding = 1}, {.padding = 1}));
  EXPECT_TRUE(loses_a_filter({.zero_point = 10, .padding = 1}, 100));
  EXPECT_TRUE(loses_a_filter({.second_weights = "[1,1,2,2] [1,0,3,4]", .padding = 1}, 140));
}

TEST(DeadChannels, AConstantStaysIfTheBiasHasNoRoom) {
  EXPECT_TRUE(becomes({.second_bias = INT32_MAX - 59}, {.second_bias = INT32_MAX - 59}));
}

// Networks of every operator that channels are followed through, with many zero weights.
class SparseNetwork {
 public:
  explicit SparseNetwork(std::uint32_t seed)
      : cases_(seed, seed % 2 == 0), dtype_(seed % 5 == 0 ? Dtype::Int16 : Dtype::Int8) {
    Value x = layer(cases_.input({1, 4, 4, cases_.between(1, 3)}, dtype_), channels());
    for (std::int64_t steps = cases_.between(1, 6); steps > 0; --steps) {
      x = cases_.one_in(2) ? computed(x) : moved(x);
      if (cases_.one_in(30)) cases_.output(x);
    }
    cases_.output(layer(x, cases_.between(1, 3)));
  }

  ir::Graph& graph() { return cases_.graph(); }

  // Some inputs are at the ends of their range, where bounds are reached.
  std::vector<ir::Tensor> draw_inputs() {
    const ir::Tensor drawn = cases_.draw_inputs().front();
    if (cases_.one_in(2)) return {drawn};
    Ints values = drawn.ints();
    for (std::int64_t& value : values) value = value < 0 ? ir::lowest(dtype_) : ir::highest(dtype_);
    return {ir::Tensor::from_ints(dtype_, drawn.shape(), values)};
  }

 private:
  std::int64_t channels() { return cases_.between(1, 6); }
  std::int64_t range() const { return -ir::lowest(dtype_); }

  // Whole slices of the first and last axes, and of a depthwise filter's channels, are zero.
  Value weights(const ir::Shape& shape, std::int64_t zero_point) {
    Ints values = cases_.tensor(Dtype::Int8, shape).ints();
    const Ints strides = ir::contiguous_strides(shape);
    for (const std::size_t axis : {0, 2, 3}) {
      for (std::int64_t index = 0; index < shape[axis]; ++index) {
        if (shape[axis] == 1 || !cases_.one_in(4)) continue;
        for (std::int64_t at = 0; at < std::ssize(values); ++at) {
          if (at / strides[axis] % shape[axis] == index) values[at] = zero_point;
        }
      }
    }
    return graph().constant(ir::Tensor::from_ints(Dtype::Int8, shape, values));
  }

  Value biases(std::int64_t count) {
    Ints values(cases_.one_in(8) ? 1 : count);
    for (std::int64_t& value : values) {
      const std::int64_t most = cases_.one_of({1, 100, 100, 100, 2000}) * range();
      value =
          cases_.one_in(40) ? cases_.one_of({INT32_MIN, INT32_MAX}) : cases_.between(-most, most);
    }
    const Dtype wide = dtype_ == Dtype::Int8 ? Dtype::Int32 : Dtype::Int48;
    return graph().constant(ir::Tensor::from_ints(wide, {std::ssize(values)}, values));
  }

  Value narrowed(Value x, std::int64_t gain) {
    return cases_.narrow(x, static_cast<double>(gain * range()), !cases_.one_in(4), dtype_);
  }

  tosa::Conv geometry(std::int64_t kernel) {
    const std::int64_t dilation = cases_.between(1, 2);
    const std::int64_t reach = (kernel - 1) * dilation;
    const std::int64_t top = cases_.between(0, reach);
    const std::int64_t left = cases_.between(0, reach);
    return {.pad = {top, reach - top, left, reach - left},
            .dilation = {dilation, dilation},
            .input_zp = cases_.zero_point(dtype_),
            .weight_zp = cases_.one_in(8) ? cases_.zero_point() : 0};
  }

  // It keeps the image's size.
  Value layer(Value x, std::int64_t filters) {
    const std::int64_t kernel = cases_.one_of({1, 1, 2, 3});
    const tosa::Conv conv = geometry(kernel);
    const Value w = weights({filters, kernel, kernel, x.dim(3)}, conv.weight_zp);
    return narrowed(tosa::conv2d(x, w, biases(filters), conv), 128);
  }

  Value depthwise(Value x) {
    const std::int64_t kernel = cases_.between(1, 3);
    const std::int64_t multiplier = cases_.one_of({1, 1, 2});
    const tosa::Conv conv = geometry(kernel);
    const Value w = weights({kernel, kernel, x.dim(3), multiplier}, conv.weight_zp);
    return narrowed(tosa::depthwise_conv2d(x, w, biases(x.dim(3) * multiplier), conv), 128);
  }

  Value combined(Value x) {
    const std::int64_t depth = cases_.one_in(5) ? 1 : x.dim(3);
    const Value other = cases_.one_in(3) ? cases_.constant({1, 1, x.dim(2), depth}, Dtype::Int32)
                                         : cases_.subtract_zero_point(layer(x, depth));
    const Value wide = cases_.subtract_zero_point(x);
    switch (cases_.between(0, 3)) {
      case 0: return narrowed(tosa::add(wide, other), 2);
      case 1: return narrowed(tosa::sub(other, wide), 2);
      case 2: return narrowed(tosa::maximum(wide, other), 1);
      default: return narrowed(tosa::mul(wide, other, cases_.one_of({0, 0, 2})), range());
    }
  }

  Value computed(Value x) {
    tosa::Pool pool{.kernel = {2, 2}, .pad = {0, 1, 1, 0}};
    switch (cases_.between(0, 9)) {
      case 0: return layer(x, channels());
      case 1:
      case 2: return depthwise(x);
      case 3:
      case 4: return combined(x);
      case 5: return tosa::max_pool2d(x, pool);
      case 6:
        pool.input_zp = cases_.zero_point(dtype_);
        pool.output_zp = cases_.zero_point(dtype_);
        return tosa::avg_pool2d(x, pool);
      case 7: return narrowed(tosa::reduce_sum(cases_.subtract_zero_point(x), 1), x.dim(1));
      case 8:
        return narrowed(tosa::transpose_conv2d(x, weights({3, 2, 1, x.dim(3)}, 0), biases(3),
                                               {.stride = {2, 1}}),
                        128);
      default:
        return dtype_ == Dtype::Int8 ? tosa::table(x, cases_.tensor(dtype_, {256}))
                                     : tosa::negate(x);
    }
  }

  Value moved(Value x) {
    const std::int64_t depth = x.dim(3);
    const std::int64_t first = cases_.between(0, depth - 1);
    const auto little = [&] { return cases_.one_of({0, 0, 1, 2}); };
    switch (cases_.between(0, 7)) {
      case 0: return tosa::reshape(x, {1, x.dim(1), 1, x.dim(2) * depth});
      case 1: return depth % 2 == 0 ? tosa::reshape(x, {1, x.dim(1), x.dim(2) * 2, depth / 2}) : x;
      case 2: return tosa::transpose(x, cases_.one_in(3) ? Ints{0, 3, 2, 1} : Ints{0, 2, 1, 3});
      case 3:
        return tosa::slice(x, {0, 0, 0, first},
                           {1, x.dim(1), x.dim(2), cases_.between(1, depth - first)});
      case 4:
        return tosa::pad(x, {0, 0, little(), 0, 0, little(), little(), little()},
                         static_cast<double>(cases_.zero_point()));
      case 5: return tosa::concat({layer(x, channels()), x}, 3);
      case 6: return tosa::concat({x, layer(x, depth)}, 1);
      default: {
        const Value y = tosa::resize(x, {.scale = {2, 1, 2, 1}, .bilinear = cases_.one_in(2)});
        return y.dtype() == dtype_ ? y : narrowed(y, 4);
      }
    }
  }

  test::Cases cases_;
  Dtype dtype_;
};

std::int64_t macs_of(const ir::Graph& graph) {
  std::int64_t macs = 0;
  for (const Value node : graph.nodes()) macs += tosa::count_macs(node);
  return macs;
}

// --gtest_shuffle --gtest_repeat=N tries other networks.
TEST(DeadChannels, SparseNetworksKeepTheirBoundsAndOutputs) {
  constexpr int kNetworks = 400;
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  int smaller = 0;
  for (int seed = first * kNetworks; seed < (first + 1) * kNetworks; ++seed) {
    SCOPED_TRACE(seed);
    SparseNetwork network(seed);
    const ir::Graph& before = network.graph();
    const ir::Graph after = remove_dead_channels(before);
    smaller += macs_of(after) < macs_of(before) ? 1 : 0;

    const channels::Bounds bounds(before);
    const auto check_bounds = [&](Value node, std::span<const ir::Tensor>,
                                  const ir::Tensor& value) {
      const channels::Intervals intervals = bounds.of(node);
      for (std::int64_t at = 0; at < value.elements(); ++at) {
        const auto [min, max] = intervals[at % intervals.size()];
        ASSERT_TRUE(min <= value.int_at(at) && value.int_at(at) <= max) << node.op().name;
      }
    };
    for (int call = 0; call < 3; ++call) {
      const std::vector<ir::Tensor> inputs = network.draw_inputs();
      ASSERT_TRUE(eval::Evaluator(before).run(inputs, check_bounds) ==
                  eval::Evaluator(after).run(inputs));
    }
  }
  EXPECT_GT(smaller, kNetworks / 2);
}

}  // namespace
}  // namespace paddock
