#include "core/frontends/control_flow.h"

#include <algorithm>

#include "core/frontends/traced_loop.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock {
namespace {

using aten::Assumption;
using ir::Value;
using ir::Values;

constexpr int kMaxNesting = 8;

bool needs_no_check(const Assumption& assumption) {
  const std::optional<ir::Ints> known = aten::known_ints(assumption.holds);
  return assumption.holds.type().elements() == 0 || (known && std::ranges::count(*known, 0) == 0);
}

Values conditions_of(const std::vector<Assumption>& assumptions) {
  Values conditions;
  for (const Assumption& assumption : assumptions) conditions.push_back(assumption.holds);
  return conditions;
}

Values plain(Values values) {
  for (Value& value : values) value = aten::retype(value, {});
  return values;
}

// Whether a loop makes an iteration. Null unless the data decide.
Value whether_it_starts(Value limit, Value enter) {
  Value starts;
  for (const Value part : {limit ? aten::gt(limit, 0) : Value{}, enter}) {
    if (!part || known_condition(part).has_value()) continue;
    const Value holds = aten::view(aten::cast(part, ir::Dtype::Bool), {});
    starts = starts ? aten::logical_and(starts, holds) : holds;
  }
  return starts;
}

}  // namespace

std::optional<bool> known_condition(Value condition) {
  if (condition.type().elements() != 1) throw bad_input("the condition is not one value");
  const std::optional<ir::Ints> known = aten::known_ints(aten::cast(condition, ir::Dtype::Bool));
  return known ? std::optional(known->front() != 0) : std::nullopt;
}

std::vector<Assumption> ControlFlow::nested(const std::function<void()>& build) {
  if (depth_ == kMaxNesting) {
    throw unsupported("branches and loops nest more than {} deep", kMaxNesting)
        .remedy("Put some of them one after another.");
  }
  std::vector<Assumption> assumed;
  const auto leave = [&] {
    --depth_;
    assumptions_.swap(assumed);
  };
  ++depth_;
  assumptions_.swap(assumed);
  try {
    build();
  } catch (...) {
    leave();
    throw;
  }
  leave();
  std::erase_if(assumed, needs_no_check);
  return assumed;
}

// The checks get a branch or a loop of their own, which the program does not hold.
void ControlFlow::side(Value condition, bool if_true, const std::function<void()>& build) {
  const std::size_t first = graph_.size();
  const std::vector<Assumption> assumed = nested(build);
  if (!known_condition(condition).has_value()) guards_.mark_conditional(graph_, first);
  if (assumed.empty()) return;
  const Values own = conditions_of(assumed);
  Values passed;
  for (const Value holds : own) passed.push_back(aten::full_like(holds, 1));
  const Values guarded = branch(condition, if_true ? own : passed, if_true ? passed : own);
  for (std::size_t i = 0; i < assumed.size(); ++i)
    assumptions_.push_back({guarded[i], assumed[i].otherwise});
}

Values ControlFlow::branch(Value condition, const Values& if_true, const Values& if_false) const {
  if (const std::optional<bool> known = known_condition(condition))
    return *known ? if_true : if_false;
  const Value holds = aten::cast(condition, ir::Dtype::Bool);
  const Values true_side = guards_.guarded(if_true, holds);
  return control::branch(condition, true_side, guards_.guarded(if_false, aten::logical_not(holds)));
}

std::optional<Values> ControlFlow::loop(Value limit, Value enter, const Values& initial,
                                        const Body& body) {
  LoopTrace trace = begin_trace(graph_, plain(initial));
  const std::size_t first = graph_.size();
  std::optional<control::Iteration> made;
  const std::vector<Assumption> assumed = nested([&] { made = body(trace.number, trace.carried); });
  if (!made) return std::nullopt;
  trace.iteration = {plain(made->next), plain(made->collected), made->again};
  trace.checks = conditions_of(assumed);
  if (const Value starts = whether_it_starts(limit, enter)) {
    guards_.mark_conditional(graph_, first);
    auto& [next, collected, again] = trace.iteration;
    for (Values* values : {&next, &collected, &trace.checks})
      *values = guards_.guarded(*values, starts);
    if (again) again = guards_.guarded({again}, starts).front();
  }

  const TracedLoop traced(std::move(trace), limit, enter);
  Values results = traced.build(most_unrolled_);
  const Values throughout = traced.build_checks();
  for (std::size_t i = 0; i < assumed.size(); ++i)
    assumptions_.push_back({throughout[i], assumed[i].otherwise});
  return results;
}

}  // namespace paddock
