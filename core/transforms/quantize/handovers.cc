#include "core/transforms/quantize/handovers.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/control/ops.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

std::vector<Handover> find_handovers(const ir::Graph& graph) {
  std::vector<Handover> handovers;
  for (const ir::State& state : graph.states()) {
    if (!is_activation(state.current)) continue;
    ir::Values sources = values_behind(state.next);
    std::ranges::stable_partition(sources, [&](ir::Value source) {
      return source == state.current || !is_activation(source);
    });
    handovers.push_back({std::move(sources), {state.current}, true});
  }
  const ir::Values nodes = graph.nodes();
  const control::Slots slots(nodes);
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> indices;  // By owner and slot.
  for (const ir::Value node : nodes) {
    if (!node.is(control::kResult) || !is_activation(node)) continue;
    const auto [entry, is_new] =
        indices.try_emplace({slots.owner_of(node).id(), control::slot_of(node)}, handovers.size());
    if (is_new)
      handovers.push_back({slots.sources_of(node), {}, node.operand(0).is(control::kLoop)});
    handovers[entry->second].results.push_back(node);
  }
  return handovers;
}

ir::Values values_behind(ir::Value value) {
  ir::Values values;
  std::set<std::size_t> seen;
  for (ir::Values pending{value}; !pending.empty();) {
    const ir::Value node = pending.back();
    pending.pop_back();
    if (!seen.insert(node.id()).second) continue;
    if (!node.is(control::kResult) || !node.operand(0).is(control::kBranch)) {
      values.push_back(node);
      continue;
    }
    const control::Branch branch(node.operand(0));
    for (const ir::Operands side : {branch.if_false, branch.if_true})
      pending.push_back(side[control::slot_of(node)]);
  }
  return values;
}

}  // namespace paddock::quantize
