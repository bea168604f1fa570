#include "core/transforms/lower/constants.h"

#include <map>
#include <unordered_set>

#include "core/eval/evaluator.h"
#include "core/ir/aten/ops.h"
#include "core/ir/control/ops.h"
#include "core/transforms/lower/rules.h"

namespace paddock::lower {

using ir::Value;
using ir::Values;

bool is_real_constant(Value node) {
  return (node.is(aten::kDequantize) ? node.operand(0) : node).is(ir::kConstant);
}

std::vector<double> real_values(Value real_constant) { return evaluate(real_constant).reals(); }

std::optional<double> uniform_value(Value node) {
  if (!is_real_constant(node)) return std::nullopt;
  const Value stored = node.is(aten::kDequantize) ? node.operand(0) : node;
  if (!stored.constant()->is_uniform()) return std::nullopt;
  const double value = stored.constant()->real_at(0);
  if (stored == node) return value;
  const ir::Quantization& quantization = *stored.type().quantization;
  if (quantization.axis) return std::nullopt;
  return static_cast<float>(value - static_cast<double>(quantization.zero_points[0])) *
         static_cast<float>(quantization.scales[0]);
}

bool is_constant_expression(Value node) {
  constexpr std::size_t kMaxVisits = 256;  // Asking of every node must not take quadratic time.
  std::unordered_set<std::size_t> seen;
  for (Values pending{node}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (next.is(ir::kInput) || control::is_control(next) || seen.size() > kMaxVisits) return false;
    if (!seen.insert(next.id()).second) continue;
    pending.insert(pending.end(), next.operands().begin(), next.operands().end());
  }
  return true;
}

ir::Tensor evaluate(Value root, const Substitution& substitute) {
  struct Pair {
    Value aten;
    Value tosa;
  };
  ir::Graph scratch;
  std::map<std::size_t, Pair> by_id;
  for (Values pending{root}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    const auto [entry, is_new] = by_id.try_emplace(node.id(), Pair{node});
    if (!is_new) continue;
    std::optional<ir::Tensor> data = substitute ? substitute(node) : std::nullopt;
    if (!data && node.is(ir::kConstant)) data = *node.constant();
    if (!data && node.type().elements() == 0) data.emplace(node.dtype(), node.shape(), Bytes{});
    if (data) {
      entry->second.tosa = scratch.constant(*data);
    } else {
      pending.insert(pending.end(), node.operands().begin(), node.operands().end());
    }
  }

  for (auto& [id, pair] : by_id) {
    if (pair.tosa) continue;
    Values operands;
    for (const Value operand : pair.aten.operands())
      operands.push_back(by_id.at(operand.id()).tosa);
    const ir::OriginScope scope(scratch, pair.aten);
    pair.tosa = rule_for(pair.aten).plain(pair.aten, operands);
  }
  const Value result = by_id.at(root.id()).tosa;
  return result.constant() != nullptr ? *result.constant()
                                      : eval::evaluate_constants({&result, 1}).front();
}

ir::Tensor evaluate_at(Value result, Value argument, const ir::Tensor& points) {
  return evaluate(result, [&](Value node) -> std::optional<ir::Tensor> {
    if (node == argument) return points;
    const std::optional<double> value = uniform_value(node);
    return value ? std::optional(ir::Tensor::filled(node.dtype(), {}, *value)) : std::nullopt;
  });
}

}  // namespace paddock::lower
