// Whole programs, with the planner's own addresses.
#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/formats/pte/program.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"
#include "tests/core/backends/cortex_m/on_target.h"
#include "tests/core/formats/pte/delegates.h"
#include "tests/core/ir/tosa/helpers.h"
#include "tests/support/expectations.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;

constexpr memory::Savings kNoSavings = {false, false, false, false, false, false};

std::string layers_of(const Program& program) {
  std::string text;
  for (const Layer& layer : program.layers) text += layer.op + ":" + layer.kernel + " ";
  return text;
}

std::uint64_t ram_of(const Program& program) {
  std::uint64_t bytes = 0;
  for (const memory::RegionUse& region : program.memory.regions) bytes += region.used_bytes;
  return bytes;
}

// A channels-first image through a convolution and a residual block.
void add_residual_network(Cases& cases) {
  const Value image = tosa::transpose(cases.input({1, 3, 24, 24}), {0, 2, 3, 1});
  const Value x = cases.convolve(image, 16, 3);
  const Value y = cases.add(cases.convolve(cases.convolve(x, 16, 3), 16, 3), x);
  cases.output(tosa::avg_pool2d(y, {.kernel = {24, 24}}));
}

// Forks, joins and views among values of one shape, any of which may be an output or the state.
void add_random_network(Cases& cases) {
  const ir::Shape shape = {1, 6, 6, 6};
  const Value state = cases.graph().add_state("state", cases.tensor(Dtype::Int8, shape));
  ir::Values values = {state, cases.input(shape), cases.input(shape)};
  const auto recent = [&] {
    return values[std::max<std::int64_t>(std::ssize(values) - cases.one_of({1, 1, 1, 2, 3, 9}), 0)];
  };
  const auto draw = [&](Value x) {
    const std::int64_t axis = cases.between(1, 3);
    ir::Ints start(4);
    start[axis] = cases.between(0, 6);
    switch (cases.between(0, 7)) {
      case 0: return cases.convolve(cases.convolve(x, 11, 1), 6, 3);
      case 1: return cases.add(cases.convolve(x, 6, 3), x);
      case 2: return cases.add(cases.convolve(x, 6, cases.one_of({1, 3})), recent());
      case 3: return cases.add(x, recent());
      case 4: return tosa::max_pool2d(x, {.kernel = {3, 3}, .pad = {1, 1, 1, 1}});
      case 5: return tosa::transpose(x, {0, 2, 3, 1});
      case 6: return tosa::bitwise_xor(tosa::reverse(x, axis), recent());
      default: return tosa::slice(tosa::concat({x, recent()}, axis), start, shape);
    }
  };
  for (int step = 0; step < 40; ++step) {
    values.push_back(draw(recent()));
    if (cases.one_in(10)) cases.output(values.back());
  }
  cases.output(values.back());
  cases.graph().update_state(0, recent());
}

// Integers of every width, whose steps are shared and reshaped just where matchers would fuse them.
void add_tangled_network(Cases& cases) {
  const ir::Shape shape = {1, 3, 5, 5};
  std::array<ir::Values, 3> made;  // Of int8, int16 and int32.
  const auto keep = [&](Value x) {
    if (cases.one_in(6)) x = tosa::reshape(tosa::reshape(x, {15, 5}), shape);
    if (cases.one_in(8)) cases.output(x);
    return made.at(size_of(x.dtype()) / 2).emplace_back(x);
  };
  const auto recent = [&](Dtype dtype) {
    const ir::Values& values = made.at(size_of(dtype) / 2);
    if (values.empty() || cases.one_in(8)) return keep(cases.input(shape, dtype));
    return values[std::max<std::int64_t>(std::ssize(values) - cases.one_of({1, 1, 2, 3}), 0)];
  };
  const auto narrow_dtype = [&] { return cases.one_in(3) ? Dtype::Int16 : Dtype::Int8; };
  const auto term = [&] {
    return cases.one_in(3) ? recent(Dtype::Int32)
                           : keep(cases.subtract_zero_point(recent(narrow_dtype())));
  };
  const auto draw_sums = [&] {
    switch (cases.between(0, 5)) {
      case 0: return tosa::add(term(), term());
      case 1: return tosa::mul(term(), term(), cases.one_of({0, 0, 7}));
      case 2: return tosa::sub(tosa::reduce_sum(term(), cases.between(1, 3)), term());
      case 3: return tosa::sub(term(), tosa::reduce_max(term(), cases.between(1, 3)));
      case 4:
        return tosa::reshape(tosa::matmul(tosa::reshape(recent(Dtype::Int8), {3, 5, 5}),
                                          tosa::reshape(recent(Dtype::Int8), {3, 5, 5})),
                             shape);
      default:
        return tosa::conv2d(recent(Dtype::Int8), cases.constant({5, 1, 1, 5}),
                            cases.constant({5}, Dtype::Int32));
    }
  };
  for (int step = 0; step < 60; ++step) {
    const Value sums = keep(draw_sums());
    keep(cases.narrow(sums, cases.one_in(2) ? 2e3 : 2e4, cases.one_in(8), narrow_dtype()));
  }
  const std::vector<int> uses = ir::use_counts(cases.graph());
  for (const Value node : cases.graph().nodes()) {
    if (uses[node.id()] == 0) cases.output(node);
  }
}

TEST(CortexM, FusesTheInputTransposeAndTheResidual) {
  Cases cases(1);
  add_residual_network(cases);
  const Program tight = build_for_m55(cases.graph());
  const Program loose = build_for_m55(cases.graph(), {.savings = kNoSavings});

  EXPECT_EQ(layers_of(tight),
            "CONV2D:helium_generated CONV2D:helium_generated CONV2D:helium_generated "
            "AVG_POOL2D:helium_avg_pool ");
  EXPECT_EQ(layers_of(loose),
            "TRANSPOSE:helium_rearrange CONV2D:helium_generated CONV2D:helium_generated "
            "CONV2D:helium_generated "
            "ADD:helium_binary AVG_POOL2D:helium_avg_pool ");
  constexpr std::uint64_t kActivation = std::uint64_t{24} * 24 * 16;
  EXPECT_LT(ram_of(tight), 2 * kActivation + 2048);
  EXPECT_GE(ram_of(loose), 3 * kActivation);
  EXPECT_EQ(tight.layers[1].macs, kActivation * 9 * 16);
}

TEST(CortexM, SavingsChangeNoOutput) {
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  for (int seed = first; seed < first + 4; ++seed) {
    Cases cases(seed);
    add_random_network(cases);
    const Calls inputs = {cases.draw_inputs(), cases.draw_inputs(), cases.draw_inputs()};
    for (const memory::Savings& savings : {memory::Savings{}, kNoSavings}) {
      const Program program = build_for_m55(cases.graph(), {.savings = savings}, seed % 2 * 512);
      expect_right_outputs(cases.graph(), program.payload, inputs);
    }
  }
}

TEST(CortexM, FusionKeepsWhatOthersNeed) {
  Cases cases(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1);
  add_tangled_network(cases);
  const Program program = build_for_m55(cases.graph());
  const Calls inputs = {cases.draw_inputs()};
  for (const char* core : kBuilds)
    expect_right_outputs(cases.graph(), program.payload, inputs, core);
}

TEST(CortexM, TheTargetUsesThePlannedBytesOfEachRegion) {
  Cases cases(2);
  add_residual_network(cases);
  const Program program = build_for_m55(cases.graph(), {}, 12'000);
  const auto seen = expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});

  ASSERT_EQ(seen.regions.size(), 2U);
  for (const auto& [mem_id, observed_bytes] : seen.regions) {
    const auto planned =
        std::ranges::find(program.memory.regions, mem_id, &memory::RegionUse::mem_id)->used_bytes;
    EXPECT_LE(observed_bytes, planned);
    EXPECT_GE(observed_bytes + 32, planned);
  }
  EXPECT_EQ(seen.regions[1].mem_id, 3U);
  EXPECT_EQ(seen.layer_instructions.size(), program.layers.size());
}

TEST(CortexM, OutputsAndStatesMayBeAnything) {
  Cases cases(3);
  ir::Graph& graph = cases.graph();
  const Value x = cases.input({5}, Dtype::Int32);
  cases.input({7});
  const Value a = graph.add_state("a", cases.tensor(Dtype::Int32, {5}));
  const Value b = graph.add_state("b", cases.tensor(Dtype::Int32, {5}));
  const Value total = graph.add_state("total", cases.tensor(Dtype::Int32, {5}));
  const Value last = graph.add_state("last", cases.tensor(Dtype::Int32, {5}));
  const Value fixed = graph.add_state("fixed", cases.tensor(Dtype::Int32, {5}));
  const Value sum = tosa::add(total, x);
  graph.update_state(0, b);
  graph.update_state(1, a);
  graph.update_state(2, sum);
  graph.update_state(3, x);
  for (const Value value : {x, x, cases.constant({3}), sum, sum, a, total, last, fixed,
                            tosa::reshape(b, {1, 5}), tosa::slice(x, {1}, {2})}) {
    cases.output(value);
  }

  const Calls inputs = {cases.draw_inputs(), cases.draw_inputs(), cases.draw_inputs()};
  for (const bool planned : {true, false}) {
    const Program program = build_for_m55(graph, {.plan_inputs = planned, .plan_outputs = planned});
    expect_right_outputs(graph, program.payload, inputs);
    std::set<std::string> names;
    for (const Layer& layer : program.layers) EXPECT_TRUE(names.insert(layer.name).second);
  }
}

TEST(CortexM, WhatNoTunedKernelMatchesRunsOnTheReference) {
  Cases cases(4);
  const Value image = cases.input({1, 5, 5, 3}, Dtype::Float32);
  cases.output(tosa::conv2d(image, cases.input({2, 3, 3, 3}, Dtype::Float32),
                            cases.constant({2}, Dtype::Float32)));
  const auto sums = [&](std::int64_t weight_zp) {
    return tosa::conv2d(cases.input({1, 4, 4, 3}), cases.constant({2, 1, 1, 3}),
                        cases.constant({2}, Dtype::Int32), {.weight_zp = weight_zp});
  };
  cases.output(cases.narrow(sums(3), 10'000, true));
  const Value shared = sums(0);
  cases.output(shared);
  cases.output(cases.narrow(shared, 10'000, true));

  const Program program = build_for_m55(cases.graph());
  EXPECT_FALSE(layers_of(program).contains("helium_conv"));
  const auto seen = expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});
  EXPECT_LE(seen.stack_bytes, 2048U);
}

TEST(CortexM, FloatsThatAreLaterRoundedKeepTheHostsArithmetic) {
  Cases cases(8);
  const auto layer = [&](Value x) {
    return tosa::tanh(tosa::conv2d(x, cases.constant({3, 1, 1, 3}, Dtype::Float32),
                                   cases.constant({3}, Dtype::Float32)));
  };
  cases.output(layer(tosa::floor(layer(cases.input({1, 5, 5, 3}, Dtype::Float32)))));
  EXPECT_EQ(layers_of(build_for_m55(cases.graph())),
            "CONV2D:reference TANH:reference FLOOR:reference CONV2D:helium_conv_float "
            "TANH:helium_formula_float ");
}

TEST(CortexM, AChainOfElementwiseOperatorsIsOneLayerInPlace) {
  Cases cases(9);
  const Value x = cases.widen(cases.input({8, 100}, Dtype::Int16), 24);
  const Value centred = tosa::sub(x, cases.constant({8, 1}, Dtype::Int32));
  cases.output(cases.narrow(tosa::mul(centred, centred, 20), 1e6, false, Dtype::Int16));
  const Program program = build_for_m55(cases.graph());
  EXPECT_EQ(layers_of(program), "MUL:helium_formula ");
  EXPECT_EQ(ram_of(program), 1600U);
}

TEST(CortexM, ThePteHoldsThePayloadAsOneDelegate) {
  Cases cases(5);
  add_residual_network(cases);
  const Program program = build_for_m55(cases.graph());
  const std::vector<pte::Delegate> expected = {
      {.backend = "PaddockBackend", .data = program.payload}};
  EXPECT_TRUE(test::read_delegates(program.pte) == expected);
  EXPECT_TRUE(build_for_m55(cases.graph()).pte == program.pte);
}

TEST(CortexM, SharedWeightsAreStoredOnce) {
  Cases cases(6);
  const Value weights = cases.constant({256, 1, 1, 256});
  const Value bias = cases.constant({256}, Dtype::Int32);
  Value x = cases.input({1, 1, 1, 256});
  for (int step = 0; step < 8; ++step) x = cases.narrow(tosa::conv2d(x, weights, bias), 1e5, true);
  cases.output(x);
  EXPECT_LT(build_for_m55(cases.graph()).memory.constant_bytes, 2U * 256 * 256);
}

TEST(CortexM, RefusesATensorBeyondTheAddressSpace) {
  Cases cases(7);
  cases.output(tosa::abs(cases.input({1 << 15, 1 << 15}, Dtype::Float32)));
  EXPECT_TRUE(fails_with(ErrorKind::DoesNotFit, {"input_0", "4294967296 bytes"},
                         [&] { build_for_m55(cases.graph()); }));
}

}  // namespace
}  // namespace paddock::test
