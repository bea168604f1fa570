#include "core/transforms/quantize/remedies.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include <fmt/core.h>

#include "core/ir/aten/barrier.h"
#include "core/support/option_ref.h"

namespace paddock::quantize {
namespace {

constexpr double kNoticeableGain = 2;  // As a ratio of noises: 3 dB.

struct Remedy {
  std::string advice;  // An order, without its full stop.
  std::vector<OptionValue> changes;
  std::function<Attempt()> make;
};

OptionValue option_for(const ModulePrecision& rule) {
  const char* precision = rule.precision == Precision::Float   ? "=float"
                          : rule.precision == Precision::Int16 ? "=int16"
                                                               : "=int8";
  return {"module-precision", rule.pattern + precision};
}

// The words, and then the options that have a value.
std::string advice_of(std::string words, const std::vector<OptionValue>& changes) {
  for (const auto& [name, value] : changes) {
    if (!value.empty()) words += " " + option_ref(name, value);
  }
  return words;
}

class Remedies {
 public:
  explicit Remedies(const Outcome& outcome) : outcome_(outcome), request_(outcome.request) {}

  // The likeliest first.
  std::vector<Remedy> list(const LayerReport& layers, const std::optional<FloatTrial>& with_float) {
    const Options& options = request_.options;
    if (layers.range_is_wrong || options.random_calibration) add_recalibration();
    if (options.precision || !options.modules.empty()) {
      Options free = options;
      free.precision.reset();
      free.modules.clear();
      add("Let Paddock choose the precisions, by leaving out those that you set",
          {{"precision", ""}, {"module-precision", ""}, {"int16", ""}}, free);
    }
    if (request_.limits.io == ir::Dtype::Int8) add_io("int16", ir::Dtype::Int16);
    if (request_.limits.io) add_io("float", std::nullopt);
    if (layers.worst_layer) add_module(layers.layers[*layers.worst_layer]);
    if (with_float) {
      std::vector<OptionValue> rules;
      for (const ModulePrecision& rule : with_float->options.modules)
        rules.push_back(option_for(rule));
      add("Run the parts that need float on the CPU, with", rules, with_float->options);
    }
    if (request_.limits.has_int16_layers && options.precision != Precision::Int16) {
      Options wide = options;
      wide.precision = Precision::Int16;
      add("Use", {{"precision", "int16"}}, wide);
    }
    return std::move(remedies_);
  }

 private:
  void add(std::string words, const std::vector<OptionValue>& changes, const Options& options) {
    Request changed = request_;
    changed.options = options;
    remedies_.push_back(
        {advice_of(std::move(words), changes), changes, [changed] { return attempt(changed); }});
  }

  void add_io(const std::string& name, std::optional<ir::Dtype> io) {
    Request changed = request_;
    changed.limits.io = io;
    const std::vector<OptionValue> changes = {{"io", name}};
    remedies_.push_back(
        {advice_of("Use", changes), changes, [changed] { return attempt(changed); }});
  }

  void add_module(const LayerAccuracy& layer) {
    if (layer.op == "input" || pattern_of(layer.origin).empty()) return;
    for (const Precision precision : {Precision::Int16, Precision::Float}) {
      const Limits& limits = request_.limits;
      if (precision == Precision::Int16 ? !limits.has_int16_layers : !limits.has_float) continue;
      Options options = request_.options;
      options.modules.push_back({pattern_of(layer.origin), precision});
      add("Add", {option_for(options.modules.back())}, options);
    }
  }

  void add_recalibration() {
    const auto on_inputs = [&request = request_, &reported = outcome_.reported] {
      const Samples samples(reported.calls, request.prepared);
      return attempt({request.prepared, samples, reported, request.options, request.limits});
    };
    remedies_.push_back({"Calibrate on data like the inputs, such as the inputs themselves",
                         {{"calibration", "input"}},
                         on_inputs});
  }

  const Outcome& outcome_;
  const Request& request_;
  std::vector<Remedy> remedies_;
};

Trial on_reported_calls(const Attempt& attempt, const Outcome& outcome) {
  return try_plan(*attempt.calibration, attempt.chosen.plan, outcome.reported);
}

}  // namespace

std::optional<FloatTrial> try_float(const Outcome& outcome) {
  constexpr double kNoticeableNoise = 1e-3;  // 30 dB, or 15 dB in a channel.
  const Request& request = outcome.request;
  if (request.limits.has_float || request.options.precision || request.options.asks_for_int4() ||
      outcome.attempt.chosen.noise < kNoticeableNoise)
    return std::nullopt;
  Request freer = request;
  freer.limits.has_float = true;
  const Attempt better = attempt(freer);

  FloatTrial gain{.options = request.options};
  const Activations& activations = better.calibration->activations;
  for (std::size_t i = 0; i < activations.size(); ++i) {
    if (!computes_in_float(activations, better.chosen.plan, i)) continue;
    for (const ir::Value node : activations[i].operations | std::views::reverse) {
      const std::string& pattern = pattern_of(node.origin());
      const bool is_named = !node.is(ir::kInput) && !node.is(aten::kBarrier) && !pattern.empty();
      if (is_named &&
          std::ranges::count(gain.options.modules, pattern, &ModulePrecision::pattern) == 0)
        gain.options.modules.push_back({pattern, Precision::Float});
    }
  }
  if (better.chosen.noise * kNoticeableGain > outcome.attempt.chosen.noise ||
      std::ranges::count(better.chosen.plan.precisions, Precision::Float) == 0)
    return std::nullopt;
  gain.sqnr_db = on_reported_calls(better, outcome).outputs.least_sqnr_db();
  return gain;
}

std::optional<Advice> blame_int4(const Outcome& outcome, const Trial& with_int8) {
  const Trial& shown = outcome.shown;
  const bool mends = with_int8.is_sound || with_int8.noise * kNoticeableGain < shown.noise;
  if (shown.is_sound || !with_int8.passes || !mends) return std::nullopt;
  const std::vector<OptionValue> changes = {{"weights", "int8"}, {"module-weights", ""}};
  return Advice{fmt::format("{}. Paddock tried that, and it passes with {:.1f} dB.",
                            advice_of("Give fewer layers int4, or none with", changes),
                            with_int8.outputs.least_sqnr_db()),
                changes};
}

Advice find_remedy(const Outcome& outcome, const LayerReport& layers,
                   const std::optional<FloatTrial>& with_float) {
  Remedies remedies(outcome);
  Advice best;
  double best_noise = outcome.shown.noise / kNoticeableGain;
  for (const auto& [advice, changes, make] : remedies.list(layers, with_float)) {
    const Trial trial = on_reported_calls(make(), outcome);
    const double sqnr_db = trial.outputs.least_sqnr_db();
    if (trial.is_sound) {
      return {fmt::format("{}. Paddock tried that, and it passes with {:.1f} dB.", advice, sqnr_db),
              changes};
    }
    if (trial.noise >= best_noise) continue;
    best_noise = trial.noise;
    best = {
        fmt::format("{}. That is the best that Paddock tried: it gives {:.1f} dB, {}.", advice,
                    sqnr_db, trial.passes ? "which passes, though in doubt" : "and still fails"),
        changes};
  }
  if (!best.text.empty()) return best;
  return {fmt::format(
      "No other precision that Paddock tried does much better. Run the model in float, without {}, "
      "on a target that has float.",
      option_ref("calibration"))};
}

}  // namespace paddock::quantize
