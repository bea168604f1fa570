#include "core/transforms/quantize/calibrate.h"

#include "core/support/error.h"
#include "core/support/parallel.h"

namespace paddock::quantize {
namespace {

// The layers that share one weight tensor, as the steps of a recurrent layer do.
struct WeightUses {
  ir::Values layers;
  PatchMoments moments;
};

std::vector<WeightUses> find_weight_uses(const Operations& operations, std::int64_t samples) {
  std::map<std::size_t, ir::Values> layers_by_weights;
  for (const ir::Value node : operations.nodes()) {
    if (has_weights(node) && node.operand(1).is(ir::kConstant))
      layers_by_weights[node.operand(1).id()].push_back(node);
  }
  std::vector<WeightUses> uses;
  for (auto& [id, layers] : layers_by_weights) {
    const ir::Value first = layers.front();
    std::erase_if(layers, [&](ir::Value layer) { return !PatchMoments::are_alike(first, layer); });
    uses.push_back({layers, PatchMoments(first, samples * std::ssize(layers))});
  }
  return uses;
}

std::map<std::size_t, Weights> round_all_weights(const std::vector<WeightUses>& uses) {
  std::map<std::size_t, Weights> weights;
  const auto round = [&](std::size_t i) {
    const ir::Value layer = uses[i].layers.front();
    try {
      return round_weights(*layer.operand(1).constant(), uses[i].moments);
    } catch (Error& error) {
      throw std::move(error).at(to_string(layer.origin()));
    }
  };
  parallel_map(uses.size(), round, [&](std::size_t i, Weights result) {
    weights.emplace(uses[i].layers.front().operand(1).id(), std::move(result));
  });
  return weights;
}

}  // namespace

Calibration::Calibration(ir::Graph prepared, const Samples& samples, Ranges ranges,
                         const Limits& given)
    : graph(std::move(prepared)),
      limits(given),
      operations(graph),
      activations(operations, limits.io == ir::Dtype::Int16),
      model(graph),
      histograms(activations.size()) {
  std::vector<WeightUses> uses =
      find_weight_uses(operations, static_cast<std::int64_t>(samples.calibrating()));
  model.visit(samples, [&](const FloatModel::Trace& trace) {
    for (std::size_t i = 0; i < histograms.size(); ++i)
      histograms[i].add_sample(trace[activations[i].node].as<float>());
    for (auto& [layers, moments] : uses) {
      for (const ir::Value layer : layers) moments.add(layer, trace[layer.operand(0)]);
    }
  });
  scales = choose_scales(activations, histograms, ranges, limits);
  weights = round_all_weights(uses);
  for (WeightUses& use : uses)
    moments.emplace(use.layers.front().operand(1).id(), std::move(use.moments));
}

}  // namespace paddock::quantize
