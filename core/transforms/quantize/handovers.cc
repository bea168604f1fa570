#include "core/transforms/quantize/handovers.h"

#include <map>

#include "core/ir/control/ops.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

std::vector<Handover> find_handovers(const ir::Graph& graph) {
  std::vector<Handover> handovers;
  for (const ir::State& state : graph.states()) {
    if (is_activation(state.current)) handovers.push_back({{state.next}, {state.current}, true});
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

}  // namespace paddock::quantize
