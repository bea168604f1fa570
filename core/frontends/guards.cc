#include "core/frontends/guards.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/control/build.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/lower/constants.h"

namespace paddock {
namespace {

using ir::Value;
using ir::Values;

// An operand that can make its node fail or never end.
struct Hazard {
  std::size_t operand = 0;
  double harmless = 0;
};

std::optional<Hazard> hazard_of(Value node) {
  if (node.is(control::kLoop)) {
    const std::optional<ir::Ints> limit = aten::known_ints(node.operand(0));
    if (limit && limit->front() < control::kNoLimit) return std::nullopt;
    return Hazard{0, 0};
  }
  const bool takes_indices = is_any(
      node, {&aten::kIndexSelect, &aten::kGather, &aten::kIndexPut, &custom::kScatterReduce});
  if (!takes_indices && !node.is(aten::kDiv)) return std::nullopt;
  if (lower::is_constant_expression(node.operand(1))) return std::nullopt;
  return Hazard{1, takes_indices ? 0.0 : 1.0};
}

}  // namespace

Values nodes_within(Values roots, const std::function<bool(Value)>& is_in_part) {
  Values nodes;
  std::unordered_set<std::size_t> seen;
  while (!roots.empty()) {
    const Value node = roots.back();
    roots.pop_back();
    if (node.operands().empty() || !is_in_part(node) || !seen.insert(node.id()).second) continue;
    nodes.push_back(node);
    roots.insert(roots.end(), node.operands().begin(), node.operands().end());
  }
  std::ranges::sort(nodes, {}, &Value::id);
  return nodes;
}

void Guards::mark_conditional(const ir::Graph& graph, std::size_t first) {
  is_conditional_.resize(first);
  is_conditional_.resize(graph.size(), true);
}

// A node of an earlier part counts too, since this part may have asked for its equal.
Values Guards::guarded(Values results, Value runs) const {
  const auto is_conditional = [&](Value node) {
    return node.id() < is_conditional_.size() && is_conditional_[node.id()];
  };
  std::unordered_map<std::size_t, Value> copies;
  const auto copied = [&](Values values) {
    for (Value& value : values) {
      if (const auto found = copies.find(value.id()); found != copies.end()) value = found->second;
    }
    return values;
  };
  for (const Value node : nodes_within(results, is_conditional)) {
    const ir::OriginScope origin(node.graph(), node);
    Values operands = copied(node.copy_operands());
    if (const std::optional<Hazard> hazard = hazard_of(node)) {
      Value& operand = operands[hazard->operand];
      operand = aten::where(aten::view(runs, {}), operand, hazard->harmless);
    }
    copies[node.id()] = node.graph().add_like(node, std::move(operands));
  }
  return copied(std::move(results));
}

}  // namespace paddock
