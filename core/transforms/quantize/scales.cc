#include "core/transforms/quantize/scales.h"

#include <cmath>

#include "core/ir/aten/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/support/error.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/quantize/channel_ranges.h"
#include "core/transforms/quantize/functions.h"
#include "core/transforms/quantize/handovers.h"
#include "core/transforms/quantize/indices.h"
#include "core/transforms/quantize/postprocessing.h"

namespace paddock::quantize {
namespace {

using ir::Dtype;
using ir::Value;

ir::Type quantized_type(Dtype dtype, double scale, std::int64_t zero_point) {
  const double storable = std::clamp(static_cast<float>(scale), 0x1p-100F, 0x1p100F);
  return {dtype,
          {},
          std::make_shared<ir::Quantization>(ir::Quantization{
              {storable}, {zero_point}, std::nullopt, lowest(dtype), highest(dtype)})};
}

// A tensor that was zero on all samples may not be on other data, so it gets a range anyway.
Interval or_unit(const Interval& range) { return range.width() > 0 ? range : Interval{-1, 1}; }

// With a power of two for a scale, whole numbers stay whole.
Interval for_whole_numbers(const Interval& range) {
  const double scale =
      power_of_two_from((std::ceil(range.high) - std::floor(or_unit(range).low)) / 255);
  const double low = std::floor(range.low / scale) * scale;
  return {low, low + 255 * scale};
}

bool pads_with_infinity(Value node) {
  return node.is(aten::kPad) && std::isinf(node.attributes().real("value"));
}

bool is_by_channel(Value node) {
  return is_any(node, {&aten::kMul, &aten::kAdd}) && node.operand(1).is(ir::kConstant) &&
         !lower::uniform_value(node.operand(1));
}

// How many times the largest value of the samples a range reaches.
struct Room {
  double int8 = 1;
  double int16 = kHeadroom;
};

Room room_in(Stage stage) {
  if (stage == Stage::Difference) return {.int8 = 2, .int16 = 32};
  return stage == Stage::Distance ? Room{.int8 = 8, .int16 = 256} : Room{};
}

class ScaleChooser {
 public:
  ScaleChooser(const Activations& activations, const std::vector<Histogram>& histograms,
               Ranges ranges, const Limits& limits)
      : activations_(activations),
        operations_(activations.operations()),
        seen_(histograms),
        ranges_(ranges),
        limits_(limits),
        bounds_(find_bounds(activations, histograms)),
        stages_(find_stages(operations_)),
        indices_(find_indices(activations.graph())) {}

  std::vector<Scales> run() {
    const std::size_t count = activations_.size();
    for (std::size_t i = 0; i < count; ++i) scales_.push_back(own_scales(i));
    for (std::size_t i = count; i-- > 0;) share_with_parts(i);
    for (const Handover& handover : find_handovers(activations_.graph())) share_across(handover);
    for (std::size_t i = 0; i < count; ++i) {
      follow_factor(i);
      // A copy at the precision of its source takes the same scale, and so costs nothing.
      if (activations_[i].is_layer_copy) adopt(i, activations_[i].sources[0]);
    }
    return std::move(scales_);
  }

 private:
  void refuse_stray_infinity(std::size_t index) const {
    const Activation& activation = activations_[index];
    if (seen_[index].has_infinity() && activation.producer.is(ir::kInput) &&
        bounds_[index].mask_depth == 0 &&
        std::ranges::none_of(activation.operations, pads_with_infinity)) {
      throw bad_input("{} holds minus infinity, which is no mask in this model",
                      activation.producer.origin().node)
          .remedy(
              "Clamp an input to a finite floor, in the samples and where the model is used. "
              "Start a state from a value near its others.");
    }
  }

  // The values that a node can take whatever the inputs, such as 0 to 1 for a sigmoid.
  Interval possible_values(Value node) const {
    const Operation& operation = operations_[node];
    if (operation.kind == Kind::Table) {
      const Scales& argument = scales_[activations_.storage_of(operation.reads[0]).value()];
      if (!argument.bounds.values.is_finite()) return {};
      return values_on(node, operation.reads[0], argument.bounds.values);
    }
    if (node.is(aten::kClamp) && !operation.reads.empty()) {
      return possible_values(operation.reads[0])
          .within({node.attributes().real("min"), node.attributes().real("max")});
    }
    const bool only_moves = operation.kind == Kind::Movement && operations_.keeps_scale(node);
    return only_moves && !operation.reads.empty() ? possible_values(operation.reads[0])
                                                  : Interval{};
  }

  // Audio from -1 to 1 gets the scale of 16-bit PCM, which the caller can then pass as it comes.
  // Before a spectrogram, a coarser one would bury quiet sounds.
  bool is_pcm(std::size_t index) const {
    const double peak = seen_[index].extent().magnitude();
    const bool may_be_audio = (limits_.io == Dtype::Int16 && activations_[index].is_input) ||
                              std::ranges::any_of(activations_[index].readers, custom::has_frames);
    return may_be_audio && peak <= 1 && peak >= 1.0 / 64 && !seen_[index].is_whole();
  }

  Scales own_scales(std::size_t index) const {
    refuse_stray_infinity(index);
    const Activation& activation = activations_[index];
    const Histogram& seen = seen_[index];
    const Bounds& bounds = bounds_[index];
    const Stage stage = stages_[activation.node.id()];
    const Interval possible = possible_values(activation.node).hull(seen.extent());
    const Interval useful = bounds.values.within(possible);
    const Interval extent = or_unit(seen.extent()).within(useful);

    Interval narrow = ranges_ == Ranges::MinMax ? extent : seen.least_error_range(useful);
    narrow = narrow.times(room_in(stage).int8).within(useful);
    Interval wide = Interval::around_zero(room_in(stage).int16 * extent.magnitude()).within(useful);
    // A final sigmoid keeps its whole range, so that a detector can fire even if no sample made it.
    const bool is_last_sigmoid =
        operations_[activation.producer].kind == Kind::Table && possible.is_finite();
    if (stage != Stage::Network && bounds.mask_depth == 0 &&
        (bounds.values.is_finite() || is_last_sigmoid))
      narrow = wide = useful;
    if (seen.is_whole() && extent.width() <= 255) {
      narrow = for_whole_numbers(extent);
      wide = wide.hull(extent.times(kHeadroom).within(bounds.values));
    }
    if (const double rows = indices_[activation.node.id()]; rows > 0) {
      narrow = for_whole_numbers(extent);
      wide = wide.hull({0, std::min(rows, double{INT16_MAX})});
    }
    if (const std::optional<double> silence = logarithm_of_zero(activation.producer)) {
      narrow = narrow.hull({*silence, *silence});
      wide = wide.hull({*silence, *silence});
    }
    if (is_pcm(index)) wide = Interval::around_zero(1);
    // Samples that come as int16 need no room beyond it, which would cost their lowest bits.
    const Value producer = activation.producer;
    if (producer.is(aten::kToCopy) && producer.operand(0).dtype() == Dtype::Int16)
      wide = wide.within(Interval::around_zero(-double{INT16_MIN}));

    // Real data may have a mask even if the samples have none. A layer's bias only might be a mask,
    // and int8 cannot spare the range for that.
    const double depth =
        operations_[activation.producer].kind == Kind::Layer ? 0 : bounds.mask_depth;
    const Interval masks = Interval::around_zero(depth).within(bounds.values);
    if (seen.is_whole() || seen.has_infinity() || seen.extent().magnitude() >= kMaskSize)
      narrow = narrow.hull(masks);
    Scales scales{type_covering(narrow, Dtype::Int8), type_covering(wide.hull(masks), Dtype::Int16),
                  bounds};
    // Narrow channels need every bit, and the int8 tensor on the other side clips about here
    // anyway.
    if (joins_table_to_channels(activation, operations_) && depth == 0) {
      constexpr double kLeastRoom = 1.25;
      const Interval tight = or_unit(extent.times(kLeastRoom).within(useful));
      scales.int16 = quantized_type(Dtype::Int16, tight.magnitude() / INT16_MAX, 0);
    }
    return scales;
  }

  // A part of a concatenation takes the scale of the whole if that costs at most one bit. It is
  // then rounded only once.
  void share_with_parts(std::size_t whole) {
    const Interval all = seen_[whole].extent().within(bounds_[whole].values);
    for (const Value node : activations_[whole].operations) {
      if (!is_any(node, {&aten::kCat, &aten::kIndexPut})) continue;
      for (const Value read : operations_[node].reads) {
        const std::optional<std::size_t> part = activations_.storage_of(read);
        if (part && all.contains(seen_[*part].extent()) &&
            2 * seen_[*part].extent().width() >= all.width())
          adopt(*part, whole);
      }
    }
  }

  // A state and its next value share a scale, or values that it carries would be rounded at every
  // call. So do the two ends of a slot.
  void share_across(const Handover& handover) {
    Interval all{0, 0};
    for (const ir::Values* ends : {&handover.sources, &handover.results}) {
      for (const Value end : *ends) {
        if (const std::optional<std::size_t> index = activations_.storage_of(end))
          all = all.hull(seen_[*index].extent());
      }
    }
    const std::optional<std::size_t> next = activations_.storage_of(handover.sources.back());
    if (!next && handover.sources.size() == 1) return;
    for (const Value source : handover.sources) {
      if (const ir::Tensor* data = source.constant())
        all = all.hull(finite_hull(data->as<float>()));
    }
    for (const Value result : handover.results) {
      const std::size_t index = activations_.storage_of(result).value();
      if (next && seen_[*next].extent().contains(all)) {
        adopt(index, *next);
        continue;
      }
      scales_[index].int8 = type_covering(all, Dtype::Int8);
      scales_[index].int16 = type_covering({0, kHeadroom * all.magnitude()}, Dtype::Int16);
    }
  }

  // A product with a number keeps its operand's integers, and costs nothing.
  void follow_factor(std::size_t index) {
    const Activation& activation = activations_[index];
    const Operation& producer = operations_[activation.producer];
    const std::optional<double> factor = positive_factor(activation.producer, producer);
    const std::optional<std::size_t> source =
        factor ? activations_.storage_of(producer.reads[0]) : std::nullopt;
    const auto adds_values = [&](Value node) {
      return operations_[node].kind == Kind::Movement && !operations_.keeps_scale(node);
    };
    if (!source || std::ranges::any_of(activation.operations, adds_values) ||
        operations_[activations_[*source].node].is_sensitive)
      return;
    if (*factor >= kMaskSize && bounds_[index].mask_depth > 0) return;
    const ir::Quantization& from = *scales_[*source].int8.quantization;
    scales_[index].int8 =
        quantized_type(Dtype::Int8, from.scales[0] * *factor, from.zero_points[0]);
  }

  void adopt(std::size_t follower, std::size_t leader) {
    if (bounds_[follower].mask_depth > 0) return;
    scales_[follower].int8 = scales_[leader].int8;
    scales_[follower].int16 = scales_[leader].int16;
  }

  const Activations& activations_;
  const Operations& operations_;
  const std::vector<Histogram>& seen_;
  Ranges ranges_;
  const Limits& limits_;
  std::vector<Bounds> bounds_;
  std::vector<Stage> stages_;
  std::vector<double> indices_;
  std::vector<Scales> scales_;
};

}  // namespace

std::vector<Scales> choose_scales(const Activations& activations,
                                  const std::vector<Histogram>& histograms, Ranges ranges,
                                  const Limits& limits) {
  return ScaleChooser(activations, histograms, ranges, limits).run();
}

// int16 scales are powers of two: rescaling between them is exact, and the steps of a recurrent
// layer share their tables.
ir::Type type_covering(const Interval& range, Dtype dtype) {
  const Interval covered = or_unit(range);
  if (dtype == Dtype::Int16)
    return quantized_type(dtype, power_of_two_from(covered.magnitude()) / 32768, 0);

  // Zero needs a code of its own, and neither end may fall short for that. Half a step matters
  // where a function turns flat, as most of a tensor may lie beyond.
  const auto scale_with = [&](double codes_below) {
    const auto step = [](double reach, double codes) { return reach > 0 ? reach / codes : 0; };
    return std::max(step(-covered.low, codes_below), step(covered.high, 255 - codes_below));
  };
  const double share = 255 * (-covered.low / covered.width());
  const double below = std::ranges::min({std::floor(share), std::ceil(share)}, {}, scale_with);
  return quantized_type(dtype, scale_with(below), INT8_MIN + std::llround(below));
}

Interval range_of(const ir::Type& quantized) {
  const auto& [scales, zero_points, axis, min, max] = *quantized.quantization;
  const Interval steps{static_cast<double>(min - zero_points[0]),
                       static_cast<double>(max - zero_points[0])};
  return steps.times(scales[0]);
}

bool joins_table_to_channels(const Activation& activation, const Operations& operations) {
  const auto is_table = [&](Value node) { return operations[node].kind == Kind::Table; };
  if (activation.readers.empty() || activation.is_output) return false;
  return is_table(activation.producer) ? std::ranges::all_of(activation.readers, is_by_channel)
                                       : is_by_channel(activation.producer) &&
                                             std::ranges::all_of(activation.readers, is_table);
}

}  // namespace paddock::quantize
