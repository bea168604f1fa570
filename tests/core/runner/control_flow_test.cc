// Branches and loops in a .pte of delegates and portable kernels, against the host evaluator.
//
// PADDOCK_CONTROL_SEEDS=N runs N random programs on each NPU, in place of one.
#include <algorithm>
#include <cstdlib>

#include <gtest/gtest.h>

#include "core/eval/evaluator.h"
#include "core/formats/pte/replan.h"
#include "core/ir/text.h"
#include "core/runner/runner.h"
#include "tests/core/runner/control_programs.h"

namespace paddock::test {
namespace {

constexpr std::string_view kU55 = "ethos-u55-128";
constexpr std::string_view kU85 = "ethos-u85-256";

std::vector<ByteView> views_of(const std::vector<ir::Tensor>& tensors) {
  std::vector<ByteView> views;
  for (const ir::Tensor& tensor : tensors) views.push_back(tensor.bytes());
  return views;
}

testing::AssertionResult runs_alike(const ir::Graph& graph, ByteView pte,
                                    std::string_view npu = kU55) {
  runner::Runner runner(pte, {npu::find_accelerator(npu)});
  eval::Evaluator evaluator(graph);
  for (int call = 0; const std::vector<ir::Tensor>& inputs : calls_for(graph)) {
    if (!std::ranges::equal(runner.call(views_of(inputs)), evaluator.run(inputs),
                            std::ranges::equal, {}, &ir::Tensor::bytes))
      return testing::AssertionFailure() << "call " << call << " of\n" << ir::print(graph);
    ++call;
  }
  if (const runner::Observations& seen = runner.observations(); seen.unwritten_reads > 0)
    return testing::AssertionFailure() << "unwritten bytes at " << seen.first_unwritten_read;
  return testing::AssertionSuccess();
}

// Its statements and partitions, in order.
std::string outline_of(const Program& program) {
  constexpr std::array kStatements{"IF", "ELSE", "END_IF", "LOOP", "REPEAT"};
  std::string text;
  std::optional<std::uint32_t> partition;
  for (const Layer& layer : program.layers) {
    if (layer.partition && layer.partition != partition) text += " delegate";
    if (std::ranges::count(kStatements, layer.op) > 0) text += " " + layer.op;
    partition = layer.partition;
  }
  return text.substr(1);
}

TEST(PteControlFlow, PortableKernelsGiveTheHostsResults) {
  for (const auto& [name, graph] : named_control_programs())
    EXPECT_TRUE(runs_alike(graph, compile_for(graph, "portable").pte)) << name;
}

TEST(PteControlFlow, RandomProgramsAreRightUnderEveryPlan) {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    const ir::Graph graph = random_control_program(seed, 6);
    memory::Options options{.plan_inputs = seed % 5 != 0, .plan_outputs = seed % 7 != 0};
    options.savings.reorder = seed % 3 != 0;
    const Bytes pte = compile_for(graph, "portable", options).pte;
    ASSERT_TRUE(runs_alike(graph, pte)) << seed;

    // A placement makes the planner give up the old plan, even if that is smaller.
    const pte::Replanned anew =
        pte::replan(pte, {.regions = pte::regions_of(pte), .placements = {{"*", "slow"}}});
    EXPECT_EQ(anew.methods.at(0).repairs, 0U) << seed;
    ASSERT_TRUE(runs_alike(graph, anew.file)) << seed << ", planned anew";
  }
}

TEST(PteControlFlow, NpusGiveTheHostsResults) {
  const char* seeds = std::getenv("PADDOCK_CONTROL_SEEDS");
  for (const std::string_view npu : {kU55, kU85}) {
    std::map<std::string, ir::Graph> programs = named_control_programs();
    for (int seed = 0; seed < (seeds == nullptr ? 1 : std::stoi(seeds)); ++seed)
      programs[std::to_string(seed)] = random_control_program(seed, 4);
    for (const auto& [name, graph] : programs) {
      const Bytes pte = compile_for(graph, npu).pte;
      EXPECT_TRUE(runs_alike(graph, pte, npu)) << name << " on " << npu;
      const pte::Replanned anew =
          pte::replan(pte, {.regions = pte::regions_of(pte), .placements = {{"*", "slow"}}});
      EXPECT_TRUE(runs_alike(graph, anew.file, npu)) << name << " on " << npu << ", planned anew";
    }
  }
}

TEST(PteControlFlow, EachBlockHasTheFewestPartitions) {
  std::map<std::string, ir::Graph> programs = named_control_programs();
  const auto outline = [&](const std::string& name) {
    return outline_of(compile_for(programs.at(name), "TOSA-1.0+INT"));
  };
  // One partition computes both conditions, and a side that computes nothing has none.
  EXPECT_EQ(outline("two_branches"),
            "delegate IF delegate ELSE delegate END_IF IF delegate ELSE END_IF");
  EXPECT_EQ(outline("nested_loops"), "LOOP LOOP delegate REPEAT REPEAT");
  EXPECT_EQ(outline("backward_scan"), "delegate LOOP delegate REPEAT delegate");
}

TEST(PteControlFlow, LayersSayHowOftenTheyRunIfThatIsKnown) {
  const Program program = compile_for(named_control_programs().at("nested_loops"), "TOSA-1.0+INT");
  std::vector<std::optional<std::uint64_t>> runs;
  for (const Layer& layer : program.layers) {
    if (layer.op == "LOOP" || layer.op == "ADD" || layer.op == "REPEAT") runs.push_back(layer.runs);
  }
  EXPECT_EQ(runs, (decltype(runs){1, 3, {}, {}, 3}));
}

TEST(PteControlFlow, OnlyTheChosenSideRuns) {
  const ir::Graph graph = std::move(named_control_programs().at("two_branches"));
  const Program program = compile_for(graph, "portable");
  runner::Runner runner(program.pte, {npu::find_accelerator(kU55)});
  runner.call(views_of(calls_for(graph).at(1)));  // Only the second condition holds.
  std::map<std::string, std::uint64_t> runs;
  for (std::size_t i = 0; i < program.layers.size(); ++i)
    runs[program.layers[i].op] += runner.runs().at(i);
  EXPECT_EQ(runs.at("aten::add.out"), 0U);
  EXPECT_EQ(runs.at("aten::mul.out"), 1U);
  EXPECT_EQ(runs.at("aten::sub.out"), 1U);
}

}  // namespace
}  // namespace paddock::test
