#include "core/transforms/simplify/channel_bounds.h"

#include <algorithm>
#include <optional>

#include "core/eval/evaluator.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/simplify/channels.h"

namespace paddock::channels {
namespace {

using ir::Value;

constexpr Interval kEmpty{INT64_MAX, INT64_MIN};

Interval whole(ir::Dtype dtype) { return {ir::lowest(dtype), ir::highest(dtype)}; }
Interval hull(Interval a, Interval b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }
Interval sum(Interval a, Interval b) { return {a.min + b.min, a.max + b.max}; }

Interval product(Interval a, Interval b) {
  const auto [min, max] = std::minmax({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  return {min, max};
}

// Sums and products wrap.
Interval wrapped(Interval exact, ir::Dtype dtype) {
  const Interval all = whole(dtype);
  return exact.min < all.min || exact.max > all.max ? all : exact;
}

Intervals of_filters(Value node, const Filters& filters, const Intervals& input) {
  const std::int64_t zero_point = filters.input_zero_point();
  Intervals result;
  for (std::int64_t filter = 0; filter < node.dim(-1); ++filter) {
    Interval total{filters.bias(filter), filters.bias(filter)};
    filters.for_each_tap(filter, [&](const Filters::Tap& tap) {
      Interval x{input[tap.channel].min - zero_point, input[tap.channel].max - zero_point};
      if (tap.meets_padding) x = hull(x, {});
      total.min += tap.weight * (tap.weight > 0 ? x.min : x.max);
      total.max += tap.weight * (tap.weight > 0 ? x.max : x.min);
    });
    result.push_back(wrapped(total, node.dtype()));
  }
  return result;
}

// The operator's results at one end of its operands' intervals.
ir::Ints evaluated(Value node, const std::vector<Intervals>& operands,
                   std::int64_t Interval::* end) {
  ir::Graph graph;
  ir::Values ends;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    ir::Ints values(operands[index].size());
    std::ranges::transform(operands[index], values.begin(), end);
    ends.push_back(graph.constant(
        ir::Tensor::from_ints(node.operand(index).dtype(), {std::ssize(values)}, values)));
  }
  const Value result = graph.add_like(node, std::move(ends));
  return eval::evaluate_constants({&result, 1}).front().ints();
}

bool never_decreases(Value node) {
  if (!node.is(tosa::kRescale))
    return is_any(node, {&tosa::kClamp, &tosa::kMaximum, &tosa::kMinimum});
  const tosa::Rescale rescale = tosa::rescale_attributes(node);
  return !rescale.input_unsigned && !rescale.output_unsigned;
}

std::optional<Interval> of_arithmetic(Value node, Interval a, Interval b) {
  if (node.is(tosa::kAdd)) return sum(a, b);
  if (node.is(tosa::kSub)) return sum(a, {-b.max, -b.min});
  if (node.is(tosa::kMul) && tosa::mul_shift(node) == 0) return product(a, b);
  return std::nullopt;
}

Intervals of_elementwise(Value node, std::vector<Intervals> operands) {
  Intervals result(node.dim(-1), whole(node.dtype()));
  for (Intervals& operand : operands) operand.resize(result.size(), Interval(operand.front()));
  const bool is_monotone = never_decreases(node);
  ir::Ints mins;
  ir::Ints maxes;
  for (std::size_t at = 0; at < result.size(); ++at) {
    const auto is_constant = [&](const Intervals& operand) { return operand[at].is_constant(); };
    if (const auto exact = of_arithmetic(node, operands.front()[at], operands.back()[at])) {
      result[at] = wrapped(*exact, node.dtype());
    } else if (is_monotone || std::ranges::all_of(operands, is_constant)) {
      if (mins.empty()) {
        mins = evaluated(node, operands, &Interval::min);
        maxes = evaluated(node, operands, &Interval::max);
      }
      result[at] = {mins[at], maxes[at]};
    }
  }
  return result;
}

// What the linked channels of the operands hold, and any padding.
Intervals gathered(Value node, const std::vector<Intervals>& operands) {
  Intervals result(node.dim(-1), kEmpty);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    for (const Link link : links(node, index)) {
      result[link.result] = hull(result[link.result], operands[index][link.operand]);
    }
  }
  if (!node.is(tosa::kPad)) return result;
  const auto padding = static_cast<std::int64_t>(node.attributes().real("value"));
  const bool pads_every_channel =
      !std::equal(node.shape().begin(), node.shape().end() - 1, node.operand(0).shape().begin());
  for (Interval& x : result) {
    if (pads_every_channel || x.min > x.max) x = hull(x, {padding, padding});
  }
  return result;
}

Intervals of_windows_and_movement(Value node, const std::vector<Intervals>& operands) {
  Intervals result = gathered(node, operands);
  const Interval all = whole(node.dtype());
  if (node.is(tosa::kAvgPool2d)) {
    const tosa::Pool pool = tosa::pool_attributes(node);
    const auto moved = [&](std::int64_t x) {
      return std::clamp(x - pool.input_zp + pool.output_zp, all.min, all.max);
    };
    for (Interval& x : result) x = {moved(x.min), moved(x.max)};
  } else if (node.is(tosa::kReduceSum)) {
    const std::int64_t terms = node.operand(0).dim(node.attributes().integer("axis"));
    for (Interval& x : result) x = wrapped(product(x, {terms, terms}), node.dtype());
  } else if (node.is(tosa::kResize) && tosa::resize_attributes(node).bilinear) {
    const ir::Ints scale = tosa::resize_attributes(node).scale;
    const std::int64_t factor = scale[0] * scale[2];
    for (Interval& x : result) x = wrapped(product(x, {factor, factor}), node.dtype());
  }
  return result;
}

}  // namespace

Bounds::Bounds(const ir::Graph& graph) : intervals_(graph.size()) {
  const auto is_followed = [this](Value operand) { return follows(operand); };
  for (const Value node : graph.nodes()) {
    if (const std::optional<Filters> filters = Filters::of(node)) {
      intervals_[node.id()] = of_filters(node, *filters, of(node.operand(0)));
    } else if (std::ranges::any_of(node.operands(), is_followed) && keeps_apart(node)) {
      std::vector<Intervals> operands;
      for (const Value operand : node.operands()) operands.push_back(of(operand));
      intervals_[node.id()] = node.op().elementwise || node.is(tosa::kRescale)
                                  ? of_elementwise(node, std::move(operands))
                                  : of_windows_and_movement(node, operands);
    }
  }
}

Intervals Bounds::of(Value value) const {
  if (follows(value)) return intervals_[value.id()];
  const ir::Tensor* data = value.constant();
  Intervals result(value.dim(-1), data == nullptr ? whole(value.dtype()) : kEmpty);
  for (std::int64_t at = 0; data != nullptr && at < data->elements(); ++at) {
    Interval& x = result[at % result.size()];
    x = hull(x, {data->int_at(at), data->int_at(at)});
  }
  return result;
}

}  // namespace paddock::channels
