// How precisions are chosen, and what the report says when they do not suffice.
#include <cmath>

#include "core/transforms/quantize/cost.h"
#include "tests/core/transforms/quantize/float_graph.h"

namespace paddock::quantize {
namespace {

using Names = std::vector<std::string>;

// Large enough that precision has a cost. The rows of "weak" share a large term, which "third"
// takes out again, so no scale for a channel helps.
class WeakLayer : public FloatGraph {
 protected:
  static constexpr std::int64_t kWidth = 64;

  Value network(double size = 300) {
    const Value first = relu(dense(input({64, kWidth}), kWidth, "first"));
    std::vector<double> common(kWidth * kWidth);
    std::vector<double> differences(kWidth * kWidth);
    for (std::int64_t row = 0; row < kWidth; ++row) {
      common[row * kWidth] = size;
      common[row * kWidth + 1 + row % (kWidth - 1)] = size / 127;
      differences[row * kWidth + row] = 1;
      differences[row * kWidth + (row + 1) % kWidth] = -1;
    }
    const Value weak = layer(first, common, "weak");
    return dense(relu(dense(relu(layer(weak, differences, "third")), kWidth, "fourth")), 8, "last");
  }

 private:
  Value layer(Value x, const std::vector<double>& weights, const std::string& module) {
    const ir::OriginScope scope(graph, ir::Origin{"linear_" + module, module});
    return linear(x, numbers({kWidth, kWidth}, weights));
  }
};

TEST_F(WeakLayer, ByDefaultItIsWidenedAndNotAllElse) {
  EXPECT_GT(sqnr_db(network()), 25);
  EXPECT_EQ(std::ranges::count(widened_modules(), "weak"), 1);
  EXPECT_EQ(std::ranges::count(widened_modules(), "fourth"), 0);
}

TEST_F(WeakLayer, ItIsBlamedForItsOwnRoundingAndTheRemedyWasTried) {
  EXPECT_LT(sqnr_db(network(), kInt8), 15);
  EXPECT_EQ(blamed_module(), "weak");
  EXPECT_TRUE(result.accuracy.cause.contains("differences")) << result.accuracy.cause;
  EXPECT_TRUE(result.accuracy.remedy.contains("Paddock tried that, and it passes"))
      << result.accuracy.remedy;
}

TEST_F(WeakLayer, AnAccuracyToReachBuysNoMoreThanItNeeds) {
  const Value y = network();
  EXPECT_GE(sqnr_db(y, {.min_sqnr_db = 20, .stop_at_min_sqnr = true}), 20);
  EXPECT_EQ(widened_modules(), Names{"weak"});
  EXPECT_GE(sqnr_db(y, {.min_sqnr_db = -10, .stop_at_min_sqnr = true}), -10);
  EXPECT_TRUE(widened_modules().empty());
}

TEST_F(WeakLayer, ATargetWithoutInt16LayersGetsNone) {
  limits = {};
  sqnr_db(network());
  EXPECT_FALSE(result.summary.needs_int16_layers);
  ASSERT_TRUE(result.summary.float_gain);
  EXPECT_GT(result.summary.float_gain->sqnr_db_with,
            result.summary.float_gain->sqnr_db_without + 10);
}

class BesideLayers : public FloatGraph {};

// An int8 range needs a code for zero, so one of its ends lies a little beyond the values.
TEST_F(BesideLayers, AValueThatRoundsOutOfADomainTakesTheResultAtItsEdge) {
  const Value x = input({41}, [](std::int64_t i, bool) { return static_cast<double>(i) / 20 - 1; });
  EXPECT_GT(sqnr_db(atan(x * rsqrt((1 - x) * (1 + x))), kInt8), 30);
}

TEST_F(BesideLayers, AQuotientStaysInFloatThoughNoSampleCameNearItsPole) {
  limits.has_float = true;
  const Value x = input({4}, [&](std::int64_t i, bool unseen) {
    return unseen && i == 0 ? 0.003 : 2 + std::abs(normal());
  });
  graph.add_output("scores", dense(relu(dense(input({16, 64}), 64, "first")), 64, "second"));
  EXPECT_GT(sqnr_db(reciprocal(x)), 30);
  EXPECT_EQ(std::ranges::count(float_modules(), "first"), 0);
}

TEST_F(BesideLayers, APathThatIsSafeStaysInIntegers) {
  limits.has_float = true;
  graph.add_output("squashed", tanh(input({64})));
  EXPECT_GT(sqnr_db(reciprocal(input({64}))), 30);
  EXPECT_TRUE(operators().contains("RECIPROCAL"));
  EXPECT_FALSE(operators().contains("TANH"));
}

TEST_F(BesideLayers, ALoneValueHasRoomBeyondTheSamples) {
  limits.has_float = true;
  const Value x =
      input({50}, [&](std::int64_t, bool unseen) { return normal() * (unseen ? 2 : 1); });
  EXPECT_GT(sqnr_db(reduce(kAmax, x, {0})), 40);
}

class ThreeLayers : public FloatGraph {
 protected:
  const Value y =
      dense(relu(dense(relu(dense(input({8, 32}), 32, "body.0")), 32, "body.1")), 8, "head");
};

TEST_F(ThreeLayers, APatternWidensWhatItsModulesReadAndWrite) {
  const double narrow_db = sqnr_db(y, kInt8);
  EXPECT_GT(sqnr_db(y, {.precision = Precision::Int8, .modules = {{"*.1"}}}), narrow_db);
  EXPECT_EQ(widened_modules(), (Names{"body.0", "body.1"}));
  EXPECT_GT(sqnr_db(y, kInt16), narrow_db + 2);
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"bdy", "body.0, body.1, head"},
                               [&] { sqnr_db(y, {.modules = {{"bdy"}}}); }));
}

TEST_F(ThreeLayers, AModuleMayComputeInFloat) {
  limits.has_float = true;
  EXPECT_GT(sqnr_db(y, {.precision = Precision::Int8, .modules = {{"body.1", Precision::Float}}}),
            30);
  EXPECT_EQ(float_modules(), Names{"body.1"});
}

TEST_F(ThreeLayers, InputsAndOutputsMayBeInt16) {
  limits.io = Dtype::Int16;
  EXPECT_GT(sqnr_db(y), 33);
  EXPECT_EQ(result.accuracy.layers.front().dtype, Dtype::Int16);
  EXPECT_EQ(program.outputs()[0].value.operand(0).dtype(), Dtype::Int16);
}

TEST_F(ThreeLayers, AQuarterOfManySamplesIsHeldOut) {
  sample_count = 64;
  sqnr_db(y);
  EXPECT_EQ(result.summary.samples, 64);
  EXPECT_GE(result.summary.held_out, 14);
  EXPECT_LE(result.summary.held_out, 16);
}

TEST(Price, AFractionOfADecibelIsNotWorthAQuarterMoreCycles) {
  const auto noise = [](double db) { return std::pow(10, -db / 10); };
  const Cost cheap{.cycles = 1e7, .ram_bytes = 1e5, .weight_bytes = 1e5};
  Cost costly = cheap;
  costly.cycles *= 1.25;
  ASSERT_LT(penalty(costly, noise(24.8), Outputs::Values),
            penalty(cheap, noise(24), Outputs::Values));
  EXPECT_FALSE(repays(cheap, noise(24), costly, noise(24.8)));
  EXPECT_TRUE(repays(cheap, noise(24), costly, noise(26)));
  EXPECT_TRUE(repays(cheap, noise(24), cheap, noise(24)));
}

// Floats that are quantized again run on the reference kernels.
TEST_F(ThreeLayers, ALastLayerInFloatCostsMoreBeforeAnIntegerOutput) {
  graph.add_output("y", y);
  const Operations operations(graph);
  const Activations activations(operations);
  Precisions precisions(activations.size(), Precision::Int8);
  precisions.back() = Precision::Float;
  EXPECT_GT(CostModel(activations, {.io = Dtype::Int8})(precisions).cycles,
            2 * CostModel(activations, {})(precisions).cycles);
}

TEST_F(FloatGraph, InputsBeyondTheSamplesAreBlamedOnTheCalibration) {
  const auto louder = [this](std::int64_t, bool unseen) { return normal() * (unseen ? 30 : 1); };
  EXPECT_LT(sqnr_db(dense(input({8, 32}, louder), 8), kInt8), 8);
  EXPECT_GT(result.accuracy.layers.at(0).clipped, 0.5);
  EXPECT_EQ(result.accuracy.worst_layer, 0);
  EXPECT_TRUE(result.accuracy.cause.contains("clipped")) << result.accuracy.cause;
  EXPECT_TRUE(result.accuracy.remedy.starts_with("Calibrate on data like the inputs"));
}

}  // namespace
}  // namespace paddock::quantize
