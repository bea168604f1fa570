#include "core/transforms/lower/rules.h"

#include <algorithm>

#include "core/ir/control/ops.h"
#include "core/ir/custom/custom.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"
#include "core/transforms/lower/lower.h"

namespace paddock::lower {

bool is_lowered(ir::Value node) { return tosa::is_tosa(node) || boundary::is_conversion(node); }

const Rule& rule_for(ir::Value node) {
  static constexpr Rule kAsItIs{nullptr, [](ir::Value lowered, const ir::Values& operands) {
                                  return operands[0].graph().add_like(lowered, operands);
                                }};
  if (!node.operands().empty() && (is_lowered(node) || control::is_control(node))) return kAsItIs;
  for (const auto family : {quantization_rules, movement_rules, pointwise_rules, convolution_rules,
                            pooling_rules, reduction_rules, selection_rules, fourier_rules}) {
    const std::span<const Rule> rules = family();
    const auto found = std::ranges::find(rules, &node.op(), &Rule::op);
    if (found != rules.end()) return *found;
  }
  if (custom::is_custom(node)) return kAsItIs;
  throw internal_error("{} has no lowering", node.op().name);
}

std::optional<Fixed> on_aligned_operands(ir::Value node, const Forms& forms) {
  constexpr double kComparisonPrecision = 16;
  std::optional<double> finest_step;
  std::vector<Fixed> reals;
  for (const ir::Value operand : node.operands()) {
    if (!is_float(operand.dtype())) continue;
    const std::optional<Fixed> real = forms.fixed(operand);
    if (!real) return std::nullopt;
    reals.push_back(*real);
    if (real->is_narrow()) finest_step = std::min(finest_step.value_or(real->scale), real->scale);
  }
  reals = align(reals);

  ir::Values operands;
  Fixed result{.scale = reals.front().scale};
  for (const Fixed& real : reals) {
    result.bound += real.bound;
    result.error += real.error;
  }
  // A comparison has no quantize node after it, so its rounding error is checked here.
  if (!is_float(node.dtype()) && !forms.is_calibrated() &&
      result.error > finest_step.value_or(0) / kComparisonPrecision)
    return std::nullopt;
  auto real = reals.begin();
  for (const ir::Value operand : node.operands()) {
    operands.push_back(is_float(operand.dtype()) ? (real++)->value : forms.plain(operand));
  }
  result.value = rule_for(node).plain(node, operands);
  return result;
}

}  // namespace paddock::lower
