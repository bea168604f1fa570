#include "core/transforms/layout/explain.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "core/ir/rewrite.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/layout/choose_layouts.h"
#include "core/transforms/layout/operators.h"

namespace paddock {
namespace {

using ir::Value;

// Each piece of advice is checked by choosing layouts again, so only so many inputs get any.
constexpr int kMaxInputsTried = 8;

bool is_transpose(Value node) { return node.is(tosa::kTranspose); }

// Whether an operator has a say in the order of its axes. Per-channel rescales only go along with
// their convolution.
bool prescribes_order(Value node) {
  if (node.operands().empty()) return true;
  if (node.is(tosa::kReshape) || node.is(tosa::kRescale) || is_transpose(node)) return false;
  return !tosa::is_elementwise(node) && layout::loop_nest_of(node).ordered;
}

// By id, the input or operator whose order a value's data last had to follow.
ir::Values upstream_anchors(const ir::Graph& graph) {
  ir::Values anchors(graph.size());
  for (const Value node : graph.nodes()) {
    anchors[node.id()] = node;
    if (prescribes_order(node)) continue;
    const Value main = std::ranges::max(node.operands(), {}, [&](Value operand) {
      return std::pair(!anchors[operand.id()].is(ir::kConstant), operand.type().elements());
    });
    anchors[node.id()] = anchors[main.id()];
  }
  return anchors;
}

// What needs a value in the order that it has: an operand of an operator, or else a port.
struct Demand {
  Value reader;
  std::size_t operand = 0;
  std::string_view port;
  std::int64_t distance = std::numeric_limits<std::int64_t>::max();
};

// By id, the nearest demand downstream.
std::vector<Demand> downstream_demands(const ir::Graph& graph) {
  std::vector<Demand> demands(graph.size());
  for (const ir::State& state : graph.states()) demands[state.next.id()] = {{}, 0, state.name, 0};
  for (const auto& [name, value] : graph.outputs()) demands[value.id()] = {{}, 0, name, 0};
  const ir::Values nodes = graph.nodes();
  for (const Value node : std::views::reverse(nodes)) {
    if (node.operands().empty()) continue;
    Demand demand = prescribes_order(node) ? Demand{node, 0, {}, 0} : demands[node.id()];
    ++demand.distance;
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
      if (demand.reader == node) demand.operand = i;
      Demand& nearest = demands[node.operand(i).id()];
      if (demand.distance <= nearest.distance) nearest = demand;
    }
  }
  return demands;
}

bool works_on_images(Value node) { return node && tosa::is_tosa(node) && node.rank() >= 4; }

std::string operator_at(Value node) {
  const std::string place = ir::to_string(node.origin());
  return tosa::operator_name(node) + (place.empty() ? "" : " of " + place);
}

std::string what_is_given(Value anchor) {
  if (anchor.is(ir::kInput)) return fmt::format("'{}' has a fixed order", anchor.origin().node);
  if (anchor.is(ir::kConstant)) return "A constant is expanded in one order";
  return fmt::format("{} writes {}", operator_at(anchor),
                     works_on_images(anchor) ? "channels last" : "batches first");
}

std::string what_is_needed(const Demand& demand) {
  if (!demand.reader) return fmt::format("'{}' must have another order", demand.port);
  const std::string name = operator_at(demand.reader);
  if (works_on_images(demand.reader)) return name + " needs its channels last";
  if (!demand.reader.is(tosa::kMatmul)) return name + " needs another order";
  return fmt::format("{} needs batches first and the summed axis {}", name,
                     demand.operand == 0 ? "last" : "next");
}

std::string reason_for(Value transpose, Value anchor, const Demand& demand) {
  Value before = transpose.operand(0);
  if (before.is(tosa::kReshape)) before = before.operand(0);
  if (is_transpose(before)) {
    return "It continues the transpose before it; no one TRANSPOSE of the target does both.";
  }
  if (works_on_images(anchor) && works_on_images(demand.reader)) {
    return fmt::format("The model regroups the axes after {} and before {}.", operator_at(anchor),
                       operator_at(demand.reader));
  }
  return fmt::format("{}, and {}.", what_is_given(anchor), what_is_needed(demand));
}

// The graph as it would be if this input came with its second axis last.
ir::Graph with_channels_last(const ir::Graph& graph, Value input) {
  ir::Ints order = ir::identity_permutation(input.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const auto reordered = [&](Value port) {
    return tosa::transpose(tosa::reshape(port, ir::permuted(port.shape(), order)),
                           ir::inverse_permutation(order));
  };
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, ir::Values operands) {
    const ir::Operands read = node.operands();
    if (boundary::is_conversion(node) && read[0] == input) {
      const Value converted = target.add_like(node, std::move(operands));
      return layout::is_movable(node.dtype()) ? reordered(converted) : converted;
    }
    for (std::size_t i = 0; i < read.size(); ++i) {
      if (read[i] == input) operands[i] = reordered(operands[i]);
    }
    return target.add_like(node, std::move(operands));
  });
}

std::int64_t transposes_after_choice(const ir::Graph& graph) {
  const ir::Graph chosen = choose_layouts(graph, ir::kMaxRank);
  return std::ranges::count_if(chosen.nodes(), is_transpose);
}

std::string advice_for(const TensorSpec& input) {
  if (input.type.rank() == 3) {
    return fmt::format(
        "Pass '{}' channels-last, with the shape {}, and call transpose(1, 2) on it in forward.",
        input.name, ir::to_string(ir::permuted(input.type.shape, {0, 2, 1})));
  }
  return fmt::format(
      "Export with '{}' channels-last: pass example.to(memory_format=torch.channels_last{}).",
      input.name, input.type.rank() == 5 ? "_3d" : "");
}

// By the id of an input. `sources` are the anchors of the transposes.
std::unordered_map<std::size_t, std::string> advise(const ir::Graph& graph,
                                                    const Signature& signature,
                                                    const ir::Values& sources) {
  std::unordered_map<std::size_t, std::string> advice;
  std::optional<std::int64_t> baseline;
  int tried = 0;
  for (std::size_t i = 0; i < signature.inputs.size() && tried < kMaxInputsTried; ++i) {
    const TensorSpec& spec = signature.inputs[i];
    const Value input = graph.inputs().at(i).value;
    if (input.rank() < 3 || input.rank() > 5 || !std::ranges::is_sorted(spec.dim_order)) continue;
    if (std::ranges::find(sources, input) == sources.end()) continue;
    ++tried;
    if (!baseline) baseline = transposes_after_choice(graph);
    if (transposes_after_choice(with_channels_last(graph, input)) < *baseline) {
      advice[input.id()] = advice_for(spec);
    }
  }
  return advice;
}

}  // namespace

std::vector<TransposeNote> explain_transposes(const ir::Graph& graph, const Signature& signature) {
  ir::Values transposes = graph.nodes();
  std::erase_if(transposes, std::not_fn(is_transpose));
  if (transposes.empty()) return {};

  const ir::Values anchors = upstream_anchors(graph);
  ir::Values sources;
  for (const Value transpose : transposes) sources.push_back(anchors[transpose.id()]);
  auto advice = advise(graph, signature, sources);
  const std::vector<Demand> demands = downstream_demands(graph);

  std::vector<TransposeNote> notes;
  for (const Value transpose : transposes) {
    const Value source = anchors[transpose.id()];
    // The advice goes to the first transpose of an input, the one that it removes.
    notes.push_back({.origin = transpose.origin(),
                     .bytes = static_cast<std::uint64_t>(transpose.type().size_bytes()),
                     .reason = reason_for(transpose, source, demands[transpose.id()]),
                     .advice = std::exchange(advice[source.id()], {})});
  }
  return notes;
}

}  // namespace paddock
