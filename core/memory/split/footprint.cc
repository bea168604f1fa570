#include "core/memory/split/footprint.h"

#include <algorithm>
#include <utility>

#include "core/ir/custom/dynamic.h"
#include "core/ir/tosa/ops.h"

namespace paddock::split {
namespace {

std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return divisor == 1 ? value : (value - (value < 0 ? divisor - 1 : 0)) / divisor;
}

bool is_convolution(ir::Value node) {
  return is_any(node,
                {&tosa::kConv2d, &tosa::kConv3d, &tosa::kDepthwiseConv2d, &tosa::kTransposeConv2d});
}

bool is_reduction(ir::Value node) {
  return is_any(node, {&tosa::kReduceAll, &tosa::kReduceAny, &tosa::kReduceMax, &tosa::kReduceMin,
                       &tosa::kReduceProduct, &tosa::kReduceSum});
}

// Of a convolution, pool or resize, for the spatial axis `index`.
AxisRule window_rule(ir::Value node, std::size_t index) {
  const std::size_t axis = index + 1;
  if (node.is(tosa::kResize)) {
    const tosa::Resize resize = tosa::resize_attributes(node);
    const std::int64_t unit = resize.scale[2 * index];
    const std::int64_t offset = resize.offset[index];
    return {axis, resize.scale[2 * index + 1], offset, offset + unit, unit};
  }
  if (!is_convolution(node)) {
    const tosa::Pool pool = tosa::pool_attributes(node);
    const std::int64_t pad = pool.pad[2 * index];
    return {axis, pool.stride[index], -pad, pool.kernel[index] - 1 - pad};
  }
  const tosa::Conv conv = tosa::conv_attributes(node);
  const std::int64_t taps = node.operand(1).shape()[node.is(tosa::kDepthwiseConv2d) ? index : axis];
  const std::int64_t pad = conv.pad[2 * index];
  const std::int64_t stride = conv.stride[index];
  if (node.is(tosa::kTransposeConv2d)) return {axis, 1, stride - taps - pad, -pad, stride};
  return {axis, stride, -pad, (taps - 1) * conv.dilation[index] - pad};
}

// Where an operand starts in the result of a SLICE, PAD or CONCAT.
std::int64_t start_of(ir::Value node, std::size_t index, std::size_t axis) {
  const ir::Attributes& attributes = node.attributes();
  if (node.is(tosa::kSlice)) return -attributes.ints("start")[axis];
  if (node.is(tosa::kPad)) return attributes.ints("padding")[2 * axis];
  if (std::cmp_not_equal(axis, attributes.integer("axis"))) return 0;
  std::int64_t start = 0;
  for (const ir::Value part : node.operands().first(index)) start += part.shape()[axis];
  return start;
}

}  // namespace

Footprint::Footprint(ir::Value node, ir::Value operand)
    : result_(Box::of(node.shape())), operand_(Box::of(operand.shape())) {}

std::optional<std::vector<Footprint>> Footprint::of(ir::Value node) {
  // Finding where the parts of a concatenation start is quadratic.
  constexpr std::size_t kMaxOperands = 64;
  if (node.shape().size() > kMaxRank || node.operands().size() > kMaxOperands) return std::nullopt;
  std::vector<Footprint> footprints;
  for (const ir::Value operand : node.operands()) {
    if (operand.shape().size() > kMaxRank) return std::nullopt;
    Footprint footprint(node, operand);
    if (!footprint.describe(node, footprints.size())) return std::nullopt;
    footprints.push_back(std::move(footprint));
  }
  return footprints;
}

// An axis that is broadcast or reduced follows nothing.
void Footprint::follow(std::size_t axis, std::size_t from) {
  if (operand_[axis] == result_[from]) rules_[axis] = {from};
}

void Footprint::follow_all() {
  for (std::size_t axis = 0; axis < kMaxRank; ++axis) follow(axis, axis);
  is_identity_ = operand_ == result_;
}

void Footprint::group_axes() {
  constexpr auto kRank = static_cast<std::int32_t>(kMaxRank);
  for (std::int32_t in = 0, out = 0; in < kRank && out < kRank;) {
    Group group{{out, out}, {in, in}};
    std::int64_t operand_elements = operand_[in++].size();
    std::int64_t result_elements = result_[out++].size();
    while (operand_elements != result_elements) {
      if (operand_elements < result_elements) {
        operand_elements *= operand_[in++].size();
      } else {
        result_elements *= result_[out++].size();
      }
    }
    group.result_axes.end = out;
    group.operand_axes.end = in;
    groups_.push_back(group);
    while (in < kRank && operand_[in].size() == 1) ++in;
    while (out < kRank && result_[out].size() == 1) ++out;
  }
}

void Footprint::slide_window(ir::Value node) {
  const std::size_t channels = node.shape().size() - 1;
  follow(0, 0);
  for (std::size_t axis = 1; axis < channels; ++axis) rules_[axis] = window_rule(node, axis - 1);
  if (is_convolution(node) && !node.is(tosa::kDepthwiseConv2d)) return;
  follow(channels, channels);
  if (!rules_[channels].from) uncut_from_ = channels;  // A depth multiplier.
}

// The weights or the bias of a convolution.
void Footprint::filter(ir::Value node, std::size_t index) {
  const bool is_by_tap = index == 1 && node.is(tosa::kDepthwiseConv2d);
  follow(is_by_tap ? 2 : 0, node.shape().size() - 1);
}

bool Footprint::describe(ir::Value node, std::size_t index) {
  if (node.op().elementwise || node.is(tosa::kRescale)) {
    follow_all();
  } else if (is_reduction(node)) {
    follow_all();
    // The order in which floats are summed may depend on the axes inside the reduced one.
    if (node.dtype() == ir::Dtype::Float32) uncut_from_ = node.attributes().integer("axis");
  } else if (node.is(custom::kFakeQuantize)) {
    follow_all();
    uncut_from_ = 1;
  } else if (node.is(tosa::kArgmax)) {
    const auto dropped = static_cast<std::size_t>(node.attributes().integer("axis"));
    for (std::size_t axis = 0; axis < node.shape().size(); ++axis) {
      follow(axis < dropped ? axis : axis + 1, axis);
    }
  } else if (node.is(tosa::kReshape)) {
    group_axes();
  } else if (node.is(tosa::kTranspose)) {
    for (std::size_t from = 0; const std::int64_t axis : node.attributes().ints("perms")) {
      follow(axis, from++);
    }
  } else if (is_any(node, {&tosa::kSlice, &tosa::kPad, &tosa::kConcat})) {
    for (std::size_t axis = 0; axis < node.shape().size(); ++axis) {
      const std::int64_t start = start_of(node, index, axis);
      rules_[axis] = {.from = axis, .first = -start, .last = -start};
    }
    may_be_empty_ = node.is(tosa::kConcat);
  } else if (node.is(tosa::kMatmul) || node.is(tosa::kGather)) {
    const bool has_rows = node.is(tosa::kMatmul) == (index == 0);
    follow(0, 0);
    follow(has_rows ? 1 : 2, has_rows ? 1 : 2);
  } else if (is_convolution(node) && index > 0) {
    filter(node, index);
  } else if (is_convolution(node) ||
             is_any(node, {&tosa::kAvgPool2d, &tosa::kMaxPool2d, &tosa::kResize})) {
    slide_window(node);
  } else {
    return false;
  }
  return true;
}

// Within each group the box must be one run of elements, on both sides.
std::optional<Box> Footprint::reshaped(const Box& result) const {
  Box operand = operand_;
  for (const auto& [result_axes, operand_axes] : groups_) {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t elements = 1;
    for (std::int32_t axis = result_axes.begin; axis < result_axes.end; ++axis) {
      first = first * result_[axis].size() + result[axis].begin;
      last = last * result_[axis].size() + result[axis].end - 1;
      elements *= result[axis].size();
    }
    if (last + 1 - first != elements) return std::nullopt;
    std::int64_t covered = 1;
    for (std::int32_t axis = operand_axes.end - 1; axis >= operand_axes.begin; --axis) {
      const std::int64_t size = operand_[axis].size();
      operand[axis] = {static_cast<std::int32_t>(first % size),
                       static_cast<std::int32_t>(last % size + 1)};
      covered *= std::max(operand[axis].size(), 0);
      first /= size;
      last /= size;
    }
    if (covered != elements) return std::nullopt;
  }
  return operand;
}

std::optional<Box> Footprint::operator()(const Box& result) const {
  if (is_identity_) return result;
  if (!groups_.empty()) return reshaped(result);
  if (uncut_from_ &&
      !std::equal(result.begin() + *uncut_from_, result.end(), result_.begin() + *uncut_from_)) {
    return std::nullopt;
  }
  Box operand = operand_;
  for (std::size_t axis = 0; axis < kMaxRank; ++axis) {
    const auto& [from, scale, first, last, divisor] = rules_[axis];
    if (!from) continue;
    const Range range = result[*from];
    const std::int64_t begin =
        std::max<std::int64_t>(divide_down(range.begin * scale + first, divisor), 0);
    const std::int64_t end = std::min<std::int64_t>(
        divide_down((range.end - 1) * scale + last, divisor) + 1, operand_[axis].end);
    if (begin >= end) return may_be_empty_ ? std::optional(Box{}) : std::nullopt;
    operand[axis] = {static_cast<std::int32_t>(begin), static_cast<std::int32_t>(end)};
  }
  return operand;
}

Overhang Footprint::overhang(const Box& result, const Box& operand, std::size_t axis) const {
  const auto& [from, scale, first, last, divisor] = rules_[axis];
  if (!from) return {};
  return {operand[axis].begin * divisor - (result[*from].begin * scale + first),
          (result[*from].end - 1) * scale + last - (operand[axis].end - 1) * divisor};
}

}  // namespace paddock::split
