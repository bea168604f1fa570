#include "core/transforms/quantize/channel_ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/eval/vectors.h"
#include "core/ir/aten/ops.h"
#include "core/transforms/quantize/functions.h"
#include "core/transforms/quantize/histogram.h"

namespace paddock::quantize {
namespace {

using ir::Value;

constexpr double kLeastMargin = 1.25;

// Collects the range of each channel of one tensor.
class RangeCollector {
 public:
  RangeCollector(Value node, std::int64_t axis)
      : node_(node),
        axis_(axis),
        seen_(node.dim(axis), Interval::empty()),
        lows_(node.dim(axis)),
        highs_(node.dim(axis)) {}

  void add_sample(const FloatModel::Trace& trace) {
    std::vector<Interval> own(seen_.size(), Interval::empty());
    for (const ir::Tensor& value : trace[node_]) {
      for_each_run(value.as<float>(), node_.shape(), axis_,
                   [&](std::int64_t index, std::span<const float> run) {
                     own[index] = own[index].hull(finite_hull(run));
                   });
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i].width() < 0) continue;
      seen_[i] = seen_[i].hull(own[i]);
      lows_[i].add(own[i].low);
      highs_[i].add(own[i].high);
    }
  }

  std::vector<Interval> seen() const {
    std::vector<Interval> ranges = seen_;
    std::ranges::replace_if(
        ranges, [](const Interval& range) { return range.width() < 0; }, Interval{0, 0});
    return ranges;
  }

  std::vector<Interval> likely() const {
    std::vector<Interval> ranges = seen();
    constexpr double kCaution = 2;  // Of thousands of channels, some go far.
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      ranges[i] = {ranges[i].low - kCaution * lows_[i].likely_excess(),
                   ranges[i].high + kCaution * highs_[i].likely_excess()};
    }
    return ranges;
  }

 private:
  Value node_;
  std::int64_t axis_;
  std::vector<Interval> seen_;
  std::vector<Peaks> lows_;
  std::vector<Peaks> highs_;
};

}  // namespace

ChannelRanges::ChannelRanges(const Activations& activations, const ChannelMap& map,
                             const FloatModel& model, const Samples& samples)
    : margin_(kLeastMargin + 2 / std::sqrt(static_cast<double>(samples.calibrating()))) {
  const Operations& operations = activations.operations();
  std::map<std::size_t, RangeCollector> results;
  std::map<std::size_t, RangeCollector> arguments;  // By the id of their function.
  ir::Values functions;
  for (const Value node : operations.nodes()) {
    if (!map.of(node)) continue;
    const Operation& operation = operations[node];
    const bool is_function = node.is(aten::kClamp) || operation.kind == Kind::Table;
    if (is_function || activations.at(node))
      results.try_emplace(node.id(), node, map.of(node)->axis);
    if (!is_function || operation.reads.empty()) continue;
    arguments.try_emplace(node.id(), operation.reads[0], map.of(node)->axis);
    functions.push_back(node);
  }
  if (results.empty()) return;
  model.visit(samples, [&](const FloatModel::Trace& trace) {
    for (auto& [id, collector] : results) collector.add_sample(trace);
    for (auto& [id, collector] : arguments) collector.add_sample(trace);
  });
  for (const auto& [id, collector] : results) seen_[id] = collector.seen();
  for (const Value node : functions)
    likely_[node.id()] =
        values_on_each(node, operations[node].reads[0], arguments.at(node.id()).likely());
}

Interval ChannelRanges::hull_of(Value node) const {
  Interval all = Interval::empty();
  for (const Interval& range : of(node)) all = all.hull(range);
  return all;
}

std::span<const Interval> ChannelRanges::likely(Value node) const {
  const auto found = likely_.find(node.id());
  return found == likely_.end() ? std::span<const Interval>{} : found->second;
}

PADDOCK_WIDEST_VECTORS Interval finite_hull(std::span<const float> values) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  float low = kLargest;
  float high = -kLargest;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < values.size(); ++i) {  // NOLINT(modernize-loop-convert): for OpenMP.
    const bool is_finite = std::abs(values[i]) <= kLargest;
    low = std::min(low, is_finite ? values[i] : kLargest);
    high = std::max(high, is_finite ? values[i] : -kLargest);
  }
  return {low, high};
}

}  // namespace paddock::quantize
