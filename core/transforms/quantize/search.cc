#include "core/transforms/quantize/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "core/transforms/quantize/rounding.h"

namespace paddock::quantize {
namespace {

constexpr double kGoodNoise = 3e-4;  // 35 dB, beyond which nothing is spent.

struct Step {
  Precisions precisions;
  double noise = 0;  // Predicted.
  Cost cost;
};

// What may be raised, and the path of plans that the measured noises suggest.
class Path {
 public:
  Path(const Calibration& calibration, const Plan& start, const Limits& limits)
      : calibration_(calibration),
        activations_(calibration.activations),
        start_(start),
        limits_(limits),
        cost_of_(activations_, limits),
        units_(find_units(activations_)) {}

  // Ends where the noise is well below `goal`, or nothing more helps.
  std::vector<Step> follow(const Calls& calls, double goal) {
    if (noises_.empty()) measure(calls, goal);
    std::vector<Step> steps{step_to(start_.precisions)};
    while (steps.back().noise > goal / 4) {
      std::optional<Step> next = best_raise(steps.back(), steps.front().cost);
      if (!next) break;
      steps.push_back(*std::move(next));
    }
    return steps;
  }

  // With all activations raised, or only those that no layer reads or writes.
  Step raise_all(Precisions precisions, Precision precision, bool with_layers) const {
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      const bool is_at_layer =
          activation.feeds_layer() ||
          (precision == Precision::Float && std::ranges::any_of(activation.operations, is_layer));
      if (with_layers || !is_at_layer) try_to_raise(precisions, i, precision);
    }
    const Cost cost = cost_of_(precisions);
    return {std::move(precisions), 0, cost};
  }

  bool fits(const Cost& cost, const Cost& first) const {
    return !heeds_ram_ ||
           cost.ram_bytes <= std::max(first.ram_bytes, static_cast<double>(*limits_.ram_bytes) / 2);
  }
  // Returns whether that changes anything.
  bool ignore_ram() { return std::exchange(heeds_ram_, false); }

 private:
  void try_to_raise(Precisions& precisions, std::size_t index, Precision precision) const {
    const Activation& activation = activations_[index];
    const bool has_fixed_source = activation.is_layer_copy &&
                                  start_.is_fixed[activation.sources[0]] &&
                                  precisions[activation.sources[0]] < precision;
    if (!start_.is_fixed[index] && !has_fixed_source && allows(limits_, activation, precision))
      raise(activations_, precisions, index, precision);
  }

  // int16 is measured only where int8 does noticeable harm.
  void measure(const Calls& calls, double goal) {
    const std::vector<double> first =
        measure_rounding(calibration_, units_, start_.precisions, calls);
    std::vector<Unit> harmful;
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < units_.size(); ++i) {
      noises_.push_back({first[i], first[i], 0});
      if (first[i] < goal / 20 || precision_of(units_[i], start_.precisions) != Precision::Int8)
        continue;
      harmful.push_back(units_[i]);
      indices.push_back(i);
    }
    const std::vector<double> second = measure_rounding(
        calibration_, harmful, Precisions(activations_.size(), Precision::Int16), calls);
    for (std::size_t i = 0; i < indices.size(); ++i)
      noises_[indices[i]][std::to_underlying(Precision::Int16)] = second[i];
  }

  static Precision precision_of(const Unit& unit, const Precisions& precisions) {
    Precision least = Precision::Float;
    for (const std::size_t index : unit) least = std::min(least, precisions[index]);
    return least;
  }

  double noise_of_unit(std::size_t unit, const Precisions& precisions) const {
    const std::size_t first = units_[unit].front();
    const Activation& activation = activations_[first];
    // A copy at the precision of its source adds no rounding.
    if (activation.is_layer_copy && precisions[activation.sources[0]] == precisions[first])
      return 0;
    return noises_[unit].at(std::to_underlying(precision_of(units_[unit], precisions)));
  }

  Step step_to(Precisions precisions) const {
    double noise = 0;
    for (std::size_t unit = 0; unit < units_.size(); ++unit)
      noise += noise_of_unit(unit, precisions);
    const Cost cost = cost_of_(precisions);
    return {std::move(precisions), noise, cost};
  }

  std::optional<Step> best_raise(const Step& from, const Cost& first) const {
    constexpr double kLeastCost = 1e-4;
    constexpr double kLeastShareOfNoise = 2e-3;
    std::optional<Step> best;
    double best_rate = 0;
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      const Precision present = precision_of(units_[unit], from.precisions);
      if (noises_[unit].at(std::to_underlying(present)) <= kLeastShareOfNoise * from.noise)
        continue;
      for (const Precision precision : {Precision::Int16, Precision::Float}) {
        Precisions precisions = from.precisions;
        for (const std::size_t index : units_[unit]) try_to_raise(precisions, index, precision);
        if (precisions == from.precisions) continue;
        Step step = step_to(std::move(precisions));
        const double rate = (from.noise - step.noise) /
                            std::max(step.cost.logarithm() - from.cost.logarithm(), kLeastCost);
        if (rate <= best_rate || !fits(step.cost, first)) continue;
        best_rate = rate;
        best = std::move(step);
      }
    }
    return best;
  }

  const Calibration& calibration_;
  const Activations& activations_;
  const Plan& start_;
  const Limits& limits_;
  bool heeds_ram_ = limits_.ram_bytes.has_value();
  CostModel cost_of_;
  std::vector<Unit> units_;
  std::vector<std::array<double, 3>> noises_;  // By unit and precision.
};

class Search {
 public:
  Search(const Calibration& calibration, const Plan& start, const Limits& limits,
         const TestSet& test, bool stop_at_min_sqnr)
      : calibration_(calibration),
        start_(start),
        test_(test),
        wants_cheapest_(stop_at_min_sqnr),
        path_(calibration, start, limits) {}

  Trial run() {
    const Trial& first = trial_of(start_.precisions);
    if (is_enough(first) || std::ranges::count(start_.is_fixed, false) == 0) return first;
    if (first.outputs.top1_agreement()) outputs_ = Outputs::Scores;

    const double floor = test_.min_sqnr_db ? std::pow(10, -*test_.min_sqnr_db / 10) : kGoodNoise;
    const std::vector<Step> steps = path_.follow(test_.calls, std::min(floor, kGoodNoise));
    if (!wants_cheapest_) try_most_promising(steps);
    if (!best().passes) try_first_that_passes(steps);
    // What is left is float, which is larger still, and tensors that are split may yet fit.
    if (!best().passes && path_.ignore_ram())
      try_first_that_passes(path_.follow(test_.calls, std::min(floor, kGoodNoise)));
    try_raising_all(steps.front().cost);
    return best();
  }

 private:
  bool is_enough(const Trial& trial) const {
    return trial.passes && (wants_cheapest_ || trial.noise <= kGoodNoise);
  }

  const Trial& trial_of(const Precisions& precisions) {
    if (const auto known = trials_.find(precisions); known != trials_.end()) return known->second;
    Plan plan = start_;
    plan.precisions = precisions;
    return trials_.emplace(precisions, try_plan(calibration_, std::move(plan), test_))
        .first->second;
  }

  double score(const Cost& cost, double noise) const {
    return penalty(cost, std::max(noise, kGoodNoise), outputs_);
  }

  const Trial& best() const {
    const Trial& first = trials_.at(start_.precisions);
    const auto rank = [&](const auto& entry) {
      const Trial& trial = entry.second;
      const bool is_waste =
          first.is_sound && !repays(first.cost, first.noise, trial.cost, trial.noise);
      return std::tuple(!trial.passes, is_waste,
                        score(trial.cost, is_enough(trial) ? 0 : trial.noise));
    };
    return std::ranges::min_element(trials_, {}, rank)->second;
  }

  // Each trial shows how far the predicted noise is off, which corrects the choice of the next.
  void try_most_promising(const std::vector<Step>& steps) {
    constexpr int kRounds = 4;
    const Step* last = &steps.front();
    for (int round = 0; round < kRounds; ++round) {
      const double measured = trial_of(last->precisions).noise;
      const double predicted = last->noise;
      // A ruined output says nothing about the prediction's error.
      const bool is_telling = measured < 0.1;
      const auto expected = [&](const Step& step) {
        if (!is_telling) return score(step.cost, step.noise);
        return score(step.cost, measured > predicted ? step.noise + measured - predicted
                                                     : step.noise * measured / predicted);
      };
      last = &*std::ranges::min_element(steps, {}, expected);
    }
    trial_of(last->precisions);
  }

  void try_first_that_passes(const std::vector<Step>& steps) {
    const auto fails = [&](const Step& step) { return !trial_of(step.precisions).passes; };
    if (!fails(steps.back())) trial_of(std::ranges::partition_point(steps, fails)->precisions);
  }

  // The measurements cover only rounding, so this also tries a plan with everything raised, in case
  // integer arithmetic loses accuracy in another way.
  void try_raising_all(const Cost& first) {
    constexpr double kDoubtfulNoise = 10 * kGoodNoise;
    for (const auto& [precision, with_layers] :
         {std::pair(Precision::Int16, false), std::pair(Precision::Float, false),
          std::pair(Precision::Int16, true), std::pair(Precision::Float, true)}) {
      const Trial& leader = best();
      if (is_enough(leader) || (leader.passes && leader.noise <= kDoubtfulNoise)) return;
      const Step step = path_.raise_all(leader.plan.precisions, precision, with_layers);
      const bool may_win =
          path_.fits(step.cost, first) && score(step.cost, 0) < score(leader.cost, leader.noise);
      if (may_win || !leader.passes) trial_of(step.precisions);
    }
  }

  const Calibration& calibration_;
  const Plan& start_;
  const TestSet& test_;
  bool wants_cheapest_;
  Outputs outputs_ = Outputs::Values;
  Path path_;
  std::map<Precisions, Trial> trials_;
};

}  // namespace

Trial choose_precisions(const Calibration& calibration, const Plan& start, const Limits& limits,
                        const TestSet& test, bool stop_at_min_sqnr) {
  return Search(calibration, start, limits, test, stop_at_min_sqnr).run();
}

}  // namespace paddock::quantize
