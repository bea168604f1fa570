#include <gtest/gtest.h>

#include "core/ir/control/build.h"
#include "tests/core/transforms/quantize/float_graph.h"

namespace paddock::quantize {
namespace {

class QuantizedControlFlow : public FloatGraph {
 protected:
  // Every hidden state of an LSTM.
  Value lstm(std::int64_t steps, std::int64_t most_unrolled) {
    constexpr std::int64_t kWidth = 16;
    const Value from_inputs = dense(input({steps, 1, 8}), 4 * kWidth);
    const Value weights = parameter({4 * kWidth, kWidth}, 0.25);
    const auto step = [&](const Values& memory, const Values& items) {
      const Value gates = items[0] + linear(memory[0], weights);
      const auto gate = [&](std::int64_t i) { return narrow(gates, 1, i * kWidth, kWidth); };
      const Value cell = sigmoid(gate(1)) * memory[1] + sigmoid(gate(0)) * tanh(gate(2));
      const Value hidden = sigmoid(gate(3)) * tanh(cell);
      return control::Iteration{{hidden, cell}, {hidden}};
    };
    const Value zeros = full(graph, Dtype::Float32, {1, kWidth}, 0);
    return control::scan({.steps = steps, .most_unrolled = most_unrolled}, {zeros, zeros},
                         {from_inputs}, step)[2];
  }

  Value first_is_positive(Value x) { return gt(narrow(view(x, {-1}), 0, 0, 1), 0); }
};

TEST_F(QuantizedControlFlow, ARecurrentLoopRunsInIntegers) {
  EXPECT_GT(sqnr_db(lstm(100, 0)), 30);
  EXPECT_TRUE(control::has_control_flow(program));
  EXPECT_GT(result.accuracy.layers.front().sqnr_db, 30);
}

TEST_F(QuantizedControlFlow, ACarriedValueHasRoomForItsLastIteration) {
  const auto twice = [](Value, const Values& carried) {
    return control::Iteration{{carried[0] * 2 + tanh(carried[0])}};
  };
  const Value x = input({1, 64});
  EXPECT_GT(sqnr_db(control::loop(scalar(graph, Dtype::Int32, 3), {}, {x}, twice)[0]), 28);
}

TEST_F(QuantizedControlFlow, EachSideIsCalibratedOnTheSamplesThatTakeIt) {
  sample_count = 32;
  input_count = 16;
  const Value choice = input({1}, [this](std::int64_t, bool) { return normal() > 0 ? 1 : -1; });
  const Value x = input({1, 64});
  const Value y =
      control::branch(first_is_positive(choice), {relu(dense(x, 32))}, {dense(tanh(x), 32)})[0];
  EXPECT_GT(sqnr_db(dense(y, 16)), 28);
}

TEST_F(QuantizedControlFlow, SamplesAreSentAlongASideThatNoneTakes) {
  sample_count = 32;
  const Value choice = input({1}, [](std::int64_t, bool unseen) { return unseen ? -1 : 1; });
  const Value x = input({1, 64});
  const Value y =
      control::branch(first_is_positive(choice), {tanh(x)}, {dense(relu(dense(x, 32)), 64) * 9})[0];
  EXPECT_GT(sqnr_db(dense(y, 16)), 28);
  EXPECT_EQ(result.summary.detours.size(), 1);
}

TEST_F(QuantizedControlFlow, ASideThatCannotRunNeedsNoSamples) {
  sample_count = 32;
  const Value choice = first_is_positive(input({1}));
  const Value x = input({1, 64});
  const Values first = control::branch(choice, {x * 2}, {dense(x, 64)});
  EXPECT_GT(sqnr_db(control::branch(choice, first, {-x})[0]), 28);
}

TEST_F(QuantizedControlFlow, AnInputMayBeUnused) {
  input({1, 4});
  EXPECT_GT(sqnr_db(lstm(10, 0)), 30);
}

TEST_F(QuantizedControlFlow, ASideThatFailsForEverySampleIsRefused) {
  const Value row = input({1}, [](std::int64_t, bool) { return 9; }, Dtype::Int32);
  const Value x = input({1, 8});
  const Value y =
      control::branch(lt(row, 4), {x * index_select(parameter({4, 8}, 1), 0, row)}, {x})[0];
  EXPECT_TRUE(
      test::fails_with(ErrorKind::BadInput, {"no calibration sample"}, [&] { sqnr_db(y); }));
}

}  // namespace
}  // namespace paddock::quantize
