#include "core/transforms/lower/formula.h"

#include <functional>
#include <unordered_map>

#include "core/eval/aten/aten.h"

namespace paddock::lower {

ir::Value lower_formula(ir::Value root, PlainRule lower) {
  std::unordered_map<std::size_t, ir::Value> lowered;
  const std::function<ir::Value(ir::Value)> visit = [&](ir::Value node) {
    if (!eval::is_aten(node)) return node;
    if (const auto found = lowered.find(node.id()); found != lowered.end()) return found->second;
    ir::Values operands;
    for (const ir::Value operand : node.operands()) operands.push_back(visit(operand));
    return lowered[node.id()] = (lower != nullptr ? lower : rule_for(node).plain)(node, operands);
  };
  return visit(root);
}

}  // namespace paddock::lower
