// Random nests of branches and loops, held to the same programs without control flow.
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "core/eval/equivalence.h"
#include "core/eval/evaluator.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/build.h"
#include "core/support/error.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/layout/choose_layouts.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/simplify/simplify.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::test {
namespace {

using namespace aten;  // NOLINT(google-build-using-namespace): formulas.

constexpr std::int64_t kWidth = 8;

// Builds one program of int32 vectors from a seed. Without jumps, it computes both sides of each
// branch and all iterations of each loop, and selects among their results.
class RandomNest {
 public:
  RandomNest(std::uint32_t seed, bool jumps) : random_(seed), jumps_(jumps) {}

  // Adds some values to `known`.
  Values block(Values known, int depth) {
    for (std::size_t count = 2 + below(4); count > 0; --count) {
      const std::size_t choice = below(depth > 0 ? 9 : 5);
      const Values made = choice < 5   ? Values{operation(choice, known)}
                          : choice < 7 ? branch(known, depth - 1)
                                       : loop(known, depth - 1, choice == 7);
      known.insert(known.end(), made.begin(), made.end());
    }
    return known;
  }

  // Late values are the likeliest, so that little is dead.
  Value pick(const Values& known) {
    return known[std::max(below(known.size()), below(known.size()))];
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  Values pick(const Values& known, std::size_t count) {
    Values picked;
    while (picked.size() < count) picked.push_back(pick(known));
    return picked;
  }

  static Value low_bits(Value x, double mask) { return apply(kBitwiseAnd, x, mask); }
  Value coin(const Values& known) { return gt(low_bits(narrow(pick(known), 0, 0, 1), 7), 2); }

  Value operation(std::size_t choice, const Values& known) {
    const Value a = pick(known);
    const Value b = pick(known);
    switch (choice) {
      case 0: return low_bits(a + b, 1023);
      case 1: return low_bits(a * 3 + 1, 1023);
      case 2: return narrow(cat({a, b}, 0), 0, 1 + static_cast<std::int64_t>(below(7)), kWidth);
      case 3: return view(transpose(view(a, {2, -1}), 0, 1), {-1});
      default: return apply(kBitwiseXor, a, b);
    }
  }

  Values branch(const Values& known, int depth) {
    const Value condition = coin(known);
    const std::size_t count = 1 + below(3);
    const Values if_true = pick(block(known, depth), count);
    Values results = pick(block(known, depth), count);
    if (jumps_) return control::branch(condition, if_true, results);
    for (std::size_t i = 0; i < count; ++i) results[i] = where(condition, if_true[i], results[i]);
    return results;
  }

  Values loop(const Values& known, int depth, bool is_counted) {
    constexpr std::int64_t kMostIterations = 3;
    ir::Graph& graph = known.front().graph();
    const Values initial = pick(known, 1 + below(3));
    const Value limit = is_counted ? scalar(graph, Dtype::Int32, kMostIterations)
                                   : low_bits(narrow(pick(known), 0, 1, 1), kMostIterations);
    const auto body = [&, seed = random_()](Value number, const Values& carried) {
      RandomNest inner(seed, jumps_);
      Values visible = known;
      visible.push_back(known.back() + number);
      visible.insert(visible.end(), carried.begin(), carried.end());
      visible = inner.block(visible, depth);
      control::Iteration made{inner.pick(visible, carried.size())};
      if (inner.below(3) == 0) made.next.back() = carried.front();
      if (is_counted) made.collected = inner.pick(visible, 1);
      if (!is_counted) made.again = inner.coin(visible);
      return made;
    };
    Values results = jumps_ ? control::loop(limit, {}, initial, body)
                            : unrolled(limit, kMostIterations, initial, body);
    if (is_counted) {
      const Value rows = results.back();
      results.back() =
          low_bits(select(rows, 0, 0) * 5 + select(rows, 0, 1) - select(rows, 0, 2), 1023);
    }
    return results;
  }

  static Values unrolled(Value limit, std::int64_t most, Values carried,
                         const control::LoopBody& body) {
    Value goes_on = full(limit.graph(), Dtype::Bool, {1}, 1);
    Values rows;
    for (std::int64_t i = 0; i < most; ++i) {
      const Value number = full(limit.graph(), Dtype::Int32, {1}, static_cast<double>(i));
      goes_on = logical_and(goes_on, lt(number, limit));
      const auto [next, collected, again] = body(number, carried);
      for (std::size_t k = 0; k < next.size(); ++k)
        carried[k] = where(goes_on, next[k], carried[k]);
      if (again) goes_on = logical_and(goes_on, again);
      rows.insert(rows.end(), collected.begin(), collected.end());
    }
    if (!rows.empty()) carried.push_back(stack(rows, 0));
    return carried;
  }

  std::mt19937 random_;
  bool jumps_;
};

ir::Graph random_nests(std::uint32_t first_seed, std::uint32_t count, bool jumps) {
  ir::Graph graph;
  for (std::uint32_t index = 0; index < count; ++index) {
    RandomNest nest(first_seed + index, jumps);
    const Value state = graph.add_state("state", ir::Tensor::filled(Dtype::Int32, {kWidth}, 5));
    const Values known = nest.block(
        {graph.add_input("a", state.type()), state, graph.add_input("b", state.type())}, 3);
    graph.add_output("last", known.back());
    graph.add_output("other", nest.pick(known));
    graph.update_state(index, nest.pick(known));
  }
  return graph;
}

Calls calls_for(const ir::Graph& graph, std::uint32_t seed) {
  std::mt19937 random(seed);
  Calls calls(6);
  for (std::vector<ir::Tensor>& call : calls) {
    for (const ir::Port& input : graph.inputs()) {
      ir::Ints values(input.value.type().elements());
      for (std::int64_t& value : values) value = static_cast<std::int64_t>(random() % 1024);
      call.push_back(ir::Tensor::from_ints(Dtype::Int32, input.value.shape(), values));
    }
  }
  return calls;
}

ir::Graph lowered(const ir::Graph& graph) {
  return simplify(choose_layouts(simplify(lower::to_tosa(fold::fold(graph))), 6));
}

TEST(ControlFlow, RandomNestsComputeWhatStraightCodeDoes) {
  constexpr std::uint32_t kNests = 8;
  for (std::uint32_t round = 0; round < 12; ++round) {
    SCOPED_TRACE(round);
    const ir::Graph straight = random_nests(round * kNests, kNests, false);
    const ir::Graph nested = random_nests(round * kNests, kNests, true);
    const Calls calls = calls_for(straight, round);
    ASSERT_TRUE(control::has_control_flow(nested));
    ASSERT_EQ(first_difference(straight, nested, {}, calls), std::nullopt);

    Guarantee folding;
    const ir::Graph folded = fold::fold(nested, &folding.counterparts);
    EXPECT_EQ(first_difference(nested, folded, folding, calls), std::nullopt);

    memory::Options options;
    options.savings.alias = round % 4 != 1;
    options.plan_outputs = round % 4 != 2;
    const ir::Graph graph = lowered(nested);
    ASSERT_EQ(first_difference(straight, graph, {}, calls), std::nullopt);
    expect_right_outputs(graph, build_for_m55(graph, options).payload, calls,
                         round % 3 == 0 ? "cortex-m0plus" : "cortex-m55");
  }
}

// A side that needs far more memory than it returns.
Value bulky(Value x, double seed) {
  const Value wide = repeat(x + seed, {256});
  return reduce(kSum, view(wide * flip(wide, 0), {256, -1}), {0});
}

TEST(ControlFlow, TheSidesOfABranchShareMemory) {
  const auto ram_with = [](bool branches) {
    ir::Graph graph;
    const Value x = graph.add_input("x", {Dtype::Int32, {kWidth}});
    const Value y = bulky(x, 1);
    graph.add_output(
        "y", branches ? control::branch(gt(narrow(x, 0, 0, 1), 0), {y}, {bulky(x, 2)})[0] : y);
    return build_for_m55(lowered(graph)).memory.regions.front().used_bytes;
  };
  EXPECT_LT(ram_with(true), ram_with(false) + 128);
}

TEST(ControlFlow, TheSideThatIsNotTakenNeitherRunsNorFails) {
  ir::Graph source;
  const Value x = source.add_input("x", {Dtype::Int32, {1}});
  source.add_output("y", control::branch(ne(x, 0), {1000.0 / x}, {x - 1})[0]);
  const ir::Graph graph = lowered(source);
  const Program program = build_for_m55(graph);
  const Calls calls{{ir::Tensor::filled(Dtype::Int32, {1}, 0)}};
  const qemu::Measurements measured = expect_right_outputs(graph, program.payload, calls);
  for (std::size_t step = 0; step < program.step_layers.size(); ++step) {
    const std::string& op = program.layers[program.step_layers[step]].op;
    const bool is_skipped = op == "INTDIV" || op == "ELSE";
    EXPECT_EQ(measured.layer_runs[step], is_skipped ? 0 : 1) << op;
    EXPECT_EQ(measured.modelled[step].cycles() == 0, is_skipped) << op;
  }
  EXPECT_EQ(std::ranges::count(measured.layer_runs, 0), 3);
}

TEST(ControlFlow, ALoopIsWrittenOnceAndTimedInFull) {
  const auto measure = [](std::int64_t steps) {
    ir::Graph source;
    const Value x = source.add_input("x", {Dtype::Int32, {steps, kWidth}});
    const auto add = [](const Values& sum, const Values& items) {
      return control::Iteration{{sum[0] + items[0]}};
    };
    source.add_output("sum", control::scan({steps}, {select(x, 0, 0)}, {x}, add)[0]);
    const ir::Graph graph = lowered(source);
    const Bytes payload = build_for_m55(graph).payload;
    const qemu::Measurements measured = expect_right_outputs(graph, payload, calls_for(graph, 1));
    const timing::Tally total =
        std::accumulate(measured.modelled.begin(), measured.modelled.end(), timing::Tally{},
                        [](timing::Tally sum, const timing::Tally& more) { return sum += more; });
    return std::tuple(payload.size(), static_cast<double>(measured.instructions),
                      static_cast<double>(total.cycles()));
  };
  const auto [short_size, short_instructions, short_cycles] = measure(100);
  const auto [long_size, long_instructions, long_cycles] = measure(400);
  EXPECT_EQ(long_size, short_size);
  EXPECT_NEAR(long_instructions / short_instructions, 4, 0.1);
  EXPECT_NEAR(long_cycles / short_cycles, 4, 0.2);
}

TEST(ControlFlow, TheHostRefusesALoopThatDoesNotEnd) {
  ir::Graph graph;
  const Value x = graph.add_input("x", {Dtype::Bool, {1}});
  const auto stay = [](Value, const Values& carried) {
    return control::Iteration{.next = carried, .again = carried[0]};
  };
  graph.add_output("y",
                   control::loop(scalar(graph, Dtype::Int32, control::kNoLimit), x, {x}, stay)[0]);
  const std::vector inputs{ir::Tensor::filled(Dtype::Bool, {1}, 1)};
  EXPECT_THROW(eval::Evaluator(graph).run(inputs), Error);
}

}  // namespace
}  // namespace paddock::test
