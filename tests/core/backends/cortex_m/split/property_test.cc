// Whatever is split, and however, the target gives the bytes that it gives for whole tensors.
//
// PADDOCK_SPLIT_SEEDS sets the number of graphs in each test, for a longer campaign.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/backends/cortex_m/choice.h"
#include "core/backends/cortex_m/planned_program.h"
#include "core/backends/cortex_m/split/estimates.h"
#include "core/backends/cortex_m/split/split_program.h"
#include "tests/core/backends/cortex_m/on_target.h"
#include "tests/core/backends/cortex_m/split/layered_network.h"
#include "tests/core/memory/schedule/simulate.h"
#include "tests/core/transforms/random_graph.h"

namespace paddock::test {
namespace {

using cortex_m::ram_of;
using ir::Dtype;

std::uint32_t seeds() {
  const char* given = std::getenv("PADDOCK_SPLIT_SEEDS");
  return given != nullptr ? std::stoul(given) : 12;
}

Target target_for(std::uint32_t seed) {
  return find_target(seed % 3 == 0 ? "cortex-m4" : "cortex-m55");
}

std::vector<qemu::Call> outputs_of(const cortex_m::UnplannedProgram& program,
                                   const memory::Plan& plan, const Target& target,
                                   const Calls& inputs) {
  qemu::Job job = job_of(lay_out(program, plan, target).payload, inputs);
  job.core = target.core;
  const qemu::Outcome outcome = qemu::run(qemu::installed_emulator(), job);
  if (outcome.result) return outcome.result->outputs;
  ADD_FAILURE() << outcome.result.error().cause;
  return {};
}

void expect_same_bytes(const cortex_m::ScheduledProgram& whole,
                       const cortex_m::UnplannedProgram& split, const memory::Plan& plan,
                       const Target& target, const Calls& inputs) {
  EXPECT_EQ(simulate(split.workload, plan), "");
  EXPECT_TRUE(outputs_of(split, plan, target, inputs) ==
              outputs_of(whole.program, whole.plan, target, inputs));
}

TEST(SplitProperty, RandomNetworksUnderRandomCapacitiesKeepTheirBytes) {
  std::uint32_t split = 0;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    SCOPED_TRACE(seed);
    Cases cases(seed);
    add_layered_network(cases, seed % 4 == 1 ? Dtype::Float32 : Dtype::Int8);
    Target target = target_for(seed);
    BackendOptions options{
        .memory = {.plan_inputs = !cases.one_in(6), .plan_outputs = !cases.one_in(6)}};
    const auto whole = cortex_m::schedule(cases.graph(), target, options);
    options.memory.smallest = true;
    const auto least =
        static_cast<std::int64_t>(ram_of(cortex_m::schedule(cases.graph(), target, options).plan));
    ASSERT_LE(least, ram_of(whole.plan));

    const std::int64_t spare = static_cast<std::int64_t>(ram_of(whole.plan)) - least;
    const std::int64_t capacity = least + (cases.one_in(4) ? 0 : cases.between(0, spare));
    set_capacity(target.regions, "slow", capacity);
    if (cases.one_in(3)) set_capacity(target.regions, "fast", cases.between(16, least));
    options.memory.smallest = false;
    const auto [program, plan, schedules, is_for_speed, suits] =
        cortex_m::schedule(cases.graph(), target, options);
    EXPECT_LE(plan.map.regions.front().used_bytes, capacity);
    split += std::ranges::any_of(program.routines, [](auto& r) { return r.calls.size() > 1; });
    expect_same_bytes(whole, program, plan, target, {cases.draw_inputs(), cases.draw_inputs()});
  }
  EXPECT_GE(split, seeds() / 2);
}

// Chains with any tiles, and not only those that the search would find worth having.
std::size_t split_at_random(const ir::Graph& graph, const Calls& inputs, std::uint32_t seed) {
  Cases dice(seed);
  const Target target = target_for(seed);
  const memory::Options options{.savings = {.fuse = !dice.one_in(5)}};
  const auto whole = cortex_m::schedule(graph, target, {.memory = options});
  const split::Network network(whole.program.workload, whole.program.values, target.regions,
                               options, estimate_prices(whole.program, target));
  cortex_m::TileCompiler compiler(whole.program, network,
                                  cortex_m::tile_selector(graph, target, {}));

  std::deque<cortex_m::CompiledChain> compiled;
  std::vector<const cortex_m::CompiledChain*> chains;
  for (memory::StepId last = network.steps.size(); last-- > 0;) {
    if (!network.steps[last].stage) continue;
    const auto tilings = split::tilings_of(network.tensors[network.steps[last].result].whole);
    if (tilings.empty()) continue;
    split::Segment segment{last + 1, last, tilings[dice.between(0, std::ssize(tilings) - 1)]};
    for (split::Chain chain(network, last, *segment.tiling); chain.extend() && !dice.one_in(12);) {
      if (!network.steps[chain.first()].is_reshape) segment.first = chain.first();
    }
    auto chain = segment.first <= last ? compile_chain(network, segment, compiler) : std::nullopt;
    if (!chain || chain->actions.size() > 1500) continue;
    chains.insert(chains.begin(), &compiled.emplace_back(*std::move(chain)));
    last = segment.first;
  }
  const cortex_m::SplitProgram split = split_program(whole.program, chains);
  const memory::Plan plan = memory::plan_memory(split.program.workload, target.regions, options);
  for (const cortex_m::CompiledChain* chain : chains) {
    EXPECT_EQ(find_fault(*chain, split, plan), std::nullopt);
  }
  expect_same_bytes(whole, split.program, plan, target, inputs);
  return chains.size();
}

TEST(SplitProperty, AnyTilesOfLayeredNetworksKeepTheirBytes) {
  std::size_t chains = 0;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    SCOPED_TRACE(seed);
    Cases cases(seed + 1'000'000, seed % 5 == 0);
    add_layered_network(cases, seed % 4 == 1 ? Dtype::Float32 : Dtype::Int8);
    chains += split_at_random(cases.graph(), {cases.draw_inputs(), cases.draw_inputs()}, seed);
  }
  EXPECT_GT(chains, seeds());
}

TEST(SplitProperty, AnyTilesOfArbitraryGraphsKeepTheirBytes) {
  std::size_t chains = 0;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    SCOPED_TRACE(seed);
    const ir::Graph graph = random_graph(seed, 120);
    chains += split_at_random(graph, {random_inputs(graph, seed)}, seed);
  }
  EXPECT_GT(chains, seeds());
}

}  // namespace
}  // namespace paddock::test
