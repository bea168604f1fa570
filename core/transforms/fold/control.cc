// Drops the parts of branches and loops that no call needs.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/ir/aten/build.h"
#include "core/ir/control/blocks.h"
#include "core/ir/control/ops.h"
#include "core/transforms/fold/rewrites.h"

namespace paddock::fold {
namespace {

using ir::Uses;
using ir::Value;
using ir::Values;

Value take_known_side(Value node, const Uses& /*uses*/) {
  if (!node.operand(0).is(control::kBranch)) return {};
  const control::Branch branch(node.operand(0));
  const Value if_true = branch.if_true[control::slot_of(node)];
  const Value if_false = branch.if_false[control::slot_of(node)];
  if (const ir::Tensor* known = branch.condition.constant())
    return known->int_at(0) != 0 ? if_true : if_false;
  return if_true == if_false ? if_true : Value{};
}

// The last row that a loop collected, if the loop carries that value too.
Value last_row(Value rows) {
  if (!rows.is(control::kResult) || !rows.operand(0).is(control::kRepeat)) return {};
  const control::Loop loop(rows.operand(0));
  const std::size_t slot = control::slot_of(rows);
  if (slot < loop.next.size()) return {};
  const auto carried = std::ranges::find(loop.next, loop.collected[slot - loop.next.size()]);
  if (carried == loop.next.end()) return {};
  return control::result(rows.operand(0), carried - loop.next.begin(), carried->type());
}

// A classifier reads only the last step of a recurrent layer, which then need not keep the others.
Value read_last_step(Value node, const Uses& /*uses*/) {
  const Value sliced = node.operand(0);
  const bool is_moved = sliced.is(aten::kPermute) || sliced.is(aten::kView);
  const Value rows = is_moved ? sliced.operand(0) : sliced;
  const Value row = last_row(rows);
  const std::int64_t axis = node.attributes().integer("dim");
  if (!row || sliced.dim(axis) != rows.dim(0) ||
      node.attributes().integer("start") != rows.dim(0) - 1)
    return {};
  if (!sliced.is(aten::kPermute))
    return aten::span_of(sliced.shape(), 0, axis) == 1 ? aten::view(row, node.shape()) : Value{};
  const ir::Ints& dims = sliced.attributes().ints("dims");
  return dims[axis] == 0 ? aten::permute(aten::unsqueeze(row, 0), dims) : Value{};
}

constexpr std::array kControlRewrites{
    ir::Rewrite{"a known condition takes its side", &control::kResult, take_known_side},
    ir::Rewrite{"the last step of a loop is what it leaves", &aten::kSlice, read_last_step},
};

std::size_t slot_count(Value owner) {
  return owner.is(control::kBranch) ? owner.operands().size() / 2 : owner.operands().size() - 2;
}

// By the id of each kBranch and kRepeat. What a loop carries is needed by the loop itself.
std::map<std::size_t, std::set<std::size_t>> needed_slots(const Values& nodes) {
  std::map<std::size_t, std::set<std::size_t>> needed;
  for (const Value node : nodes) {
    if (node.is(control::kResult)) needed[node.operand(0).id()].insert(control::slot_of(node));
    if (!node.is(control::kRepeat)) continue;
    for (std::size_t slot = 0; slot < control::Loop(node).next.size(); ++slot)
      needed[node.id()].insert(slot);
  }
  return needed;
}

std::optional<ir::Graph> without_unread_slots(const ir::Graph& graph,
                                              ir::Counterparts& counterparts) {
  const Values nodes = graph.nodes();
  auto needed = needed_slots(nodes);
  const auto has_unread = [&](Value node) {
    return is_any(node, {&control::kBranch, &control::kRepeat}) &&
           needed[node.id()].size() < slot_count(node);
  };
  if (std::ranges::none_of(nodes, has_unread)) return std::nullopt;

  const auto translate = [&](ir::Graph& target, Value node, Values operands) {
    if (node.is(control::kResult) && has_unread(node.operand(0))) {
      const std::set<std::size_t>& slots = needed[node.operand(0).id()];
      const auto slot = std::distance(slots.begin(), slots.find(control::slot_of(node)));
      return control::result(operands[0], slot, node.type());
    }
    if (!has_unread(node)) return target.add_like(node, std::move(operands));
    Values kept;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const std::optional<std::size_t> slot = control::slot_filled_by(node, i);
      if (!slot || needed[node.id()].contains(*slot)) kept.push_back(operands[i]);
    }
    return target.add_like(node, std::move(kept));
  };
  return ir::rebuild(graph, translate, &counterparts);
}

// By the id of each branch that lies within another of the same condition, the side that it takes.
std::map<std::size_t, bool> decided_branches(const ir::Graph& graph) {
  using Kind = control::Statement::Kind;
  std::map<std::size_t, bool> sides;
  std::vector<control::Statement> open;
  for (const control::Statement& statement : control::linearize(graph.nodes(), graph.results())) {
    for (const control::Statement& outer : open) {
      if (statement.kind == Kind::If && outer.kind != Kind::Loop &&
          outer.node.operand(0) == statement.node.operand(0))
        sides[statement.node.id()] = outer.kind == Kind::If;
    }
    control::track_blocks(open, statement);
  }
  return sides;
}

}  // namespace

std::span<const ir::Rewrite> control_rewrites() { return kControlRewrites; }

std::optional<ir::Graph> with_less_control_flow(const ir::Graph& graph,
                                                ir::Counterparts& counterparts) {
  if (!control::has_control_flow(graph)) return std::nullopt;
  const std::map<std::size_t, bool> sides = decided_branches(graph);
  if (sides.empty()) return without_unread_slots(graph, counterparts);
  const auto translate = [&](ir::Graph& target, Value node, Values operands) {
    const auto side = node.is(control::kResult) ? sides.find(node.operand(0).id()) : sides.end();
    if (side == sides.end()) return target.add_like(node, std::move(operands));
    const control::Branch branch(operands[0]);
    return (side->second ? branch.if_true : branch.if_false)[control::slot_of(node)];
  };
  return ir::rebuild(graph, translate, &counterparts);
}

}  // namespace paddock::fold
