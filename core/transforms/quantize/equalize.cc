#include "core/transforms/quantize/equalize.h"

#include <algorithm>
#include <cmath>

#include "core/transforms/quantize/effects.h"
#include "core/transforms/quantize/gains.h"
#include "core/transforms/quantize/indices.h"
#include "core/transforms/quantize/plan.h"
#include "core/transforms/quantize/rescale_channels.h"
#include "core/transforms/quantize/scales.h"

namespace paddock::quantize {
namespace {

using ir::Tensor;
using ir::Value;

// Gains below these are not worth changing weights for, or measuring a boundary for.
constexpr double kLeastFreeGain = 1.25;
constexpr double kLeastCostlyGain = 4;

template <typename Function>
Tensor map_channels(const Tensor& reals, std::int64_t axis, Function function) {
  Bytes bytes(reals.bytes().begin(), reals.bytes().end());
  const std::span values(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float));
  for_each_run(values, reals.shape(), axis, [&](std::int64_t index, std::span<float> run) {
    for (float& value : run) value = static_cast<float>(function(index, value));
  });
  return {reals.dtype(), reals.shape(), std::move(bytes)};
}

class Equalizer {
 public:
  Equalizer(const ir::Graph& graph, const Samples& samples, const Options& options,
            const Limits& limits)
      : limits_(limits),
        operations_(graph),
        activations_(operations_, limits.io == ir::Dtype::Int16),
        precisions_(plan_as_asked(activations_, options, limits).precisions),
        indices_(find_indices(graph)),
        model_(graph),
        map_(operations_),
        ranges_(activations_, map_, model_, samples) {}

  ir::Graph run(const Calls& calls) const {
    std::vector<ScaledGroup> chosen;
    std::vector<ScaledGroup> costly;
    std::vector<Change> changes;
    for (const ChannelGroup& group : map_.groups()) {
      ScaledGroup scaled{&group, choose_gains(group, activations_, map_, ranges_)};
      if (group.boundaries.empty()) {
        if (scaled.gains.largest() >= kLeastFreeGain) chosen.push_back(std::move(scaled));
      } else if (may_pay(scaled)) {
        changes.push_back(rounding(group, {.useful = scaled.gains.useful}));
        changes.push_back(rounding(group, scaled.gains));
        costly.push_back(std::move(scaled));
      }
    }
    const std::vector<double> noises = measure_effects(model_, calls, changes);
    for (std::size_t i = 0; i < costly.size(); ++i) {
      if (pays(*costly[i].group, noises[2 * i], noises[2 * i + 1]))
        chosen.push_back(std::move(costly[i]));
    }
    return rescale_channels(operations_, map_, chosen);
  }

 private:
  bool may_pay(const ScaledGroup& scaled) const {
    bool can_gain = false;
    for (const Value node : scaled.group->tensors) {
      // Indices must stay exact, and scaling up and down again is not.
      if (indices_[node.id()] > 0) return false;
      const std::optional<std::size_t> index = activations_.at(node);
      if (!index) continue;
      const Activation& activation = activations_[*index];
      // An integer input or output has one scale for all its channels.
      if (limits_.io && (activation.is_input || activation.is_output)) return false;
      can_gain |=
          precisions_[*index] == Precision::Int8 || activation.is_input || activation.is_output;
    }
    const auto has_offset = [](const auto& entry) { return entry.second.offset != 0; };
    return can_gain && (scaled.gains.largest() >= kLeastCostlyGain ||
                        (scaled.group->other_readers.empty() &&
                         std::ranges::any_of(scaled.gains.by_id, has_offset)));
  }

  // Rounds the group's tensors as they would be stored with these gains.
  Change rounding(const ChannelGroup& group, const Gains& gains) const {
    Change change;
    for (const Value node : group.tensors) {
      const std::optional<std::size_t> index = activations_.at(node);
      if (!index || precisions_[*index] == Precision::Float) continue;
      const std::vector<Gain> own = gains.of(*map_.of(node));
      Interval range{0, 0};
      for (std::size_t i = 0; i < own.size(); ++i) {
        const Interval useful = ranges_.of(node)[i].within(gains.useful);
        range = range.hull({own[i](useful.low), own[i](useful.high)});
      }
      const ir::Type type = precisions_[*index] == Precision::Int8
                                ? type_covering(range, ir::Dtype::Int8)
                                : type_covering(range.times(kHeadroom), ir::Dtype::Int16);
      const auto round = [own, type, axis = map_.of(node)->axis](const Tensor& reals) {
        const Tensor louder =
            map_channels(reals, axis, [&](std::int64_t i, double x) { return own[i](x); });
        return map_channels(rounded(louder, type), axis, [&](std::int64_t i, double x) {
          return x / own[i].factor + own[i].offset;
        });
      };
      change.push_back({node, round});
    }
    return change;
  }

  bool pays(const ChannelGroup& group, double noise_before, double noise_after) const {
    constexpr double kNegligibleNoise = 1e-4;
    constexpr double kUsualNoise = 1e-3;  // Of the rest of the program, in the end.
    const Cost before = CostModel(activations_, limits_)(precisions_);
    Cost after = before;
    const auto is_table = [&](Value node) { return operations_[node].kind == Kind::Table; };
    for (const Value node : group.boundaries) {
      after.cycles += cycles_to_scale_channels(
          node, is_table(node) || std::ranges::any_of(operations_[node].readers, is_table));
    }
    return noise_before > std::max(kNegligibleNoise, 2 * noise_after) &&
           penalty(after, kUsualNoise + noise_after) < penalty(before, kUsualNoise + noise_before);
  }

  const Limits& limits_;
  Operations operations_;
  Activations activations_;
  Precisions precisions_;
  std::vector<double> indices_;
  FloatModel model_;
  ChannelMap map_;
  ChannelRanges ranges_;
};

}  // namespace

ir::Graph equalize(const ir::Graph& graph, const Samples& samples, const Calls& calls,
                   const Options& options, const Limits& limits) {
  return Equalizer(graph, samples, options, limits).run(calls);
}

}  // namespace paddock::quantize
