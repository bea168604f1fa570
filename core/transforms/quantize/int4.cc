#include "core/transforms/quantize/int4.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "core/ir/aten/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/support/parallel.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/quantize/effects.h"
#include "core/transforms/quantize/rounding.h"

namespace paddock::quantize {
namespace {

using ir::Value;

// A layer with fewer, as a first one often has, saves little and can lose much.
constexpr std::int64_t kFewestWeights = 1024;

// A depthwise filter is shorter than its scale and its bias, so int4 would save next to nothing.
bool can_be_int4(Value node) {
  return has_weights(node) && !node.is(aten::kDepthwiseConvolution) &&
         node.operand(1).is(ir::kConstant) && node.operand(1).rank() <= 4;
}

// One tensor of weights, which layers may share.
struct Candidate {
  ir::Values layers;
  WeightType type = WeightType::Int8;
  std::optional<Weights> int4;
  double noise = 0;

  Value constant() const { return layers.front().operand(1); }
  std::int64_t saved_bytes() const { return constant().type().elements() / 2; }
};

WeightType type_asked_for(const ir::Values& layers, const Options& options) {
  for (const ModuleWeights& rule : options.module_weights | std::views::reverse) {
    if (std::ranges::any_of(layers, [&](Value layer) { return matches(layer, rule.pattern); }))
      return rule.type;
  }
  const bool is_large = layers.front().operand(1).type().elements() >= kFewestWeights;
  return is_large ? options.weights : WeightType::Int8;
}

// Those that are to be int4, or may be, with their weights rounded so.
std::vector<Candidate> find_candidates(const Attempt& attempt, const Options& options) {
  const Calibration& calibration = *attempt.calibration;
  std::map<std::size_t, ir::Values> layers_by_weights;
  for (std::size_t i = 0; i < calibration.activations.size(); ++i) {
    if (computes_in_float(calibration.activations, attempt.chosen.plan, i)) continue;
    for (const Value node : calibration.activations[i].operations) {
      if (can_be_int4(node)) layers_by_weights[node.operand(1).id()].push_back(node);
    }
  }
  std::vector<Candidate> candidates;
  for (const auto& [id, layers] : layers_by_weights) {
    const WeightType type = type_asked_for(layers, options);
    if (type != WeightType::Int8) candidates.push_back({layers, type});
  }
  parallel_for(candidates.size(), [&](std::size_t i) {
    const Value constant = candidates[i].constant();
    candidates[i].int4 = round_to_int4(*constant.constant(), calibration.moments.at(constant.id()));
  });
  return candidates;
}

// Orders them from the least noise for a byte up.
void rank(std::vector<Candidate>& candidates, const FloatModel& model, const Calls& calls) {
  std::vector<Change> changes;
  for (const Candidate& candidate : candidates)
    round_weights_of(candidate.layers.front(), *candidate.int4, changes.emplace_back());
  const std::vector<double> noises = measure_effects(model, calls, changes);
  for (std::size_t i = 0; i < noises.size(); ++i) candidates[i].noise = noises[i];
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return candidate.noise / static_cast<double>(candidate.saved_bytes());
  });
}

// The first that together save so many bytes, less any that the last makes needless.
std::vector<const Candidate*> enough_of(const std::vector<Candidate>& ranked, std::int64_t bytes) {
  std::vector<const Candidate*> taken;
  for (auto next = ranked.begin(); next != ranked.end() && bytes > 0; ++next) {
    bytes -= taken.emplace_back(&*next)->saved_bytes();
  }
  std::ranges::stable_sort(taken, std::greater{}, &Candidate::noise);
  std::vector<const Candidate*> needed;
  for (const Candidate* candidate : taken) {
    if (bytes + candidate->saved_bytes() <= 0) {
      bytes += candidate->saved_bytes();
    } else {
      needed.push_back(candidate);
    }
  }
  return needed;
}

// Leaves the chosen weights in the calibration.
std::vector<const Candidate*> meet_flash_limit(std::vector<Candidate>& candidates, Attempt& attempt,
                                               const Request& request) {
  Calibration& calibration = *attempt.calibration;
  const auto excess = [&] {
    return request.limits.flash_excess(
        fold::fold(insert_quantization(calibration, attempt.chosen.plan).graph));
  };
  std::vector<const Candidate*> taken;
  std::int64_t over = candidates.empty() ? 0 : excess();
  if (over > 0) rank(candidates, calibration.model, request.test.calls);
  const std::map<std::size_t, Weights> before = calibration.weights;
  // The first guess leaves out the code of the int4 kernels, padding, and an NPU's compression.
  for (std::int64_t saved = 0; over > 0 && taken.size() < candidates.size(); over = excess()) {
    taken = enough_of(candidates, saved + over);
    calibration.weights = before;
    saved = 0;
    for (const Candidate* candidate : taken) {
      calibration.weights.at(candidate->constant().id()) = *candidate->int4;
      saved += candidate->saved_bytes();
    }
  }
  return taken;
}

}  // namespace

void check_weight_patterns(const ir::Graph& graph, const Options& options) {
  if (options.module_weights.empty()) return;
  ir::Values layers = graph.nodes();
  std::erase_if(layers, std::not_fn(can_be_int4));
  for (const ModuleWeights& rule : options.module_weights) {
    if (std::ranges::any_of(layers, [&](Value layer) { return matches(layer, rule.pattern); }))
      continue;
    throw bad_input("the pattern {} matches no layer whose weights can be int4", rule.pattern)
        .remedy(
            layers.empty()
                ? fmt::format("This model has none, so leave out {}.", option_ref("module-weights"))
                : fmt::format("Name a linear layer, or a convolution that is not depthwise, "
                              "such as {}.",
                              pattern_of(layers.back().origin())));
  }
}

std::vector<ir::Origin> narrow_weights(Attempt& attempt, const Request& request) {
  if (!request.options.asks_for_int4()) return {};
  std::vector<Candidate> open;
  ir::Values layers;
  for (Candidate& candidate : find_candidates(attempt, request.options)) {
    if (candidate.type == WeightType::Auto) {
      open.push_back(std::move(candidate));
      continue;
    }
    attempt.calibration->weights.at(candidate.constant().id()) = *candidate.int4;
    std::ranges::copy(candidate.layers, std::back_inserter(layers));
  }
  for (const Candidate* candidate : meet_flash_limit(open, attempt, request))
    std::ranges::copy(candidate->layers, std::back_inserter(layers));
  if (layers.empty()) return {};

  attempt.chosen = try_plan(*attempt.calibration, attempt.chosen.plan, request.test);
  std::ranges::sort(layers, {}, &Value::id);
  std::vector<ir::Origin> origins;
  for (const Value layer : layers) origins.push_back(layer.origin());
  return origins;
}

}  // namespace paddock::quantize
