// What the scheduler chooses, and what it reports.
#include <algorithm>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/backends/cortex_m/backend.h"
#include "core/backends/cortex_m/choice.h"
#include "core/backends/cortex_m/split/estimates.h"
#include "core/backends/cortex_m/split/split_program.h"
#include "tests/core/backends/cortex_m/cases.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::test {
namespace {

using ir::Value;

class Scheduler : public testing::Test {
 protected:
  // Its images are small at both ends and wide between them.
  void add_bottleneck() {
    const Value x = cases.input({1, 48, 32, 4});
    const ir::OriginScope scope(cases.graph(), ir::Origin{.node = "conv", .module = "wide"});
    cases.output(
        cases.add(cases.convolve(cases.convolve(cases.convolve(x, 32, 3), 32, 3), 4, 3), x));
  }

  Program build() {
    return cortex_m::kBackend.build({cases.graph(), signature_of(cases.graph()), target, options});
  }

  Program build_in(std::uint64_t bytes) {
    set_capacity(target.regions, "slow", bytes);
    return build();
  }

  qemu::Measurements run(const Program& program) {
    return expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});
  }

  static std::uint64_t slow_bytes(const Program& program) {
    return program.memory.regions.front().used_bytes;
  }

  static std::vector<ScheduleFacts::Chain> chains_of(const Program& program) {
    const auto chosen = std::ranges::find_if(program.schedules, &ScheduleFacts::chosen);
    return chosen == program.schedules.end() ? std::vector<ScheduleFacts::Chain>() : chosen->chains;
  }

  Cases cases{7};
  Target target = find_target("cortex-m55");
  BackendOptions options;
};

TEST_F(Scheduler, KeepsTensorsWholeWhereTheyFit) {
  add_bottleneck();
  const Program roomy = build();
  const Program tight = build_in(slow_bytes(roomy));
  EXPECT_EQ(tight.payload, roomy.payload);
  EXPECT_TRUE(tight.schedules.empty());
  EXPECT_TRUE(tight.step_layers.empty());
}

TEST_F(Scheduler, RollsRowsWithoutComputingAnyTwice) {
  add_bottleneck();
  const Program whole = build();
  const Program split = build_in(slow_bytes(whole) / 2);
  EXPECT_LE(slow_bytes(split), slow_bytes(whole) / 2);
  EXPECT_LT(run(split).instructions, 1.1 * run(whole).instructions);
}

TEST_F(Scheduler, LayersKeepTheirRowsAndTensorsTheirNames) {
  add_bottleneck();
  const Program whole = build();
  const Program split = build_in(slow_bytes(whole) / 2);
  ASSERT_EQ(split.layers.size(), whole.layers.size());
  for (std::size_t index = 0; index < whole.layers.size(); ++index) {
    const Layer& layer = split.layers[index];
    EXPECT_EQ(layer.name, whole.layers[index].name);
    EXPECT_EQ(layer.macs, whole.layers[index].macs);
    EXPECT_EQ(layer.inputs, whole.layers[index].inputs);
    EXPECT_GT(std::ranges::count(split.step_layers, index), 1);
    const auto buffer =
        std::ranges::find(split.memory.buffers, layer.name, &memory::BufferUse::name);
    ASSERT_NE(buffer, split.memory.buffers.end());
    EXPECT_LE(buffer->first_step, index);
    EXPECT_GE(buffer->last_step, index);
    EXPECT_LT(buffer->last_step, split.layers.size());
  }
  EXPECT_EQ(run(split).layer_instructions.size(), split.step_layers.size());
}

TEST_F(Scheduler, EveryScheduleThatItListsCanBeHadByItsSize) {
  add_bottleneck();
  options.memory.smallest = true;
  const Program smallest = build();
  ASSERT_GT(smallest.schedules.size(), 2U);
  EXPECT_TRUE(smallest.schedules.front().chains.empty());
  EXPECT_TRUE(smallest.schedules.back().chosen);
  EXPECT_EQ(smallest.schedules.back().ram_bytes, slow_bytes(smallest));
  options.memory.smallest = false;
  for (const ScheduleFacts& schedule : smallest.schedules) {
    EXPECT_LE(slow_bytes(build_in(schedule.ram_bytes)), schedule.ram_bytes);
  }
}

TEST_F(Scheduler, OverwritesAnInputAsItIsConsumed) {
  add_bottleneck();
  options.memory.smallest = true;
  const Program program = build();
  const auto buffer = [&](const std::string& name) {
    return *std::ranges::find(program.memory.buffers, name, &memory::BufferUse::name);
  };
  const auto input = buffer("input_0");
  const auto output = buffer(program.layers.back().name);
  EXPECT_LT(std::max(input.offset, output.offset) - std::min(input.offset, output.offset),
            input.size_bytes);
  run(program);
}

TEST_F(Scheduler, WhereNothingFitsItPlansTheSmallest) {
  add_bottleneck();
  options.memory.smallest = true;
  const std::uint64_t least = slow_bytes(build());
  options.memory.smallest = false;
  set_capacity(target.regions, "slow", 1024);
  EXPECT_EQ(cortex_m::schedule(cases.graph(), target, options).plan.map.regions[0].used_bytes,
            least);
}

TEST_F(Scheduler, MeetsABudgetOrComesClosest) {
  add_bottleneck();
  const std::uint64_t whole = slow_bytes(build());
  options.memory.budgets = {{"slow", whole / 2}};
  const std::uint64_t halved = slow_bytes(build());
  EXPECT_LE(halved, whole / 2);
  options.memory.budgets = {{"slow", 16}};
  EXPECT_LT(slow_bytes(build()), halved);
}

TEST_F(Scheduler, TheSavingCanBeSwitchedOff) {
  add_bottleneck();
  const Program whole = build();
  options.memory = {.savings = {.split = false}, .smallest = true};
  EXPECT_EQ(build().payload, whole.payload);
}

TEST_F(Scheduler, SplitsToBringTilesIntoFastMemory) {
  cases.output(cases.convolve(cases.convolve(cases.input({1, 48, 48, 16}), 96, 1), 16, 1));
  set_capacity(target.regions, "fast", 32 * 1024);
  const auto cycles = [&](const Program& program) {
    std::uint64_t sum = 0;
    for (const timing::Tally& step : run(program).modelled) sum += step.cycles();
    return sum;
  };
  const Program split = build();
  options.memory.savings.split = false;
  EXPECT_LT(cycles(split), 0.95 * cycles(build()));
}

TEST_F(Scheduler, KnowsThatATensorLiesInOneRegion) {
  // The two regions together could hold the last two tensors, but neither holds both.
  const Value wide = cases.convolve(cases.convolve(cases.input({1, 32, 32, 1}), 48, 3), 16, 3);
  cases.output(tosa::transpose(wide, {0, 3, 1, 2}));
  set_capacity(target.regions, "fast", 15 * 1024);
  run(build_in(18 * 1024));
}

TEST_F(Scheduler, RunsABatchBySample) {
  const Value x = cases.input({8, 6, 6, 4});
  const Value wide = cases.convolve(x, 64, 3);
  // Every pixel depends on every row of its sample.
  const Value mean = tosa::avg_pool2d(wide, {.kernel = {6, 6}});
  cases.output(cases.convolve(cases.add(wide, mean), 4, 1));
  const Program program = build_in(slow_bytes(build()) / 2);
  ASSERT_EQ(chains_of(program).size(), 1U);
  EXPECT_LT(chains_of(program)[0].tile_shape[0], 8);
  run(program);
}

TEST_F(Scheduler, RunsAWideBlockByGroupsOfChannels) {
  const Value wide = cases.convolve(cases.input({1, 8, 8, 8}), 512, 1);
  cases.output(tosa::avg_pool2d(wide, {.kernel = {8, 8}}));
  const Program program = build_in(8 * 1024);
  ASSERT_EQ(chains_of(program).size(), 1U);
  EXPECT_LT(chains_of(program)[0].tile_shape[3], 512);
  run(program);
}

TEST_F(Scheduler, RunsAttentionByRowsOfQueries) {
  const Value queries = cases.input({1, 200, 8});
  const Value keys = cases.input({1, 8, 200});
  const Value scores = cases.narrow(tosa::matmul(queries, keys), 30'000);
  const Value weights = cases.add(scores, tosa::reduce_max(scores, 2));
  cases.output(cases.narrow(tosa::matmul(weights, cases.input({1, 200, 8})), 100'000));
  const Program program = build_in(200 * 200 / 2);
  ASSERT_EQ(chains_of(program).size(), 1U);
  EXPECT_LT(chains_of(program)[0].tile_shape[1], 200);
  run(program);
}

TEST_F(Scheduler, TilesGoWhereTheirTensorsArePlaced) {
  add_bottleneck();
  set_capacity(target.regions, "slow2", 1 << 20);
  options.memory = {.placements = {{"wide", "slow2"}}, .smallest = true};
  const Program program = build();
  EXPECT_FALSE(chains_of(program).empty());
  for (const memory::BufferUse& buffer : program.memory.buffers) {
    EXPECT_EQ(buffer.region, buffer.origin.module == "wide" ? "slow2" : "slow") << buffer.name;
  }
}

TEST_F(Scheduler, APinnedTensorStaysWhole) {
  add_bottleneck();
  options.memory = {.placements = {{"conv.1", "slow", 0}}, .smallest = true};
  const Program program = build();
  const auto pinned = std::ranges::find(program.memory.buffers, "conv.1", &memory::BufferUse::name);
  EXPECT_EQ(pinned->offset, 0U);
  EXPECT_EQ(pinned->size_bytes, 48 * 32 * 32U);
}

TEST_F(Scheduler, TheValidatorFindsEachKindOfSlip) {
  add_bottleneck();
  const auto whole = cortex_m::schedule(cases.graph(), target, options).program;
  const split::Network network(whole.workload, whole.values, target.regions, options.memory,
                               estimate_prices(whole, target));
  cortex_m::TileCompiler compiler(whole, network,
                                  cortex_m::tile_selector(cases.graph(), target, options));
  const split::Tiling rows{split::Box::of({1, 2, 32, 4}), 1};
  const auto chain = compile_chain(network, {0, 2, rows}, compiler).value();
  const cortex_m::SplitProgram split = split_program(whole, std::vector{&chain});
  const memory::Plan plan = memory::plan_memory(split.program.workload, target.regions, {});
  EXPECT_EQ(find_fault(chain, split, plan), std::nullopt);

  const auto with_same_address = [&](memory::TensorId moved, memory::TensorId other) {
    memory::Plan changed = plan;
    changed.addresses[*split.homes[moved]] = plan.addresses[*split.homes[other]];
    return changed;
  };
  const auto result = [&](memory::StepId step) { return network.steps[step].result; };
  EXPECT_TRUE(find_fault(chain, split, with_same_address(result(0), result(1))));
  EXPECT_TRUE(find_fault(chain, split, with_same_address(result(0), result(2))));
  EXPECT_TRUE(find_fault(chain, split, with_same_address(result(0), whole.inputs[0])));

  cortex_m::CompiledChain without_move = chain;
  without_move.actions.erase(std::ranges::find_if(without_move.actions, &split::Action::is_move));
  EXPECT_TRUE(find_fault(without_move, split, plan));
  cortex_m::CompiledChain unfinished = chain;
  unfinished.actions.pop_back();
  EXPECT_TRUE(find_fault(unfinished, split, plan));
}

}  // namespace
}  // namespace paddock::test
