#include "core/frontends/traced_loop.h"

#include <algorithm>
#include <unordered_map>

#include "core/frontends/control_flow.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"
#include "core/transforms/lower/constants.h"

namespace paddock {
namespace {

using ir::Dtype;
using ir::Value;
using ir::Values;

constexpr std::int64_t kNever = control::kNoLimit;
// Of a recurrent cell. A loop with a larger body is unrolled for fewer iterations.
constexpr std::int64_t kNodesPerStep = 64;

Value int32_of(ir::Graph& graph, const ir::Shape& shape, std::int64_t number) {
  return graph.constant(ir::Tensor::from_ints(Dtype::Int32, shape, ir::Ints{number}));
}

bool is_one_int32(Value x) { return x.dtype() == Dtype::Int32 && x.type().elements() == 1; }

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values picked(const Values& values, const std::vector<std::size_t>& positions) {
  Values result;
  for (const std::size_t position : positions) result.push_back(values[position]);
  return result;
}

ir::Attributes new_loop_id(const ir::Graph& graph) {
  return {{"id", static_cast<std::int64_t>(graph.size())}};
}

// The first of some indices that are known, adjacent and within an axis of this size.
std::optional<std::int64_t> start_of_run(Value indices, std::int64_t size) {
  const std::optional<ir::Ints> known = aten::known_ints(indices);
  if (!known || known->empty() || known->front() < 0 || known->back() >= size) return std::nullopt;
  const auto is_gap = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(*known, is_gap) != known->end()) return std::nullopt;
  return known->front();
}

// Indices that unrolling has made constant become slices, since not every target can gather.
Value copy_of(Value node, Values operands) {
  ir::Graph& graph = node.graph();
  const ir::OriginScope origin(graph, node);
  if (node.is(control::kLoop)) return graph.add(node.op(), std::move(operands), new_loop_id(graph));
  if (is_any(node, {&aten::kIndexSelect, &aten::kIndexPut}) && operands[1] != node.operand(1)) {
    const std::int64_t dim = node.attributes().integer("dim");
    if (const auto start = start_of_run(operands[1], operands[0].dim(dim))) {
      return node.is(aten::kIndexPut)
                 ? aten::slice_scatter(operands[0], operands[2], dim, *start, 1)
                 : aten::narrow(operands[0], dim, *start, operands[1].dim(0));
    }
  }
  return graph.add_like(node, std::move(operands));
}

void require_lasting_types(const Values& initial, const Values& next) {
  if (initial.size() != next.size())
    throw bad_input("the loop carries {} values, and its body {}", initial.size(), next.size());
  for (std::size_t i = 0; i < initial.size(); ++i) {
    if (initial[i].type() == next[i].type()) continue;
    throw unsupported("an iteration turns a carried value from {} into {}",
                      to_string(initial[i].type()), to_string(next[i].type()))
        .remedy("Memory is planned ahead. Carry a tensor of the full size, and write into that.");
  }
}

}  // namespace

LoopTrace begin_trace(ir::Graph& graph, Values initial) {
  const Value limit = int32_of(graph, {1}, control::kNoLimit);
  LoopTrace trace{std::move(initial), graph.add(control::kLoop, {limit}, new_loop_id(graph))};
  for (const Value value : trace.initial)
    trace.carried.push_back(control::result(trace.number, trace.carried.size(), value.type()));
  return trace;
}

TracedLoop::TracedLoop(LoopTrace trace, Value limit, Value enter)
    : trace_(std::move(trace)),
      limit_(limit ? limit : trace_.number.operand(0)),
      enter_(enter && known_condition(enter).value_or(false) ? Value{} : enter) {
  const auto& [next, collected, again] = trace_.iteration;
  require_lasting_types(trace_.initial, next);
  if (!is_one_int32(limit_)) throw bad_input("the loop's limit is not one integer");
  find_counters();
  count_ = count_iterations();
  if (count_ == kNever) throw bad_input("the loop never ends");

  const Values roots = joined(joined(next, collected), trace_.checks);
  for (const Value root : again ? joined(roots, {again}) : roots) ++uses_[root.id()];
  for (const Value node : nodes_behind(again ? joined(roots, {again}) : roots)) {
    for (const Value operand : node.operands()) ++uses_[operand.id()];
  }
  for (std::size_t slot = 0; slot < next.size(); ++slot) roles_.push_back(role_of(slot));
}

void TracedLoop::find_counters() {
  counters_[trace_.number.id()] = {0, 1};
  for (std::size_t slot = 0; slot < trace_.carried.size(); ++slot) {
    const Value carried = trace_.carried[slot];
    if (!is_one_int32(carried)) continue;
    const std::optional<ir::Ints> start = aten::known_ints(trace_.initial[slot]);
    const std::optional<std::int64_t> step = aten::distance(carried, trace_.iteration.next[slot]);
    if (start && step) counters_[carried.id()] = {start->front(), *step};
  }
}

std::optional<TracedLoop::Counter> TracedLoop::as_counter(Value x) const {
  if (!is_one_int32(x)) return std::nullopt;
  const auto [base, scale, offset] = aten::linear_form(x);
  if (!base) return Counter{offset};
  const auto found = counters_.find(base.id());
  if (found == counters_.end()) return std::nullopt;
  const Counter counter{found->second.start * scale + offset, found->second.step * scale};
  const bool fits = std::max(std::abs(counter.start), std::abs(counter.step)) <= INT32_MAX;
  return fits ? std::optional(counter) : std::nullopt;
}

// The number of the first iteration in which the condition is false.
std::optional<std::int64_t> TracedLoop::first_false(Value condition, int depth) const {
  while (condition.is(aten::kView)) condition = condition.operand(0);
  if (const std::optional<bool> known = known_condition(condition)) return *known ? kNever : 0;
  if (condition.is(aten::kLogicalAnd) && depth > 0) {
    const std::optional<std::int64_t> a = first_false(condition.operand(0), depth - 1);
    const std::optional<std::int64_t> b = first_false(condition.operand(1), depth - 1);
    return a && b ? std::min(a, b) : std::nullopt;
  }
  const bool is_negated = condition.is(aten::kLogicalNot);
  const Value test = is_negated ? condition.operand(0) : condition;
  if (!is_any(test, {&aten::kGe, &aten::kGt}) && !(is_negated && test.is(aten::kEq)))
    return std::nullopt;
  const std::optional<Counter> greater = as_counter(test.operand(is_negated ? 1 : 0));
  const std::optional<Counter> lesser = as_counter(test.operand(is_negated ? 0 : 1));
  if (!greater || !lesser) return std::nullopt;
  const std::int64_t gap = greater->start - lesser->start;
  const std::int64_t closing = lesser->step - greater->step;
  if (test.is(aten::kEq)) {
    if (gap == 0) return 0;
    // Counters that pass each other may still meet once they have wrapped.
    const bool meets = closing != 0 && gap % closing == 0 && gap / closing > 0;
    return meets ? std::optional(gap / closing) : std::nullopt;
  }
  const std::int64_t room = gap - (test.is(aten::kGt) != is_negated ? 1 : 0);
  if (room < 0) return 0;
  return closing > 0 ? room / closing + 1 : kNever;
}

std::optional<std::int64_t> TracedLoop::count_iterations() const {
  constexpr int kMaxConjunctions = 4;
  if (enter_) return known_condition(enter_) ? std::optional(0) : std::nullopt;
  const Value again = trace_.iteration.again;
  const std::optional<ir::Ints> limit = aten::known_ints(limit_);
  const std::optional<std::int64_t> last = again ? first_false(again, kMaxConjunctions) : kNever;
  if (!limit || !last) return std::nullopt;
  return std::clamp<std::int64_t>(limit->front(), 0, *last + 1);
}

TracedLoop::Role TracedLoop::role_of(std::size_t slot) const {
  const Value carried = trace_.carried[slot];
  const Value next = trace_.iteration.next[slot];
  if (next == carried || carried.type().elements() == 0 || count_ == 0) return Role::Unchanged;
  if (!count_) return Role::Carried;
  if (const auto counter = counters_.find(carried.id()); counter != counters_.end())
    return std::abs(counter->second.at(*count_)) <= INT32_MAX ? Role::Counts : Role::Carried;
  const bool writes_a_row = next.is(aten::kIndexPut) && next.operand(0) == carried &&
                            next.operand(1).type().elements() == 1 &&
                            carried.dim(next.attributes().integer("dim")) == count_;
  const bool is_only_written =
      uses_.at(next.id()) == 1 && writes_a_row && uses_.at(carried.id()) == 1;
  return is_only_written ? fill_order(next.operand(1)) : Role::Carried;
}

// Formats wrap and clamp an index in many ways, so it is tried in every iteration.
TracedLoop::Role TracedLoop::fill_order(Value position) const {
  constexpr std::int64_t kMostTried = 1 << 14;
  const auto is_known = [&](Value node) {
    if (node.id() < trace_.number.id()) return lower::is_constant_expression(node);
    return counters_.contains(node.id()) || !(control::is_control(node) || node.is(ir::kInput));
  };
  if (*count_ > kMostTried || !is_known(position)) return Role::Carried;
  for (const Value node : nodes_behind({position})) {
    if (!std::ranges::all_of(node.operands(), is_known)) return Role::Carried;
  }
  bool is_forwards = true;
  bool is_backwards = true;
  for (std::int64_t number = 0; number < *count_; ++number) {
    const auto substitute = [&](Value node) -> std::optional<ir::Tensor> {
      const auto counter = counters_.find(node.id());
      if (counter == counters_.end()) return std::nullopt;
      return ir::Tensor::from_ints(Dtype::Int32, node.shape(),
                                   ir::Ints{counter->second.at(number)});
    };
    const std::int64_t row = lower::evaluate(position, substitute).int_at(0);
    is_forwards &= row == number;
    is_backwards &= row == *count_ - 1 - number;
    if (!is_forwards && !is_backwards) return Role::Carried;
  }
  return is_forwards ? Role::FilledForwards : Role::FilledBackwards;
}

// Those of the body, operands first, and with the carried placeholders.
Values TracedLoop::nodes_behind(Values roots) const {
  return nodes_within(std::move(roots), [&](Value node) { return node.id() > trace_.number.id(); });
}

// Those that must be carried for the roots, and for the loop to end.
TracedLoop::Slots TracedLoop::slots_behind(Values roots) const {
  if (!count_ && trace_.iteration.again) roots.push_back(trace_.iteration.again);
  std::vector<bool> is_needed(roles_.size());
  Slots slots;
  while (!roots.empty()) {
    for (const Value node : nodes_behind(std::exchange(roots, {}))) {
      if (node.operand(0) != trace_.number || !node.is(control::kResult)) continue;
      const std::size_t slot = control::slot_of(node);
      if (roles_[slot] != Role::Carried || is_needed[slot]) continue;
      is_needed[slot] = true;
      slots.push_back(slot);
      roots.push_back(trace_.iteration.next[slot]);
    }
  }
  return slots;
}

Values TracedLoop::copy(const Values& roots, Value number, const Slots& slots,
                        const Values& carried) const {
  using aten::operator*;
  using aten::operator+;
  std::unordered_map<std::size_t, Value> copies{{trace_.number.id(), number}};
  for (std::size_t i = 0; i < slots.size(); ++i) copies[trace_.carried[slots[i]].id()] = carried[i];
  for (std::size_t slot = 0; slot < roles_.size(); ++slot) {
    const Value placeholder = trace_.carried[slot];
    if (roles_[slot] == Role::Unchanged) copies[placeholder.id()] = trace_.initial[slot];
    if (roles_[slot] != Role::Counts) continue;
    const auto [start, step] = counters_.at(placeholder.id());
    const Value steps = step == 1 ? number : number * static_cast<double>(step);
    copies[placeholder.id()] =
        aten::view(start == 0 ? steps : steps + static_cast<double>(start), placeholder.shape());
  }
  const auto copies_of = [&](ir::Operands originals) {
    Values result(originals.begin(), originals.end());
    for (Value& value : result) {
      if (const auto found = copies.find(value.id()); found != copies.end()) value = found->second;
    }
    return result;
  };
  for (const Value node : nodes_behind(roots)) {
    if (!copies.contains(node.id())) copies[node.id()] = copy_of(node, copies_of(node.operands()));
  }
  return copies_of(roots);
}

control::Iteration TracedLoop::iterate(Value number, const Slots& slots, const Values& carried,
                                       const Values& collected) const {
  const Value again = count_ ? Value{} : trace_.iteration.again;
  Values roots = joined(picked(trace_.iteration.next, slots), collected);
  if (again) roots.push_back(again);
  const Values made = copy(roots, number, slots, carried);
  const auto split = made.begin() + std::ssize(slots);
  return {
      {made.begin(), split}, {split, split + std::ssize(collected)}, again ? made.back() : Value{}};
}

Values TracedLoop::unroll(const Slots& slots, const Values& collected) const {
  ir::Graph& graph = trace_.number.graph();
  Values carried = picked(trace_.initial, slots);
  std::vector<Values> rows(collected.size());
  for (std::int64_t number = 0; number < *count_; ++number) {
    control::Iteration made = iterate(int32_of(graph, {1}, number), slots, carried, collected);
    carried = std::move(made.next);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(made.collected[i]);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ir::Shape none = collected[i].shape();
    none.insert(none.begin(), 0);
    carried.push_back(rows[i].empty() ? graph.constant({collected[i].dtype(), none, {}})
                                      : aten::stack(rows[i], 0));
  }
  return carried;
}

Values TracedLoop::repeat(const Values& initial, const control::LoopBody& body) const {
  return count_ ? control::loop(int32_of(limit_.graph(), {1}, *count_), {}, initial, body)
                : control::loop(limit_, enter_, initial, body);
}

Values TracedLoop::build(std::int64_t most_unrolled) const {
  const Values& next = trace_.iteration.next;
  const auto axis_of = [&](std::size_t slot) { return next[slot].attributes().integer("dim"); };
  Slots slots;
  Values collected;
  for (std::size_t slot = 0; slot < roles_.size(); ++slot) {
    if (roles_[slot] == Role::Carried) slots.push_back(slot);
    if (roles_[slot] == Role::FilledForwards || roles_[slot] == Role::FilledBackwards)
      collected.push_back(aten::squeeze(next[slot].operand(2), {axis_of(slot)}));
  }
  collected = joined(collected, trace_.iteration.collected);

  const Values body = nodes_behind(joined(picked(next, slots), collected));
  // Nothing could be fused across the copies of a branch or of an inner loop.
  const auto is_construct = [](Value node) {
    return is_any(node, {&control::kBranch, &control::kRepeat});
  };
  const bool unrolls =
      count_ && (*count_ <= 1 || std::ranges::none_of(body, is_construct)) &&
      *count_ * std::max(std::ssize(body), kNodesPerStep) <= most_unrolled * kNodesPerStep;
  const Values made =
      unrolls ? unroll(slots, collected)
              : repeat(picked(trace_.initial, slots), [&](Value number, const Values& carried) {
                  return iterate(number, slots, carried, collected);
                });

  Values results = trace_.initial;
  auto value = made.begin();
  for (const std::size_t slot : slots) results[slot] = *value++;
  for (std::size_t slot = 0; slot < roles_.size(); ++slot) {
    const Value carried = trace_.carried[slot];
    if (roles_[slot] == Role::Counts)
      results[slot] = int32_of(carried.graph(), carried.shape(), as_counter(carried)->at(*count_));
    if (roles_[slot] == Role::FilledForwards)
      results[slot] = aten::movedim(*value++, 0, axis_of(slot));
    if (roles_[slot] == Role::FilledBackwards)
      results[slot] = aten::movedim(aten::flip(*value++, 0), 0, axis_of(slot));
  }
  results.insert(results.end(), value, made.end());
  return results;
}

Values TracedLoop::build_checks() const {
  const Values& checks = trace_.checks;
  if (checks.empty()) return {};
  const Slots slots = slots_behind(checks);
  Values initial = picked(trace_.initial, slots);
  for (const Value check : checks) initial.push_back(aten::full_like(check, 1));
  const Values results = repeat(initial, [&](Value number, const Values& carried) {
    control::Iteration made = iterate(number, slots, carried, checks);
    for (const Value holds : std::exchange(made.collected, {}))
      made.next.push_back(aten::logical_and(carried[made.next.size()], holds));
    return made;
  });
  return {results.begin() + std::ssize(slots), results.end()};
}

}  // namespace paddock
