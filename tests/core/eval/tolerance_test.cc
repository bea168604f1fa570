#include "core/eval/tolerance.h"

#include <cmath>

#include "core/eval/decisive.h"
#include "core/eval/evaluator.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/inference.h"
#include "core/ir/tosa/ops.h"
#include "tests/core/ir/tosa/helpers.h"
#include "tests/support/expectations.h"

namespace paddock {
namespace {

using ir::Dtype;
using ir::Value;
using Reals = std::vector<double>;

Calls one_tensor(Dtype dtype, const Reals& values) {
  return {{ir::Tensor::from_reals(dtype, {std::ssize(values)}, values)}};
}

TEST(FirstDifference, IntegersMustBeEqual) {
  const Calls host = one_tensor(Dtype::Int32, {1'000'000, 5});
  EXPECT_EQ(first_difference(host, host), std::nullopt);
  EXPECT_EQ(first_difference(host, one_tensor(Dtype::Int32, {1'000'000, 6})),
            "element 1 of output_0 in call 0 is 6 on the target and 5 on the host");
}

TEST(FirstDifference, EachFloatHasItsOwnToleranceAndMayNotTurnIntoNan) {
  const Calls host = one_tensor(Dtype::Float32, {1000, 1, NAN, INFINITY});
  const auto differs = [&](const Reals& target) {
    return first_difference(host, one_tensor(Dtype::Float32, target),
                            one_tensor(Dtype::Float32, {0.1, 1e-4, 0, 0}))
        .has_value();
  };
  EXPECT_FALSE(differs({1000.05, 1.00005, NAN, INFINITY}));
  EXPECT_TRUE(differs({1000, 1.05, NAN, INFINITY}));
  EXPECT_TRUE(differs({NAN, 1, NAN, INFINITY}));
  EXPECT_TRUE(differs({1000, 1, 0, INFINITY}));
}

// The host runs one formula, and the target is played by another.
class Tolerance : public testing::Test {
 protected:
  using Formula = std::function<Value(Value)>;

  static ir::Graph graph_of(const Formula& formula, const Reals& values) {
    ir::Graph graph;
    graph.add_output("y", formula(graph.add_input("x", {Dtype::Float32, {std::ssize(values)}})));
    return graph;
  }

  // Also fails the test if the two agree in every bit, as it would then show nothing.
  static bool accepts(const Formula& host, const Formula& target, const Reals& values) {
    const Calls inputs = one_tensor(Dtype::Float32, values);
    const ir::Graph graph = graph_of(host, values);
    const Calls expected{eval::Evaluator(graph).run(inputs[0])};
    const Calls actual{eval::Evaluator(graph_of(target, values)).run(inputs[0])};
    EXPECT_NE(expected, actual);
    return !first_difference(expected, actual, tolerances_for(graph, Runtime::Paddock, inputs));
  }

  static Value sum(Value x) { return tosa::reduce_sum(x, 0); }
  static Value sum_in_lanes(Value x) {
    return tosa::reshape(sum(tosa::reduce_sum(tosa::reshape(x, {4, x.dim(0) / 4}), 1)), {1});
  }

  // A faulty one may divide its variance by another count.
  static Formula layer_norm(const Formula& total, double missed = 0) {
    return [=](Value x) {
      const auto share = [&](Value all, double count) {
        return tosa::mul(total(all), tosa::scalar_like(x, 1 / count));
      };
      const auto count = static_cast<double>(x.dim(0));
      const Value centred = tosa::sub(x, share(x, count));
      const Value variance = share(tosa::mul(centred, centred), count - missed);
      return tosa::mul(centred, tosa::rsqrt(tosa::add(variance, tosa::scalar_like(x, 1e-5))));
    };
  }

  static Reals around(double mean, double spread) {
    Reals values(96);
    for (int i = 0; double& value : values) value = mean + spread * std::sin(1.7 * i++);
    return values;
  }
};

TEST_F(Tolerance, ANormMayMagnifyTheOrderOfItsSums) {
  EXPECT_TRUE(accepts(layer_norm(sum), layer_norm(sum_in_lanes), around(3.3, 0)));
  EXPECT_TRUE(accepts(layer_norm(sum), layer_norm(sum_in_lanes), around(1013.1, 0.2)));
}

TEST_F(Tolerance, ButNotMiscountByAHundredth) {
  EXPECT_FALSE(accepts(layer_norm(sum), layer_norm(sum, 0.01), around(0, 1)));
  EXPECT_FALSE(accepts(layer_norm(sum), layer_norm(sum, 1), around(10, 1)));
}

TEST_F(Tolerance, OnlyANearTieMayFallTheOtherWay) {
  // The first element competes with the sum of all, give or take an error.
  const auto winner = [](double error) -> Formula {
    return [=](Value x) {
      const Value total = tosa::add(sum(x), tosa::scalar_like(x, error));
      return tosa::argmax(tosa::concat({tosa::slice(x, {0}, {1}), total}, 0), 0);
    };
  };
  EXPECT_TRUE(accepts(winner(0), winner(1e-6), {5, 3, -3, 0}));
  EXPECT_FALSE(accepts(winner(0), winner(1e-2), {5, 3, -3, -1e-3}));
}

TEST_F(Tolerance, SoMayAComparisonOfAFunctionThatTheTargetsLibraryComputes) {
  const auto exceeds = [](double limit) -> Formula {
    return [=](Value x) { return tosa::greater(tosa::exp(x), tosa::scalar_like(x, limit)); };
  };
  EXPECT_TRUE(accepts(exceeds(1), exceeds(1 - 0x1p-24), {0}));
  EXPECT_FALSE(accepts(exceeds(1), exceeds(1 - 2e-5), {-1e-5}));
}

TEST_F(Tolerance, ThereIsNoneForSumsThatTheTargetTakesAsTheHostDoes) {
  const Formula quantized = [](Value x) {
    return boundary::quantize(sum(x), {1, 0, -128, 127, Dtype::Int8});
  };
  const Reals values{1, 0.5};
  EXPECT_EQ(tolerances_for(graph_of(quantized, values), Runtime::Paddock,
                           one_tensor(Dtype::Float32, values)),
            Calls{});
}

TEST(DecisiveValues, AComparisonStopsAtALargeLayerAndARoundingDoesNot) {
  const auto is_exact = [](std::int64_t width, bool compares) {
    ir::Graph graph;
    const Value x = graph.add_input("x", {Dtype::Float32, {1, width, width}});
    const Value layer = tosa::matmul(x, x);
    const Value scores = tosa::exp(layer);
    graph.add_output("y", compares ? tosa::greater(scores, x) : tosa::floor(scores));
    const std::vector<bool> decisive = eval::decisive_values(graph);
    EXPECT_TRUE(decisive[scores.id()]);
    return static_cast<bool>(decisive[layer.id()]);
  };
  EXPECT_TRUE(is_exact(4, true));
  EXPECT_FALSE(is_exact(16, true));
  EXPECT_TRUE(is_exact(16, false));
}

}  // namespace
}  // namespace paddock
