#include "tests/core/runner/control_programs.h"

#include <random>

#include "core/backends/refused.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/build.h"
#include "core/ir/rewrite.h"
#include "core/pipeline/fallback.h"
#include "core/pipeline/registry.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/layout/choose_layouts.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/lower/portable.h"
#include "core/transforms/simplify/simplify.h"

namespace paddock::test {
namespace {

using namespace aten;  // NOLINT(google-build-using-namespace): formulas of its operators.
using control::Iteration;
using ir::Values;

constexpr std::int64_t kElements = 12;
constexpr int kLargest = 1023;  // Of any value that a program keeps.

Value wrapped(Value x) { return apply(kBitwiseAnd, x, kLargest); }
Value first_of(Value x) { return narrow(view(x, {-1}), 0, 0, 1); }
Value is_large(Value x) { return gt(first_of(x), kLargest / 2.0 + 0.5); }
Value mixed(Value a, Value b) { return wrapped(a * 3 + b); }
Value count_of(Value like, std::int64_t count) {
  return scalar(like.graph(), Dtype::Int32, static_cast<double>(count));
}

Value add_state(ir::Graph& graph) {
  return graph.add_state(fmt::format("state_{}", graph.states().size()),
                         ir::Tensor::filled(Dtype::Int32, {kElements}, 700));
}

// Operators fall back by their origin, so each gets its own.
template <typename Body>
ir::Graph program_of(Body body) {
  ir::Graph graph;
  const Value x = graph.add_input("x", {Dtype::Int32, {kElements}});
  const Value y = graph.add_input("y", {Dtype::Int32, {kElements}});
  for (const Value result : body(x, y)) graph.add_output("result", result);
  return ir::rebuild(graph, [](ir::Graph& target, Value node, Values operands) {
    const ir::OriginScope scope(target, ir::Origin{.node = fmt::format("node_{}", node.id())});
    return target.add_like(node, std::move(operands));
  });
}

Values two_branches(Value x, Value y) {
  const Value first = control::branch(is_large(x), {x + y}, {x * 2})[0];
  const Value second = control::branch(is_large(y), {y - x}, {y})[0];
  return {first, second};
}

// The flag is carried too, and the loop must go by its old value.
Values swaps(Value x, Value y) {
  const Values initial{view(x, {3, 4}), y, is_large(x), is_large(y)};
  const Values last = control::loop(count_of(x, 3), {}, initial, [](Value, const Values& old) {
    return Iteration{.next = {view(old[1], {3, 4}), view(old[0], {-1}), old[3], old[2]},
                     .again = old[2]};
  });
  return {last[0], last[1]};
}

Values nested_loops(Value x, Value y) {
  const auto outer = [&](Value number, const Values& carried) {
    const auto inner = [&](Value, const Values& sums) { return Iteration{{sums[0] + y}}; };
    const Value sum =
        control::loop(number, {}, carried, inner)[0];  // At first it has no iteration.
    return Iteration{{sum}, {sum}};
  };
  return control::loop(count_of(x, 3), {}, {x}, outer);
}

Values loop_on_state(Value x, Value /*y*/) {
  const Value state = add_state(x.graph());
  const auto body = [&](Value, const Values& carried) {
    const Value next = mixed(carried[0], state);
    return Iteration{.next = {next}, .again = is_large(next)};
  };
  x.graph().update_state(0, control::loop(count_of(x, 5), is_large(x), {x}, body)[0]);
  return {state};
}

Values backward_scan(Value x, Value y) {
  const auto step = [](const Values& carried, const Values& items) {
    const Value next = carried[0] * 2 + items[0];
    return Iteration{{next}, {next}};
  };
  return control::scan({.steps = 4, .backwards = true}, {narrow(y, 0, 0, 3)}, {view(x, {4, 3})},
                       step);
}

// All values have kElements, in various shapes, so that many are views of others.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint32_t seed) : random_(seed) {}

  Values build(Value x, Value y, int size) {
    ir::Graph& graph = x.graph();
    Values pool{x, y};
    for (int count = below(3); count > 0; --count) pool.push_back(add_state(graph));
    pool = grown(std::move(pool), size);
    for (std::size_t i = 0; i < graph.states().size(); ++i)
      graph.update_state(i, view(pick(pool), {kElements}));
    return {pool.back(), pick(pool), pick(pool)};
  }

 private:
  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  Value pick(const Values& pool) {
    const std::size_t reach = below(2) == 0 ? pool.size() : std::min<std::size_t>(pool.size(), 3);
    return pool[pool.size() - 1 - below(reach)];
  }

  Values some_of(const Values& pool) {
    Values values(1 + below(3));
    for (Value& value : values) {
      const int rows = 1 + below(4);
      value = view(pick(pool), {rows, -1});
    }
    return values;
  }

  Values picked_like(const Values& pool, Values likes) {
    for (Value& like : likes) like = view(pick(pool), like.shape());
    return likes;
  }

  static Values joined(Values pool, const Values& more) {
    pool.insert(pool.end(), more.begin(), more.end());
    return pool;
  }

  Values grown(Values pool, int size) {
    for (int count = 0; count < size; ++count) {
      const int kind = size > 1 ? below(6) : 0;
      const Values more = kind < 3    ? arithmetic(pool)
                          : kind == 3 ? branch(pool, size / 2)
                          : kind == 4 ? loop(pool, size / 2)
                                      : scan(pool, size / 2);
      pool = joined(std::move(pool), more);
    }
    return pool;
  }

  Values arithmetic(const Values& pool) {
    const Value a = pick(pool);
    return {mixed(a, view(pick(pool), a.shape()))};
  }

  Values branch(const Values& pool, int size) {
    const Values if_true = some_of(grown(pool, size));
    const Values if_false = picked_like(grown(pool, size), if_true);
    return control::branch(is_large(pick(pool)), if_true, if_false);
  }

  Values loop(const Values& pool, int size) {
    const Values initial = some_of(pool);
    const Value limit = below(2) == 0 ? count_of(initial[0], 1 + below(3))
                                      : apply(kBitwiseAnd, first_of(pick(pool)), 3);
    const Value enter = below(3) == 0 ? is_large(pick(pool)) : Value{};
    return control::loop(limit, enter, initial, [&](Value number, const Values& carried) {
      const Value counted = wrapped(carried[0] + view(number, {1, 1}));
      const Values inner = grown(joined(joined(pool, {counted}), carried), size);
      return Iteration{.next = picked_like(inner, carried),
                       .again = below(2) == 0 ? is_large(pick(inner)) : Value{}};
    });
  }

  Values scan(const Values& pool, int size) {
    const control::Scan how{.steps = 3, .backwards = below(2) == 0};
    const Values initial = some_of(pool);
    const auto step = [&](const Values& carried, const Values& items) {
      const Value item = cat({items[0], items[0], items[0]}, 0);
      const Values inner = grown(joined(joined(pool, carried), {item}), size);
      return Iteration{picked_like(inner, carried), {narrow(view(pick(inner), {-1}), 0, 2, 4)}};
    };
    return control::scan(how, initial, {view(pick(pool), {3, 4})}, step);
  }

  std::mt19937 random_;
};

Program build_lowered(ir::Graph graph, const Target& target, const BackendOptions& options) {
  const Backend& backend = backend_for(target);
  graph = simplify(graph);
  if (backend.before_layout != nullptr) graph = simplify(backend.before_layout(graph, target));
  graph = simplify(choose_layouts(graph, 6));
  if (backend.after_layout != nullptr) graph = backend.after_layout(graph, target);
  return backend.build({graph, signature_of(graph), target, options});
}

}  // namespace

std::map<std::string, ir::Graph> named_control_programs() {
  std::map<std::string, ir::Graph> programs;
  programs["two_branches"] = program_of(two_branches);
  programs["swaps"] = program_of(swaps);
  programs["nested_loops"] = program_of(nested_loops);
  programs["loop_on_state"] = program_of(loop_on_state);
  programs["backward_scan"] = program_of(backward_scan);
  return programs;
}

ir::Graph random_control_program(std::uint32_t seed, int size) {
  return program_of([&](Value x, Value y) { return RandomProgram(seed).build(x, y, size); });
}

// The first four go through all outcomes of `is_large` on both inputs.
std::vector<std::vector<ir::Tensor>> calls_for(const ir::Graph& graph) {
  std::mt19937 random(graph.size());
  std::vector<std::vector<ir::Tensor>> calls(6);
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (const int input : {0, 1}) {
      ir::Ints numbers(kElements);
      for (std::int64_t& number : numbers) number = static_cast<int>(random() & kLargest);
      numbers[0] = numbers[0] % 500 + ((call >> input & 1) == 0 ? 520 : 0);
      calls[call].push_back(ir::Tensor::from_ints(Dtype::Int32, {kElements}, numbers));
    }
  }
  return calls;
}

Program compile_for(const ir::Graph& graph, std::string_view target_name,
                    const memory::Options& memory) {
  const Target target = find_target(target_name);
  const ir::Graph folded = fold::fold(graph);
  FallbackSet fallback;
  if (!backend_for(target).has_delegate) fallback = FallbackSet::everything("no delegate");
  const auto falls_back = [&](Value node) { return fallback.contains(node); };
  for (;;) {
    try {
      return build_lowered(lower::to_tosa(folded, {falls_back, lower::to_portable}), target,
                           {.memory = memory, .tool = ".venv/bin/vela"});
    } catch (const Refused& refused) {
      if (!fallback.add(refused)) throw;
    }
  }
}

}  // namespace paddock::test
