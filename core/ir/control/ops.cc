#include "core/ir/control/ops.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"

namespace paddock::control {
namespace {

using ir::Attributes;
using ir::Operands;
using ir::Type;

Type condition_type() { return {ir::Dtype::Bool, {1}}; }
Type count_type() { return {ir::Dtype::Int32, {1}}; }

bool have_equal_types(Operands a, Operands b) {
  return std::ranges::equal(a, b, {}, &Value::type, &Value::type);
}

Type infer_branch(Operands operands, const Attributes& /*attributes*/) {
  ensure(operands.size() % 2 == 1 && operands[0].type() == condition_type(),
         "it takes a condition and two lists of values");
  const std::size_t slots = operands.size() / 2;
  ensure(have_equal_types(operands.subspan(1, slots), operands.last(slots)),
         "its sides give different types");
  return condition_type();
}

Type infer_loop(Operands operands, const Attributes& attributes) {
  ensure(!operands.empty() && operands[0].type() == count_type() && attributes.has("id"),
         "it takes a limit and an id");
  return count_type();
}

Type infer_repeat(Operands operands, const Attributes& attributes) {
  ensure(operands.size() >= 2 && operands[0].is(kLoop) && operands[1].type() == condition_type(),
         "it takes a loop and a condition");
  const Operands initial = operands[0].operands().subspan(1);
  ensure(attributes.integer("carried") == std::ssize(initial) &&
             operands.size() >= 2 + initial.size() &&
             have_equal_types(initial, operands.subspan(2, initial.size())),
         "a carried value changes its type");
  return count_type();
}

Type infer_result(Operands operands, const Attributes& attributes) {
  ensure(operands.size() == 1 && is_any(operands[0], {&kBranch, &kLoop, &kRepeat}),
         "it takes a branch, a loop or a repeat");
  return {attributes.dtype("dtype"), attributes.ints("shape")};
}

}  // namespace

const ir::Op kBranch{"control.branch", infer_branch};
const ir::Op kLoop{"control.loop", infer_loop};
const ir::Op kRepeat{"control.repeat", infer_repeat};
const ir::Op kResult{"control.result", infer_result};

std::span<const ir::Op* const> all_ops() {
  static constexpr std::array kAll = {&kBranch, &kLoop, &kRepeat, &kResult};
  return kAll;
}

bool is_control(Value node) { return is_any(node, {&kBranch, &kLoop, &kRepeat, &kResult}); }

bool has_control_flow(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), is_control);
}

Branch::Branch(Value branch)
    : condition(branch.operand(0)),
      if_true(branch.operands().subspan(1, branch.operands().size() / 2)),
      if_false(branch.operands().last(if_true.size())) {}

Loop::Loop(Value repeat)
    : start(repeat.operand(0)),
      limit(start.operand(0)),
      again(repeat.operand(1)),
      initial(start.operands().subspan(1)),
      next(repeat.operands().subspan(2, initial.size())),
      collected(repeat.operands().subspan(2 + initial.size())) {}

std::optional<std::int64_t> Loop::iterations() const {
  if (limit.constant() == nullptr || again.constant() == nullptr) return std::nullopt;
  const std::int64_t most = std::max<std::int64_t>(limit.constant()->int_at(0), 0);
  return again.constant()->int_at(0) != 0 ? most : std::min<std::int64_t>(most, 1);
}

Value result(Value owner, std::size_t slot, const Type& type) {
  return owner.graph().add(
      kResult, {owner},
      {{"slot", static_cast<std::int64_t>(slot)}, {"dtype", type.dtype}, {"shape", type.shape}});
}

std::size_t slot_of(Value result) { return result.attributes().integer("slot"); }

std::optional<std::size_t> slot_filled_by(Value owner, std::size_t operand) {
  const std::size_t first = owner.is(kRepeat) ? 2 : 1;
  if (operand < first) return std::nullopt;
  return owner.is(kBranch) ? (operand - first) % (owner.operands().size() / 2) : operand - first;
}

Value construct_of(Value owner) { return owner.is(kRepeat) ? owner.operand(0) : owner; }

Slots::Slots(const Values& nodes) {
  for (const Value node : nodes) {
    if (node.is(kRepeat)) repeats_[node.operand(0).id()] = node;
  }
}

Value Slots::owner_of(Value result) const {
  const Value owner = result.operand(0);
  return owner.is(kLoop) ? repeats_.at(owner.id()) : owner;
}

Values Slots::sources_of(Value result) const {
  const Value owner = owner_of(result);
  const std::size_t slot = slot_of(result);
  if (owner.is(kBranch)) return {Branch(owner).if_true[slot], Branch(owner).if_false[slot]};
  const Loop loop(owner);
  if (slot >= loop.next.size()) return {loop.collected[slot - loop.next.size()]};
  return {loop.initial[slot], loop.next[slot]};
}

}  // namespace paddock::control
