#include "core/transforms/quantize/indices.h"

#include <algorithm>
#include <ranges>

#include "core/ir/aten/ops.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

std::vector<double> find_indices(const ir::Graph& graph) {
  std::vector<double> rows(graph.size());
  const auto raise = [&](ir::Value node, double count) {
    rows[node.id()] = std::max(rows[node.id()], count);
  };
  const ir::Values nodes = graph.nodes();
  const control::Slots slots(nodes);
  for (const ir::Value node : std::views::reverse(nodes)) {
    if (is_any(node, {&aten::kIndexSelect, &aten::kGather}))
      raise(node.operand(1),
            static_cast<double>(node.operand(0).dim(node.attributes().integer("dim"))));
    const bool makes_integers = node.is(aten::kToCopy) && is_integer(node.dtype());
    if (makes_integers) raise(node, 1);
    // Comparisons and the choice of the largest do not pass a value on.
    if (is_layer(node) || node.is(aten::kArgmax) || custom::ranks(node) ||
        node.dtype() == ir::Dtype::Bool || node.is(control::kLoop))
      continue;
    for (const ir::Value operand :
         node.is(control::kResult) ? slots.sources_of(node) : node.copy_operands())
      raise(operand, rows[node.id()]);
  }
  return rows;
}

}  // namespace paddock::quantize
