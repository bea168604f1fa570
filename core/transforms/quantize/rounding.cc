#include "core/transforms/quantize/rounding.h"

#include <map>
#include <string>
#include <tuple>

#include "core/transforms/quantize/effects.h"

namespace paddock::quantize {
namespace {

constexpr std::size_t kMostUnits = 256;

std::vector<Unit> group_by_source_line(const Activations& activations) {
  using Key = std::tuple<std::string, std::int64_t, std::string_view, ir::Shape, std::size_t, bool>;
  std::map<Key, std::size_t> indices;
  std::vector<Unit> units;
  for (std::size_t i = 0; i < activations.size(); ++i) {
    const Activation& activation = activations[i];
    const ir::Origin& origin = activation.producer.origin();
    const Key key{origin.module,
                  origin.line,
                  activation.producer.op().name,
                  activation.node.shape(),
                  activation.operations.size(),
                  activation.feeds_layer()};
    const auto [entry, is_new] = indices.emplace(key, units.size());
    (is_new ? units.emplace_back() : units[entry->second]).push_back(i);
  }
  return units;
}

}  // namespace

void round_weights_of(ir::Value layer, const Weights& weights, Change& change) {
  const auto replace = [&](ir::Value constant, ir::Tensor value) {
    change.push_back({constant, [value = std::move(value)](const ir::Tensor&) { return value; }});
  };
  replace(layer.operand(1), weights.reals());
  if (layer.operands().size() > 2 && layer.operand(2).is(ir::kConstant))
    replace(layer.operand(2), corrected_bias(*layer.operand(2).constant(), weights));
}

std::vector<Unit> find_units(const Activations& activations) {
  std::vector<Unit> units;
  for (std::size_t i = 0; i < activations.size(); ++i) units.push_back({i});
  if (units.size() > kMostUnits) units = group_by_source_line(activations);

  const std::size_t neighbours = (units.size() + kMostUnits - 1) / kMostUnits;
  std::vector<Unit> merged;
  for (std::size_t i = 0; i < units.size(); ++i) {
    Unit& unit = i % neighbours == 0 ? merged.emplace_back() : merged.back();
    unit.insert(unit.end(), units[i].begin(), units[i].end());
  }
  return merged;
}

std::vector<double> measure_rounding(const Calibration& calibration, std::span<const Unit> units,
                                     const Precisions& precisions, const Calls& calls) {
  // Weights that layers share count for the first of them.
  std::map<std::size_t, ir::Value> first_layers;
  for (const ir::Value node : calibration.operations.nodes()) {
    if (has_weights(node) && node.operand(1).is(ir::kConstant))
      first_layers.emplace(node.operand(1).id(), node);
  }

  std::vector<Change> changes;
  for (const Unit& unit : units) {
    Change& change = changes.emplace_back();
    for (const std::size_t index : unit) {
      if (precisions[index] == Precision::Float) continue;
      const ir::Type& type = calibration.scales[index].in(precisions[index]);
      change.push_back({calibration.activations[index].node,
                        [&type](const ir::Tensor& reals) { return rounded(reals, type); }});
      for (const ir::Value node : calibration.activations[index].operations) {
        const auto first =
            has_weights(node) ? first_layers.find(node.operand(1).id()) : first_layers.end();
        if (first == first_layers.end() || first->second != node) continue;
        round_weights_of(node, calibration.weights.at(first->first), change);
      }
    }
  }
  return measure_effects(calibration.model, calls, changes);
}

}  // namespace paddock::quantize
