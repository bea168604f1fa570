#include "core/transforms/quantize/islands.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/eval/evaluator.h"
#include "core/ir/aten/ops.h"
#include "core/ir/control/ops.h"
#include "core/ir/rewrite.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {
namespace {

using ir::Value;

// By id. Floats that are only moved belong to an island if they lead to or from its arithmetic.
std::vector<bool> find_islands(const ir::Graph& graph) {
  ir::Counterparts lowered;
  const ir::Graph in_tosa = lower::to_tosa(graph, {}, {}, &lowered);
  const std::vector<int> uses = ir::use_counts(in_tosa);
  const auto is_live = [&](Value node) {
    return lowered[node.id()] && uses[lowered[node.id()].id()] > 0;
  };
  const auto is_live_float = [&](Value node) {
    return node.dtype() == ir::Dtype::Float32 && is_live(node);
  };
  const auto is_in_float = [&](Value node) {
    const bool converts = is_any(node, {&aten::kQuantize, &aten::kDequantize}) ||
                          (node.is(aten::kToCopy) && (aten::only_for_io(node.dtype()) ||
                                                      aten::only_for_io(node.operand(0).dtype())));
    return node.op().name.starts_with("aten.") && !converts && is_live(node) &&
           !lower::is_constant_expression(node) &&
           (is_live_float(node) || std::ranges::any_of(node.operands(), is_live_float));
  };

  const Operations operations(graph);
  const ir::Values nodes = graph.nodes();
  std::vector<bool> inside(graph.size());
  const auto is_inside = [&](Value node) -> bool { return inside[node.id()]; };
  for (const Value node : nodes) {
    inside[node.id()] = is_in_float(node) && (operations[node].kind != Kind::Movement ||
                                              std::ranges::any_of(node.operands(), is_inside));
  }
  for (const Value node : nodes | std::views::reverse | std::views::filter(is_inside)) {
    for (const Value operand : node.operands())
      inside[operand.id()] = inside[operand.id()] || is_in_float(operand);
  }
  return inside;
}

// All islands as one graph, and the nodes of the model that are its ports.
struct Islands {
  explicit Islands(const ir::Graph& model) {
    const std::vector<bool> inside = find_islands(model);
    std::vector<int> outside_uses = ir::use_counts(model);
    ir::Values copies(model.size());
    ir::Values members = model.nodes();
    std::erase_if(members, [&](Value node) { return !inside[node.id()]; });
    for (const Value node : members) {
      ir::Values operands = node.copy_operands();
      for (Value& operand : operands) {
        --outside_uses[operand.id()];
        Value& copy = copies[operand.id()];
        if (!copy) copy = add_source(operand);
        operand = copy;
      }
      copies[node.id()] = graph.add_like(node, std::move(operands));
    }
    for (const Value node : members) {
      if (outside_uses[node.id()] == 0) continue;
      graph.add_output(node.origin().node, copies[node.id()]);
      outputs.push_back(node);
    }
  }

  Value add_source(Value node) {
    const ir::OriginScope scope(graph, node);
    if (lower::is_constant_expression(node)) return graph.constant(lower::evaluate(node));
    inputs.push_back(node);
    return graph.add_input(node.origin().node, node.type());
  }

  ir::Graph graph;
  ir::Values inputs;
  ir::Values outputs;
};

// What the islands get when the model is called with these samples in turn.
Calls samples_of(const Islands& islands, const ir::Graph& model, const Calls& samples) {
  ir::Counterparts copies;
  ir::Graph probed = ir::rebuild(
      model,
      [](ir::Graph& target, Value node, ir::Values operands) {
        return target.add_like(node, std::move(operands));
      },
      &copies);
  for (const Value input : islands.inputs) probed.add_output("probe", copies[input.id()]);
  const ir::Graph lowered = lower::to_tosa(probed);
  eval::Evaluator evaluator(lowered);
  constexpr std::size_t kMostBytes = std::size_t{512} << 20;
  std::size_t bytes = 0;
  Calls probes;
  for (auto sample = samples.begin(); sample != samples.end() && bytes < kMostBytes; ++sample) {
    const std::vector<ir::Tensor> results = evaluator.run(*sample);
    probes.emplace_back(results.begin() + std::ssize(model.outputs()), results.end());
    for (const ir::Tensor& probe : probes.back()) bytes += probe.bytes().size();
  }
  return probes;
}

// Whatever an island's output needs of the model comes before that output, so it is there in time.
ir::Graph with_islands(const ir::Graph& model, const Islands& islands, const ir::Graph& quantized) {
  ir::Values replacements(model.size());
  for (std::size_t i = 0; i < islands.outputs.size(); ++i)
    replacements[islands.outputs[i].id()] = quantized.outputs()[i].value;
  std::vector<int> port_of(model.size(), -1);
  for (int i = 0; const Value input : islands.inputs) port_of[input.id()] = i++;

  ir::Values copies(quantized.size());
  return ir::rebuild(model, [&](ir::Graph& target, Value node, ir::Values operands) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (const int port = port_of[node.operand(i).id()]; port >= 0)
        copies[quantized.inputs()[port].value.id()] = operands[i];
    }
    const Value replacement = replacements[node.id()];
    if (!replacement) return target.add_like(node, std::move(operands));
    for (const Value part : ir::ancestors({&replacement, 1})) {
      if (copies[part.id()]) continue;
      ir::Values sources = part.copy_operands();
      for (Value& source : sources) source = copies[source.id()];
      copies[part.id()] = target.add_like(part, std::move(sources));
    }
    return copies[replacement.id()];
  });
}

}  // namespace

bool has_islands(const ir::Graph& graph) {
  return std::ranges::count(find_islands(graph), true) > 0;
}

Result quantize_islands(const ir::Graph& graph, const Calls& samples, Options options,
                        Limits limits) {
  constexpr std::ptrdiff_t kMeasuredCalls = 16;
  if (control::has_control_flow(graph)) {
    throw unsupported("a partly quantized model with a branch or a loop cannot be calibrated")
        .remedy(fmt::format("Give the float model, or leave out {}.", option_ref("calibration")));
  }
  // These are about the model's own inputs and outputs.
  limits.io.reset();
  options.min_sqnr_db.reset();
  options.stop_at_min_sqnr = false;
  const Islands islands(graph);
  limits.flash_excess = [&, of_model = limits.flash_excess](const ir::Graph& quantized) {
    return of_model(fold::fold(with_islands(graph, islands, quantized)));
  };
  Result result = quantize(fold::fold(islands.graph),
                           {.samples = samples_of(islands, graph, samples)}, options, limits);
  result.graph = fold::fold(with_islands(graph, islands, result.graph));
  result.measured.assign(samples.begin(),
                         std::ranges::next(samples.begin(), kMeasuredCalls, samples.end()));
  return result;
}

}  // namespace paddock::quantize
