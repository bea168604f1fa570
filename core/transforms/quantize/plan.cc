#include "core/transforms/quantize/plan.h"

#include <algorithm>
#include <ranges>

#include <boost/pending/disjoint_sets.hpp>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/support/text.h"
#include "core/transforms/quantize/candidates.h"
#include "core/transforms/quantize/functions.h"
#include "core/transforms/quantize/handovers.h"
#include "core/transforms/quantize/indices.h"
#include "core/transforms/quantize/postprocessing.h"
#include "core/transforms/quantize/scales.h"

namespace paddock::quantize {
namespace {

using ir::Dtype;
using ir::Value;

// Up to this size, a last layer's result is int16: logits then neither tie nor clip.
constexpr std::int64_t kSmallResult = 4096;

Error matches_nothing(const std::string& pattern, const Operations& operations) {
  constexpr std::size_t kMostListed = 8;
  std::vector<std::string> names;
  std::string list;
  for (const Value node : operations.nodes()) {
    const std::string& name = pattern_of(node.origin());
    if (node.is(ir::kInput) || name.empty() || names.size() == kMostListed ||
        std::ranges::count(names, name) != 0)
      continue;
    list += (list.empty() ? "" : ", ") + names.emplace_back(name);
  }
  return bad_input("the pattern {} matches no module that has activations", pattern)
      .remedy(list.empty() ? fmt::format("This export names no modules; use {}.",
                                         option_ref("precision", "int16"))
                           : fmt::format("Use paths as in the report, such as {}.", list));
}

class Planner {
 public:
  Planner(const Activations& activations, const Limits& limits)
      : activations_(activations),
        operations_(activations.operations()),
        limits_(limits),
        stages_(find_stages(operations_)),
        indices_(find_indices(activations.graph())),
        candidates_(find_candidacies(activations.graph())),
        is_asked_in_float_(activations.graph().size()),
        plan_{Precisions(activations.size()), std::vector<bool>(activations.size()),
              std::vector<bool>(activations.size())} {}

  Plan run(const Options& options) {
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      if (options.precision == Precision::Int16 || needs_int16(activations_[i]))
        plan_.precisions[i] = Precision::Int16;
      if (candidates_[activations_[i].node.id()] == Candidacy::Shifted)
        plan_.precisions[i] = Precision::Float;
      plan_.is_fixed[i] = options.precision.has_value();
    }
    if (!options.precision && limits_.has_float && !limits_.io) {
      keep_postprocessing_in_float();
      keep_indices_in_float();
      widen_side_paths();
    }
    for (const ModulePrecision& rule : options.modules) apply(rule);
    keep_floats_between_float_modules();
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      if (!plan_.is_fixed[i]) follow_branch(i);
      if (limits_.io && activation.is_input)
        fix(i, limits_.io == Dtype::Int8 ? Precision::Int8 : Precision::Int16);
      if (activation.is_layer_copy)
        plan_.precisions[i] =
            std::min(plan_.precisions[i], plan_.precisions[activation.sources[0]]);
    }
    return std::move(plan_);
  }

 private:
  Stage stage_of(const Activation& activation) const { return stages_[activation.node.id()]; }

  bool is_small_result(const Activation& activation) const {
    return operations_[activation.producer].kind == Kind::Layer &&
           activation.node.type().elements() <= kSmallResult;
  }

  bool needs_int16(const Activation& activation) const {
    if (activation.feeds_layer())
      return stage_of(activation) >= Stage::Difference &&
             allows(limits_, activation, Precision::Int16);
    if (!activation.is_output || limits_.io != Dtype::Int8) {
      if (indices_[activation.node.id()] > 0 || logarithm_of_zero(activation.producer)) return true;
      if (candidates_[activation.node.id()] != Candidacy::None) return true;
    }
    const Operation& own = operations_[activation.node];
    const auto is_sensitive = [&](Value reader) {
      const Operation& operation = operations_[reader];
      return operation.is_sensitive && !(operation.kind == Kind::Movement && operation.feeds_layer);
    };
    if (activation.is_output && limits_.io != Dtype::Int8 &&
        (limits_.io || own.is_sensitive || is_small_result(activation)))
      return true;
    const bool is_returned_as_int8 = activation.is_output && limits_.io == Dtype::Int8;
    return std::ranges::any_of(activation.readers, is_sensitive) ||
           (activation.is_state && own.is_sensitive && !own.feeds_layer) ||
           (stage_of(activation) >= Stage::Difference && !is_returned_as_int8) ||
           joins_table_to_channels(activation, operations_);
  }

  // Calibration is least reliable after the last layers: real data may give larger boxes or anomaly
  // scores than any sample. Floats cannot overflow a range, and the outputs become floats anyway.
  void keep_postprocessing_in_float() {
    constexpr double kLargestShareOfCost = 0.1;
    Precisions precisions = plan_.precisions;
    bool has_score = false;
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      const auto is_float = [&](std::size_t source) {
        return precisions[source] == Precision::Float;
      };
      const bool is_last_layer = std::ranges::any_of(activation.operations, is_layer) &&
                                 std::ranges::none_of(activation.sources, is_float);
      if (stage_of(activation) == Stage::Network || is_last_layer) continue;
      precisions[i] = Precision::Float;
      has_score |= stage_of(activation) == Stage::Distance;
      for (const std::size_t source : activation.sources) {
        const Activation& read = activations_[source];
        if (read.feeds_layer()) continue;
        if (read.is_input) raise(activations_, precisions, source, Precision::Float);
        if (is_small_result(read)) raise(activations_, precisions, source, Precision::Int16);
      }
    }
    const CostModel cost_of(activations_, limits_);
    if (has_score || cost_of(precisions).logarithm() <
                         cost_of(plan_.precisions).logarithm() + kLargestShareOfCost)
      plan_.precisions = std::move(precisions);
  }

  // A few ids are cheap to keep in float, where they cannot overflow a calibrated range.
  void keep_indices_in_float() {
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      if (activation.is_input && indices_[activation.node.id()] > 0 && !activation.feeds_layer() &&
          activation.node.type().elements() <= kSmallResult)
        plan_.precisions[i] = Precision::Float;
    }
  }

  // What a branch merely passes out of the call stays as precise as it was.
  void follow_branch(std::size_t index) {
    if (!activations_[index].readers.empty()) return;
    for (const Value value : values_behind(activations_[index].node)) {
      if (const std::optional<std::size_t> source = activations_.storage_of(value))
        plan_.precisions[index] = std::max(plan_.precisions[index], plan_.precisions[*source]);
    }
  }

  // By activation: whether it lies between inputs and outputs, with no layer or state on either
  // side.
  std::vector<bool> find_side_paths() const {
    const std::size_t count = activations_.size();
    std::vector<bool> is_after(count);
    std::vector<bool> is_before(count);
    for (std::size_t i = 0; i < count; ++i) {
      const Activation& activation = activations_[i];
      is_before[i] = activation.is_state || std::ranges::any_of(activation.operations, is_layer);
      is_after[i] = is_before[i] || std::ranges::any_of(activation.sources, [&](std::size_t j) {
                      return static_cast<bool>(is_after[j]);
                    });
    }
    std::vector<bool> is_aside(count);
    for (std::size_t i = count; i-- > 0;) {
      is_aside[i] = !is_after[i] && !is_before[i];
      for (const std::size_t source : activations_[i].sources)
        is_before[source] = is_before[source] || is_before[i];
    }
    return is_aside;
  }

  // Samples say little of two kinds of results. Near a pole, one step of the input is any error in
  // the output. And the few values of an extreme or a mean may well lie beyond all that were seen,
  // or close to zero.
  Precision safe_precision(const Activation& activation) const {
    constexpr std::int64_t kFewValues = 16;
    const Operation& operation = operations_[activation.producer];
    if (operation.kind == Kind::Table &&
        is_unbounded_quotient(activation.producer, operation.reads[0]))
      return Precision::Float;
    const bool is_few = activation.is_output && activation.node.type().elements() <= kFewValues;
    return is_few ? Precision::Int16 : Precision::Int8;
  }

  // No layer needs int8 there, so each path takes what is safe for all of its activations.
  void widen_side_paths() {
    const std::vector<bool> is_aside = find_side_paths();
    auto aside = std::views::iota(std::size_t{0}, activations_.size()) |
                 std::views::filter([&](std::size_t i) -> bool { return is_aside[i]; });
    boost::disjoint_sets_with_storage<> paths(activations_.size());
    for (const std::size_t i : aside) {
      for (const std::size_t source : activations_[i].sources) {
        if (is_aside[source]) paths.union_set(i, source);
      }
    }
    Precisions of_path(activations_.size());
    for (const std::size_t i : aside) {
      Precision& precision = of_path[paths.find_set(i)];
      precision = std::max(precision, safe_precision(activations_[i]));
    }
    for (const std::size_t i : aside)
      raise(activations_, plan_.precisions, i, of_path[paths.find_set(i)]);
  }

  void fix(std::size_t index, Precision precision) {
    plan_.precisions[index] = precision;
    plan_.is_fixed[index] = true;
    plan_.is_computed_in_float[index] = false;
  }

  void apply(const ModulePrecision& rule) {
    const auto is_named = [&](Value node) { return matches(node, rule.pattern); };
    if (std::ranges::none_of(operations_.nodes(), is_named))
      throw matches_nothing(rule.pattern, operations_);
    // A barrier has the origin of the first layer that reads it.
    const auto computes = [&](Value node) { return is_named(node) && !node.is(aten::kBarrier); };
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      const bool is_written = std::ranges::any_of(activation.operations, computes);
      const bool is_read = std::ranges::any_of(activation.readers, computes);
      if (!is_written && !is_read) continue;
      if (rule.precision != Precision::Float) {
        raise(activations_, plan_.precisions, i, rule.precision);
        fix(i, rule.precision);
        continue;
      }
      if (is_written) plan_.is_computed_in_float[i] = true;
    }
    for (const Value node : operations_.nodes()) {
      if (computes(node)) is_asked_in_float_[node.id()] = rule.precision == Precision::Float;
    }
  }

  // Any other float tensor would make the modules on its other side compute in float too.
  void keep_floats_between_float_modules() {
    const auto is_float = [&](Value node) -> bool { return is_asked_in_float_[node.id()]; };
    const auto takes_float = [&](Value node) { return is_float(node) || node.is(aten::kBarrier); };
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      const Activation& activation = activations_[i];
      const bool is_float_input =
          activation.is_input && std::ranges::any_of(activation.readers, is_float);
      if ((plan_.is_computed_in_float[i] || is_float_input) &&
          std::ranges::all_of(activation.readers, takes_float))
        fix(i, Precision::Float);
    }
  }

  const Activations& activations_;
  const Operations& operations_;
  const Limits& limits_;
  std::vector<Stage> stages_;
  std::vector<double> indices_;
  std::vector<Candidacy> candidates_;
  std::vector<bool> is_asked_in_float_;  // By node id.
  Plan plan_;
};

}  // namespace

bool matches(Value node, const std::string& pattern) {
  const ir::Origin& origin = node.origin();
  return glob_matches(pattern, origin.module) || glob_matches(pattern + ".*", origin.module) ||
         (origin.module.empty() && !node.is(ir::kInput) && glob_matches(pattern, origin.node));
}

Plan plan_as_asked(const Activations& activations, const Options& options, const Limits& limits) {
  return Planner(activations, limits).run(options);
}

const std::string& pattern_of(const ir::Origin& origin) {
  return origin.module.empty() ? origin.node : origin.module;
}

bool allows(const Limits& limits, const Activation& activation, Precision precision) {
  if (precision != Precision::Int16) return precision == Precision::Int8 || limits.has_float;
  return std::ranges::none_of(activation.readers, [&](Value reader) {
    return (is_layer(reader) && !limits.has_int16_layers) ||
           (reader.is(aten::kBmm) && !limits.has_int16_matmul);
  });
}

bool computes_in_float(const Activations& activations, const Plan& plan, std::size_t index) {
  const auto is_float = [&](std::size_t i) { return plan.precisions[i] == Precision::Float; };
  return plan.is_computed_in_float[index] || is_float(index) ||
         std::ranges::any_of(activations[index].sources, is_float);
}

void raise(const Activations& activations, Precisions& precisions, std::size_t index,
           Precision precision) {
  precisions[index] = std::max(precisions[index], precision);
  if (activations[index].is_layer_copy)
    raise(activations, precisions, activations[index].sources[0], precision);
}

}  // namespace paddock::quantize
