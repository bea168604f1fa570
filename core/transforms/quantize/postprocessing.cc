#include "core/transforms/quantize/postprocessing.h"

#include <algorithm>
#include <ranges>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/handovers.h"

namespace paddock::quantize {
namespace {

// Finds reconstruction errors: a network's result less its own input, and what follows up to any
// ReLU or other function. Layers there weigh or smooth the error, and are not part of the network.
std::vector<bool> find_residuals(const ir::Graph& graph, const ir::Values& nodes) {
  std::vector<bool> follows_weights(graph.size());
  std::vector<bool> is_residual(graph.size());
  for (const ir::Value node : nodes) {
    const auto count_in = [&](const std::vector<bool>& set) {
      return std::ranges::count_if(node.operands(), [&](ir::Value x) { return set[x.id()]; });
    };
    follows_weights[node.id()] = has_weights(node) || count_in(follows_weights) > 0;
    const bool compares = node.is(aten::kSub) && count_in(follows_weights) == 1 &&
                          std::ranges::all_of(node.operands(), is_activation);
    const bool passes_on =
        !node.op().elementwise || is_any(node, {&aten::kAdd, &aten::kSub, &aten::kMul, &aten::kNeg,
                                                &aten::kAbs, &aten::kBarrier});
    is_residual[node.id()] = compares || (passes_on && count_in(is_residual) > 0);
  }
  return is_residual;
}

std::vector<bool> find_postprocessing(const ir::Graph& graph, const ir::Values& nodes,
                                      const std::vector<bool>& is_residual) {
  std::vector<bool> is_inside(graph.size());
  for (const Handover& handover : find_handovers(graph)) {
    if (!handover.recurs) continue;
    for (const ir::Value source : handover.sources) is_inside[source.id()] = true;
  }
  for (const ir::Value node : std::views::reverse(nodes)) {
    if (custom::is_fourier(node)) is_inside[node.id()] = true;  // Too costly to leave in float.
    if (!is_inside[node.id()] && (!is_layer(node) || is_residual[node.id()])) continue;
    for (const ir::Value operand : node.operands()) is_inside[operand.id()] = true;
  }
  std::vector<bool> is_after(graph.size());
  for (const ir::Value node : nodes) {
    const auto follows = [&](ir::Value operand) -> bool { return is_after[operand.id()]; };
    is_after[node.id()] = is_layer(node) || std::ranges::any_of(node.operands(), follows);
  }
  for (const ir::Value node : nodes)
    is_after[node.id()] = is_after[node.id()] && !is_inside[node.id()];
  return is_after;
}

bool takes_magnitude(ir::Value node, const std::vector<bool>& is_residual) {
  if (!is_any(node, {&aten::kMul, &aten::kBmm})) return node.is(aten::kAbs);
  return node.operand(0) == node.operand(1) ||
         (is_residual[node.operand(0).id()] && is_residual[node.operand(1).id()]);
}

// Whether a large sum of squares stays large through this node. It does not in a norm, which
// divides by it, or in a softplus or a Gaussian, which take its exponential.
bool keeps_growing(ir::Value node) {
  return is_activation(node) &&
         !is_any(node, {&aten::kExp, &aten::kTanh, &aten::kSigmoid, &aten::kErf}) &&
         !lower::as_power(node);
}

}  // namespace

std::vector<Stage> find_stages(const Operations& operations) {
  const ir::Graph& graph = operations.graph();
  const ir::Values nodes = graph.nodes();
  const std::vector<bool> is_residual = find_residuals(graph, nodes);
  const std::vector<bool> is_after = find_postprocessing(graph, nodes, is_residual);
  std::vector<bool> is_distance(graph.size());
  const auto grows = [&](ir::Value node) -> bool { return is_distance[node.id()]; };
  for (const ir::Value node : nodes) {
    const std::optional<lower::Power> power = lower::as_power(node);
    is_distance[node.id()] = is_after[node.id()] &&
                             (takes_magnitude(node, is_residual) ||
                              (power && power->exponent > 0 && grows(power->base)) ||
                              (keeps_growing(node) && std::ranges::any_of(node.operands(), grows)));
  }

  // The size of a residual is a score even if a sigmoid then bounds it.
  std::vector<bool> is_score(graph.size());
  for (const ir::Value node : nodes) {
    const auto reads_score = [&](ir::Value operand) -> bool { return is_score[operand.id()]; };
    is_score[node.id()] =
        (grows(node) && is_residual[node.id()]) ||
        (is_after[node.id()] && std::ranges::any_of(node.operands(), reads_score));
  }

  std::vector<bool> leads_to_score(graph.size());
  for (const ir::Port& output : graph.outputs()) {
    for (const ir::Value value : values_behind(output.value))
      leads_to_score[value.id()] = grows(value) || is_score[value.id()];
  }
  std::vector<Stage> stages(graph.size());
  for (const ir::Value node : std::views::reverse(nodes)) {
    if (!is_after[node.id()]) continue;
    stages[node.id()] = Stage::Postprocessing;
    if (!leads_to_score[node.id()]) continue;
    if (grows(node))
      stages[node.id()] = Stage::Distance;
    else if (!is_score[node.id()])
      stages[node.id()] = Stage::Difference;
    for (const ir::Value operand : node.operands()) leads_to_score[operand.id()] = true;
  }
  return stages;
}

}  // namespace paddock::quantize
