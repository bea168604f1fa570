#include "core/transforms/simplify/channels.h"

#include <algorithm>

#include "core/ir/tosa/ops.h"

namespace paddock::channels {
namespace {

using ir::Value;

// A longer axis is more likely to be a flattened tensor than channels that are worth tracking.
constexpr std::int64_t kMaxChannels = 1 << 16;

bool has_channels(Value value) {
  return ir::is_integer(value.dtype()) && value.rank() > 0 && value.dim(-1) <= kMaxChannels;
}

bool works_on_last_axis(Value node) { return node.attributes().integer("axis") == node.rank() - 1; }

// The channel of the result that an operand's first would become. A slice's may be negative.
std::int64_t offset_of(Value node, std::size_t operand) {
  if (node.is(tosa::kSlice)) return -node.attributes().ints("start").back();
  if (node.is(tosa::kPad)) return node.attributes().ints("padding").end()[-2];
  std::int64_t offset = 0;
  if (node.is(tosa::kConcat) && works_on_last_axis(node)) {
    for (const Value earlier : node.operands().first(operand)) offset += earlier.dim(-1);
  }
  return offset;
}

}  // namespace

bool keeps_apart(Value node) {
  using namespace tosa;
  if (!is_tosa(node) || node.operands().empty() || !has_channels(node)) return false;
  if (node.is(kDepthwiseConv2d)) return Filters::of(node).has_value();
  if (!std::ranges::all_of(node.operands(), has_channels)) return false;
  if (node.is(kReshape)) {
    const auto [fewer, more] = std::minmax({node.dim(-1), node.operand(0).dim(-1)});
    return more % fewer == 0;
  }
  if (node.is(kTranspose)) return node.attributes().ints("perms").back() == node.rank() - 1;
  if (is_any(node, {&kReduceMax, &kReduceMin, &kReduceSum})) return !works_on_last_axis(node);
  // A division by zero ends the run, whoever reads its result.
  return (node.op().elementwise && !node.is(kIntdiv)) ||
         is_any(node, {&kRescale, &kAvgPool2d, &kMaxPool2d, &kResize, &kSlice, &kPad, &kConcat});
}

std::vector<Link> links(Value node, std::size_t operand) {
  const std::int64_t from = node.operand(operand).dim(-1);
  const std::int64_t to = node.dim(-1);
  std::vector<Link> links;
  if (node.is(tosa::kDepthwiseConv2d)) {
    for (std::int64_t at = 0; operand == 0 && at < to; ++at)
      links.push_back({at / (to / from), at});
  } else if (node.is(tosa::kReshape)) {
    for (std::int64_t at = 0; at < std::max(from, to); ++at) links.push_back({at % from, at % to});
  } else if (from == to || !node.op().elementwise) {
    const std::int64_t offset = offset_of(node, operand);
    for (std::int64_t at = std::max(-offset, 0L); at < std::min(from, to - offset); ++at) {
      links.push_back({at, at + offset});
    }
  }
  return links;
}

std::optional<Filters> Filters::of(Value node) {
  if (!is_any(node, {&tosa::kConv2d, &tosa::kDepthwiseConv2d, &tosa::kTransposeConv2d}) ||
      !has_channels(node) || !has_channels(node.operand(0)) ||
      node.operand(1).constant() == nullptr || node.operand(2).constant() == nullptr) {
    return std::nullopt;
  }
  return Filters(node);
}

Filters::Filters(Value node)
    : is_depthwise_(node.is(tosa::kDepthwiseConv2d)),
      count_(node.dim(3)),
      inputs_(node.operand(0).dim(3)),
      weights_(node.operand(1).constant()->as<std::int8_t>()),
      bias_(node.operand(2).constant()) {
  const tosa::Conv conv = tosa::conv_attributes(node);
  input_zero_point_ = conv.input_zp;
  weight_zero_point_ = conv.weight_zp;
  const auto leaves_the_input = [&](std::int64_t axis, std::int64_t tap) {
    const std::int64_t first = tap * conv.dilation[axis] - conv.pad[2 * axis];
    const std::int64_t last = first + (node.dim(1 + axis) - 1) * conv.stride[axis];
    return first < 0 || last >= node.operand(0).dim(1 + axis);
  };
  const std::int64_t rows_axis = is_depthwise_ ? 0 : 1;
  for (std::int64_t y = 0; y < node.operand(1).dim(rows_axis); ++y) {
    for (std::int64_t x = 0; x < node.operand(1).dim(rows_axis + 1); ++x) {
      meets_padding_.push_back(node.is(tosa::kTransposeConv2d) || leaves_the_input(0, y) ||
                               leaves_the_input(1, x));
    }
  }
}

std::int64_t Filters::bias(std::int64_t filter) const {
  return bias_->int_at(bias_->elements() == 1 ? 0 : filter);
}

}  // namespace paddock::channels
