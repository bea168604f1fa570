#include "core/transforms/quantize/calibrate.h"

#include "core/ir/control/blocks.h"
#include "core/support/error.h"
#include "core/support/parallel.h"
#include "core/transforms/quantize/detours.h"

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
  const std::vector<double> runs = control::likely_runs(operations.graph());
  std::vector<WeightUses> uses;
  for (auto& [id, layers] : layers_by_weights) {
    const ir::Value first = layers.front();
    std::erase_if(layers, [&](ir::Value layer) { return !PatchMoments::are_alike(first, layer); });
    const auto repeats = static_cast<std::int64_t>(runs[first.operand(0).id()]);
    uses.push_back({layers, PatchMoments(first, samples * std::ssize(layers) * repeats)});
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

// Leaves out the samples for which the change makes the model fail.
void visit_with(const FloatModel& model, const Samples& samples, const Change& change,
                const std::function<void(const FloatModel::Trace&)>& see) {
  model.visit(samples, [&](const FloatModel::Trace& trace) {
    try {
      see(model.rerun(trace, change, {}));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::BadInput) throw;
    }
  });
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
  std::vector<bool> is_reached(activations.size());
  const auto add_sample = [&](const FloatModel::Trace& trace) {
    for (std::size_t i = 0; i < histograms.size(); ++i) {
      for (const ir::Tensor& value : trace[activations[i].node]) {
        histograms[i].add_sample(value.as<float>());
        is_reached[i] = true;
      }
    }
    for (auto& [layers, moments] : uses) {
      for (const ir::Value layer : layers) {
        for (const ir::Tensor& value : trace[layer.operand(0)]) moments.add(layer, value);
      }
    }
  };
  model.visit(samples, add_sample);
  for (std::size_t i = 0; i < activations.size(); ++i) {
    if (is_reached[i]) continue;
    detours.push_back(activations[i].producer.origin());
    visit_with(model, samples, detour_to(activations[i].node), add_sample);
    if (is_reached[i]) continue;
    throw bad_input("no calibration sample reaches this part of a branch or a loop")
        .at(to_string(detours.back()))
        .remedy("Its range is unknown, so add several samples that take this path.");
  }
  scales = choose_scales(activations, histograms, ranges, limits);
  weights = round_all_weights(uses);
  for (WeightUses& use : uses)
    moments.emplace(use.layers.front().operand(1).id(), std::move(use.moments));
}

}  // namespace paddock::quantize
