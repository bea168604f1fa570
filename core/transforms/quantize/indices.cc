#include "core/transforms/quantize/indices.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/ir/aten/ops.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {
namespace {

// How large the operands must get for the node to reach `rows`. A sampler's grid from -1 to 1 would
// lose its fractions to a range with room for every pixel.
double reach_of_operands(ir::Value node, double rows) {
  if (node.is(aten::kClamp)) return std::min(rows, std::max(node.attributes().real("max"), 1.0));
  if (!node.is(aten::kMul)) return rows;
  for (const ir::Value operand : node.operands()) {
    if (const double factor = std::abs(lower::uniform_value(operand).value_or(1)); factor > 1)
      return std::max(rows / factor, 1.0);
  }
  return rows;
}

}  // namespace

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
    if (rows[node.id()] == 0) continue;
    const double reach = reach_of_operands(node, rows[node.id()]);
    for (const ir::Value operand :
         node.is(control::kResult) ? slots.sources_of(node) : node.copy_operands())
      raise(operand, reach);
  }
  return rows;
}

}  // namespace paddock::quantize
