#include <algorithm>
#include <cmath>

#include "core/transforms/quantize/weights.h"
#include "tests/core/transforms/quantize/float_graph.h"

namespace paddock::quantize {
namespace {

using Int4 = FloatGraph;
using Names = std::vector<std::string>;

// As a back end that packs what it can would store the weights.
std::int64_t packed_bytes(const ir::Graph& graph) {
  std::int64_t bytes = 0;
  for (const Value node : graph.nodes()) {
    if (node.constant() == nullptr || node.dtype() != Dtype::Int8) continue;
    const auto [least, most] = std::ranges::minmax(node.constant()->ints());
    bytes += node.type().elements() / (least >= -8 && most <= 7 ? 2 : 1);
  }
  return bytes;
}

Names int4_modules(const Result& result) {
  Names names;
  for (const ir::Origin& origin : result.summary.int4_layers) names.push_back(origin.module);
  return names;
}

TEST_F(Int4, RoundingBeatsTheNearestIntegers) {
  constexpr std::int64_t kRows = 512;
  constexpr std::int64_t kDepth = 64;
  // Neighbouring inputs are correlated, as a real layer's are.
  std::vector<double> inputs{0};
  while (std::ssize(inputs) < kRows * kDepth) inputs.push_back(0.9 * inputs.back() + normal());
  const Value weights = parameter({16, kDepth}, 1);
  const Value layer = linear(input({kRows, kDepth}), weights);
  PatchMoments moments(layer, 1);
  moments.add(layer, ir::Tensor::from_reals(Dtype::Float32, {kRows, kDepth}, inputs));

  const std::vector<double> exact = weights.constant()->reals();
  const auto squared_error = [&](const std::vector<double>& rounded) {
    double total = 0;
    for (std::int64_t output = 0; output < kRows * 16; ++output) {
      double error = 0;
      for (std::int64_t i = 0, first = output % 16 * kDepth; i < kDepth; ++i)
        error += (rounded[first + i] - exact[first + i]) * inputs[output / 16 * kDepth + i];
      total += error * error;
    }
    return total;
  };
  std::vector<double> nearest = exact;
  for (auto row = nearest.begin(); row != nearest.end(); row += kDepth) {
    const auto [least, most] = std::ranges::minmax(std::span(row, kDepth));
    const double scale = std::max(least / -8, most / 7);
    for (double& weight : std::span(row, kDepth)) weight = std::round(weight / scale) * scale;
  }
  EXPECT_LT(squared_error(round_to_int4(*weights.constant(), moments).reals().reals()),
            squared_error(nearest) / 3);
}

TEST_F(Int4, LeavesSmallLayersUnlessTheyAreNamed) {
  const Value y = dense(dense(dense(input({4, 8}), 64, "small"), 64, "large"), 8, "last");
  const double reached = sqnr_db(y, {.weights = WeightType::Int4, .module_weights = {{"last"}}});
  EXPECT_EQ(int4_modules(result), (Names{"large", "last"}));
  EXPECT_EQ(packed_bytes(result.graph), 8 * 64 + (64 * 64 + 64 * 8) / 2);
  EXPECT_GT(reached, 15);
  EXPECT_GT(result.summary.sqnr_db_with_int8_weights.value(), reached + 6);
}

TEST_F(Int4, AFlashLimitIsMetWhereThatLosesLeast) {
  const Value x = input({4, 64});
  const Value y =
      dense(x, 64, "loud") + dense(x, 64, "quiet") * 0.01 + dense(x, 64, "middle") * 0.3;
  limits.flash_excess = [](const ir::Graph& made) { return packed_bytes(made) - 11'000; };
  EXPECT_GT(sqnr_db(y, {.weights = WeightType::Auto}), 30);
  EXPECT_EQ(int4_modules(result), Names{"quiet"});
}

TEST_F(Int4, NoneIsChosenWhereThereIsRoom) {
  limits.flash_excess = [](const ir::Graph&) { return 0; };
  sqnr_db(dense(input({4, 64}), 64), {.weights = WeightType::Auto});
  EXPECT_EQ(packed_bytes(result.graph), 64 * 64);
}

}  // namespace
}  // namespace paddock::quantize
