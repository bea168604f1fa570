#include "core/transforms/quantize/candidates.h"

#include <algorithm>
#include <ranges>

#include "core/ir/aten/ops.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

std::vector<Candidacy> find_candidacies(const ir::Graph& graph) {
  const ir::Values nodes = graph.nodes();
  std::vector<Candidacy> found(graph.size());
  std::vector<bool> leads_to_boxes(graph.size());
  for (const ir::Value node : std::views::reverse(nodes)) {
    if (node.is(custom::kNms)) leads_to_boxes[node.operand(1).id()] = true;
    const bool passes_on = found[node.id()] != Candidacy::None && !is_layer(node);
    if (!passes_on && !custom::ranks(node)) continue;
    for (const ir::Value operand : node.operands()) {
      found[operand.id()] = Candidacy::Ranked;
      if (leads_to_boxes[node.id()] && is_activation(operand)) leads_to_boxes[operand.id()] = true;
    }
  }
  std::vector<bool> is_picked(graph.size());
  for (const ir::Value node : nodes) {
    const auto was_picked = [&](ir::Value x) -> bool { return is_picked[x.id()]; };
    is_picked[node.id()] = custom::ranks(node) ||
                           (!is_layer(node) && std::ranges::any_of(node.operands(), was_picked));
    if (was_picked(node)) found[node.id()] = Candidacy::Ranked;
    const auto is_shifted = [&](ir::Value x) { return found[x.id()] == Candidacy::Shifted; };
    if (leads_to_boxes[node.id()] && !is_layer(node) &&
        (node.is(aten::kToCopy) || std::ranges::any_of(node.operands(), is_shifted)))
      found[node.id()] = Candidacy::Shifted;
  }
  return found;
}

}  // namespace paddock::quantize
