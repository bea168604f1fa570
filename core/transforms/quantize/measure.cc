#include "core/transforms/quantize/measure.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "core/ir/control/ops.h"
#include "core/transforms/quantize/rounding.h"

namespace paddock::quantize {
namespace {

constexpr double kFarOff = 4;

// The statistics of one activation.
struct Tally {
  accuracy::Agreement overall;
  accuracy::Agreement own;
  double values = 0;
  double clipped = 0;
  double squares = 0;
  Interval reached{0, 0};

  double clipped_share() const { return clipped / std::max(values, 1.0); }
};

// Samples a large tensor at even steps. Values beyond the bounds count as equal.
void add_tensor(Tally& tally, const ir::Tensor& reals, const ir::Tensor& stored,
                const ir::Type& type, const Interval& bounds) {
  constexpr std::int64_t kMostValues = 1 << 14;
  const bool is_float = !type.quantization;
  const double scale = is_float ? 1 : type.quantization->scales[0];
  const auto zero = static_cast<double>(is_float ? 0 : type.quantization->zero_points[0]);
  const Interval range = is_float ? Interval{} : range_of(type);
  for (std::int64_t i = 0; i < reals.elements(); i += reals.elements() / kMostValues | 1) {
    const double real = bounds.nearest(reals.as<float>()[i]);
    if (!std::isfinite(real)) continue;
    tally.overall.add(real, bounds.nearest((stored.real_at(i) - zero) * scale));
    tally.own.add(real, is_float ? real : range.nearest(std::round(real / scale) * scale));
    tally.values += 1;
    tally.clipped += std::abs(real - range.nearest(real)) > scale ? 1 : 0;
    tally.squares += real * real;
    tally.reached = tally.reached.hull({real, real});
  }
}

std::vector<Tally> tally_activations(const Calibration& calibration, const Quantized& quantized,
                                     const Calls& calls) {
  std::vector<Tally> tallies(quantized.stored.size());
  FloatModel::State state = calibration.model.initial_state();
  // `stored(i)` has the values of activation i in the quantized model.
  const auto add_call = [&](std::size_t call, const auto& stored) {
    const FloatModel::Trace trace = calibration.model.run(calls[call], state);
    if (calibration.model.has_state()) state = trace.next_state();
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      const std::span<const ir::Tensor> reals = trace[calibration.activations[i].node];
      for (std::size_t run = 0; run < std::min(reals.size(), stored(i).size()); ++run) {
        add_tensor(tallies[i], reals[run], stored(i)[run], quantized.stored[i].type(),
                   calibration.scales[i].bounds.values);
      }
    }
  };
  if (control::has_control_flow(quantized.graph)) {
    // A value inside a loop cannot be made an output, so the graph is traced as it stands.
    FloatModel(quantized.graph).visit(calls, [&](std::size_t call, const FloatModel::Trace& trace) {
      add_call(call, [&](std::size_t i) { return trace[quantized.stored[i]]; });
    });
    return tallies;
  }
  run_quantized(quantized.graph, calibration.limits, calls, quantized.stored,
                [&](std::size_t call, const std::vector<ir::Tensor>& results) {
                  const std::span stored = std::span(results).last(tallies.size());
                  add_call(call, [&](std::size_t i) { return stored.subspan(i, 1); });
                });
  return tallies;
}

// A layer's own operator, or else that of the exported node, whose name ends in a serial number.
std::string operator_of(ir::Value producer) {
  if (producer.is(ir::kInput)) return "input";
  std::string name = producer.origin().node;
  name.erase(name.find_last_not_of("_0123456789") + 1);
  const std::string_view own = producer.op().name;
  return has_weights(producer) || name.empty() ? std::string(own.substr(own.find('.') + 1)) : name;
}

// By activation: the noise that its own rounding makes. Where accuracy needs explaining, that is
// measured at the outputs; otherwise at the activation itself, which takes no further runs.
std::vector<double> own_noises(const Calibration& calibration, const Trial& trial,
                               const Calls& calls, const std::vector<Tally>& tallies) {
  constexpr double kNeedsExplaining = 3e-3;  // 25 dB.
  std::vector<double> noises;
  for (const Tally& tally : tallies) noises.push_back(tally.own.noise_to_signal());
  if (trial.is_sound && trial.noise < kNeedsExplaining) return noises;

  const std::vector<Unit> units = find_units(calibration.activations);
  const std::vector<double> effects =
      measure_rounding(calibration, units, trial.plan.precisions, calls);
  std::ranges::fill(noises, 0);
  for (std::size_t i = 0; i < units.size(); ++i) noises[units[i].front()] = effects[i];
  return noises;
}

// The first activation with a large loss. A later one may lose more, but its input is already
// ruined.
std::size_t first_to_lose_much(const std::vector<double>& noises) {
  constexpr double kRuinousNoise = 0.1;
  const double much = std::min(std::ranges::max(noises) / 2, kRuinousNoise);
  return std::ranges::find_if(noises, [&](double noise) { return noise >= much; }) - noises.begin();
}

void explain(LayerReport& report, const Tally& tally, const ir::Type& type, const Interval& sampled,
             bool inputs_are_quiet) {
  constexpr double kMuchClipped = 0.002;
  constexpr double kPreciseDb = 45;
  const double ratio = tally.reached.magnitude() / sampled.magnitude();
  if (!type.quantization) {
    report.cause = "The error arises in the integer arithmetic before it.";
  } else if (tally.clipped_share() > kMuchClipped && !sampled.times(1.1).contains(tally.reached)) {
    report.range_is_wrong = true;
    report.cause = fmt::format(
        "{:.1f}% of its values are clipped, as they lie outside the range of the calibration "
        "samples.",
        100 * tally.clipped_share());
  } else if (ratio < 1 / kFarOff && inputs_are_quiet) {
    report.range_is_wrong = true;
    report.cause = fmt::format(
        "Its values reach only {:.2g}% of those of the calibration samples, so they use few of its "
        "steps. The samples may be in other units.",
        100 * ratio);
  } else if (tally.own.sqnr_db() < kPreciseDb) {
    const double typical = std::sqrt(tally.squares / tally.values) / type.quantization->scales[0];
    report.cause = fmt::format(
        "One {} scale is too coarse for its values: a typical one spans {:.1f} steps, and the "
        "outputs depend on finer differences.",
        name_of(type.dtype), typical);
  } else {
    report.cause = fmt::format(
        "The outputs depend on differences that are small beside its largest values, and that {} "
        "values or int8 weights lose.",
        name_of(type.dtype));
  }
}

}  // namespace

LayerReport measure_layers(const Calibration& calibration, const Trial& trial, const Calls& calls) {
  constexpr double kEffort = 3e9;  // In multiplications.
  constexpr double kMostCalls = 256;
  const Activations& activations = calibration.activations;
  if (activations.size() == 0) return {};
  const double count = std::clamp(kEffort / calibration.model.work(), 2.0, kMostCalls);
  const Calls some = some_of(calls, static_cast<std::size_t>(count), calibration.model.has_state());
  const Quantized quantized = insert_quantization(calibration, trial.plan);
  const std::vector<Tally> tallies = tally_activations(calibration, quantized, some);
  const std::size_t worst = first_to_lose_much(own_noises(calibration, trial, some, tallies));

  // An exported node is one layer, with the figures of the last tensor that it stores.
  LayerReport report;
  std::map<std::string, std::size_t> layers_by_name;
  for (std::size_t i = 0; i < activations.size(); ++i) {
    const bool is_copy = activations[i].is_layer_copy;
    const ir::Value producer = activations[is_copy ? activations[i].sources[0] : i].producer;
    const auto [entry, is_new] =
        layers_by_name.emplace(producer.origin().node, report.layers.size());
    if (is_new) report.layers.push_back({producer.origin(), operator_of(producer)});
    LayerAccuracy& layer = report.layers[entry->second];
    if (!is_copy) {
      layer.dtype = quantized.stored[i].dtype();
      layer.sqnr_db = tallies[i].overall.sqnr_db();
    }
    layer.own_sqnr_db = std::min(layer.own_sqnr_db, tallies[i].own.sqnr_db());
    layer.clipped = std::max(layer.clipped, tallies[i].clipped_share());
    if (i == worst) report.worst_layer = entry->second;
  }
  if (!trial.is_sound) {
    // Only inputs are tested, since the peaks of an inner tensor can differ that much by chance.
    bool inputs_are_quiet = false;
    for (std::size_t i = 0; i < activations.size(); ++i) {
      inputs_are_quiet |=
          activations[i].is_input &&
          kFarOff * tallies[i].reached.magnitude() < calibration.histograms[i].extent().magnitude();
    }
    explain(report, tallies[worst], quantized.stored[worst].type(),
            calibration.histograms[worst].extent().within(calibration.scales[worst].bounds.values),
            inputs_are_quiet);
  }
  return report;
}

}  // namespace paddock::quantize
