// Operators that prescribe the order of their axes, and leave free only the order within some.
#include <algorithm>
#include <array>

#include "core/eval/block_scales.h"
#include "core/ir/tosa/inference.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/layout/families.h"

namespace paddock::layout {
namespace {

using ir::Ints;
using ir::Shape;
using ir::Value;

constexpr Loop kFree{Loop::Kind::Free};
constexpr Loop kWhole{Loop::Kind::Whole};

// NPUs limit the height of a window more than its width, but all take this much of either.
constexpr std::int64_t kMaxWindow = 64;
// Fewer channels than this leave the lanes of a vector unit or an NPU idle.
constexpr std::int64_t kMinChannels = 16;

LoopNest ordered_nest(std::vector<Loop> loops, std::vector<Shape> accesses, Ints mirror = {}) {
  return {std::move(loops), std::move(accesses), true, std::move(mirror)};
}

// The third access stands for the multipliers and shifts.
LoopNest channel_rescale_nest(Value node) {
  const std::int64_t channels = node.dim(-1);
  const Shape data{node.type().elements() / channels, channels};
  return ordered_nest({kFree, kFree}, {data, data, {1, channels}});
}

Value build_channel_rescale(const Rebuild& rebuild) {
  const Value node = rebuild.node;
  Value x = rebuild.standing_operand();
  if (!x || x.rank() > rebuild.max_rank || x.dim(-1) != node.dim(-1)) {
    x = rebuild.operand(0,
                        node.rank() > rebuild.max_rank ? rebuild.nest.accesses[0] : node.shape());
  }
  const Layout channels = rebuild.nest.layout_of(2, rebuild.schedule);
  tosa::Rescale rescale = tosa::rescale_attributes(node);
  for (Ints* list : {&rescale.multiplier, &rescale.shift}) {
    const auto data = ir::Tensor::from_ints(ir::Dtype::Int64, {node.dim(-1)}, *list);
    *list = reordered(data, channels).ints();
  }
  return tosa::rescale(x, rescale);
}

// An int48 product keeps its shape, because nothing could reshape it afterwards.
LoopNest matmul_nest(Value node) {
  const std::int64_t n = node.dim(0);
  const std::int64_t m = node.dim(1);
  const std::int64_t k = node.operand(0).dim(2);
  const std::int64_t w = node.dim(2);
  return ordered_nest({kFree, kFree, kFree, kFree}, {{n, m, k, 1}, {n, 1, k, w}, {n, m, 1, w}},
                      is_movable(node.dtype()) ? Ints{0, 3, 2, 1} : Ints{});
}

Value build_matmul(const Rebuild& rebuild) {
  if (!rebuild.schedule.mirrored) return build_unchanged(rebuild);
  const auto transposed = [&](std::size_t index) {
    return rebuild.operand(index, ir::permuted(rebuild.node.operand(index).shape(), {0, 2, 1}));
  };
  const Value b = transposed(1);
  const tosa::Matmul zero_points = tosa::matmul_attributes(rebuild.node);
  return tosa::matmul(b, transposed(0), {.a_zp = zero_points.b_zp, .b_zp = zero_points.a_zp});
}

LoopNest gather_nest(Value node) {
  const std::int64_t n = node.dim(0);
  const std::int64_t w = node.dim(1);
  const std::int64_t c = node.dim(2);
  return ordered_nest({kFree, kWhole, kFree, kFree},
                      {{n, node.operand(0).dim(1), 1, c}, {n, 1, w, 1}, {n, 1, w, c}});
}

// The bias runs over the given loops, unless it is one value for all.
Shape bias_access(Value node, Shape extents) {
  if (node.operand(2).dim(0) == 1) std::ranges::fill(extents, 1);
  return extents;
}

bool is_pointwise(Value node) {
  const Value weight = node.operand(1);
  const tosa::Conv conv = tosa::conv_attributes(node);
  return weight.dim(1) * weight.dim(2) == 1 && conv.stride == Ints{1, 1} &&
         conv.dilation == Ints{1, 1} && conv.pad == Ints(4);
}

bool can_mirror(const Ints& kernel, const Ints& stride, const Ints& dilation = {1, 1}) {
  return stride[0] == stride[1] &&
         std::max(kernel[0] * dilation[0], kernel[1] * dilation[1]) <= kMaxWindow;
}

// Weights that have a scale for each block of channels are packed only as long as the blocks last.
bool has_blocks(Value weights) {
  if (weights.constant() == nullptr || weights.dtype() != ir::Dtype::Float32) return false;
  const std::int64_t depth = weights.dim(-1);
  const auto scaled = eval::find_block_scales(weights.constant()->as<float>(), depth, depth);
  return scaled && scaled->block < depth;
}

// A linear layer or a 1x1 convolution takes its rows in any order.
LoopNest pointwise_nest(Value node) {
  const std::int64_t in = node.operand(0).dim(-1);
  const std::int64_t out = node.dim(-1);
  const std::int64_t rows = node.type().elements() / out;
  return ordered_nest(
      {kFree, kFree, has_blocks(node.operand(1)) ? kWhole : kFree},
      {{rows, 1, in}, {1, out, in}, bias_access(node, {1, out, 1}), {rows, out, 1}});
}

// The loops are batch, height, width, output channel, the kernel's two, and input channel. The
// depth of a CONV3D counts as part of the height.
LoopNest convolution_nest(Value node) {
  const auto flat = [](Value value) {
    const std::int64_t height = value.dim(1) * (value.rank() == 5 ? value.dim(2) : 1);
    return std::array{value.dim(0), height, value.dim(-2), value.dim(-1)};
  };
  const auto [n, h, w, in] = flat(node.operand(0));
  const auto kernel = flat(node.operand(1));
  const auto result = flat(node);
  const std::int64_t out = result[3];
  const tosa::Conv conv = tosa::conv_attributes(node);
  const bool mirrors =
      node.rank() == 4 && can_mirror({kernel[1], kernel[2]}, conv.stride, conv.dilation);
  return ordered_nest({kFree, kWhole, kWhole, kFree, kWhole, kWhole, kFree},
                      {{n, h, w, 1, 1, 1, in},
                       {1, 1, 1, out, kernel[1], kernel[2], in},
                       bias_access(node, {1, 1, 1, out, 1, 1, 1}),
                       {n, result[1], result[2], out, 1, 1, 1}},
                      mirrors ? Ints{0, 2, 1, 3, 5, 4, 6} : Ints{});
}

// The loops are batch, height, width, the kernel's two, channel and multiplier.
LoopNest depthwise_nest(Value node) {
  const Value x = node.operand(0);
  const Shape& k = node.operand(1).shape();
  const tosa::Conv conv = tosa::conv_attributes(node);
  return ordered_nest(
      {kFree, kWhole, kWhole, kWhole, kWhole, kFree, kFree},
      {{x.dim(0), x.dim(1), x.dim(2), 1, 1, k[2], 1},
       {1, 1, 1, k[0], k[1], k[2], k[3]},
       bias_access(node, {1, 1, 1, 1, 1, k[2], k[3]}),
       {x.dim(0), node.dim(1), node.dim(2), 1, 1, k[2], k[3]}},
      can_mirror(k, conv.stride, conv.dilation) ? Ints{0, 2, 1, 4, 3, 5, 6} : Ints{});
}

// Channels could pass for batches here, but hardware is only fast with many channels innermost.
LoopNest image_nest(Value node) {
  bool mirrors = true;
  if (!node.is(tosa::kResize)) {
    const tosa::Pool pool = tosa::pool_attributes(node);
    mirrors = can_mirror(pool.kernel, pool.stride);
  }
  return ordered_nest({kFree, kWhole, kWhole, kFree}, access_shapes(node),
                      mirrors ? Ints{0, 2, 1, 3} : Ints{});
}

// Every list among the attributes of these operators has the height's half, then the width's.
Value build_windowed(const Rebuild& rebuild) {
  if (!rebuild.schedule.mirrored) return build_unchanged(rebuild);
  const Value node = rebuild.node;
  std::vector<Shape> shapes = access_shapes(node);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const std::size_t height = node.is(tosa::kDepthwiseConv2d) && i == 1 ? 0 : 1;
    if (shapes[i].size() == 4) std::swap(shapes[i][height], shapes[i][height + 1]);
  }
  ir::Attributes attributes = node.attributes();
  for (const auto& [name, value] : node.attributes().entries()) {
    if (!std::holds_alternative<Ints>(value)) continue;
    Ints list = std::get<Ints>(value);
    std::ranges::rotate(list, list.begin() + std::ssize(list) / 2);
    attributes = attributes.with(name, std::move(list));
  }
  return build_like(rebuild, shapes, std::move(attributes));
}

// Attention leaves its result as [heads, rows, width], and a linear layer sums over heads and
// width. With the heads as the rows of its kernel, it needs no transpose to bring the two together.
Value with_heads_as_kernel(Value linear) {
  Value x = linear.operand(0);
  const std::int64_t rows = x.type().elements() / x.dim(-1);
  if (x.is(tosa::kReshape)) x = x.operand(0);
  if (!x.is(tosa::kTranspose)) return linear;
  const Layout order = Layout::of_transpose(x.operand(0).shape(), x.attributes().ints("perms"));
  if (order.rank() != 3) return linear;
  const std::int64_t heads = order.extents()[1];
  const std::int64_t width = order.extents()[2];
  if (order != Layout::of_transpose({heads, rows, width}, {1, 0, 2})) return linear;
  if (heads > kMaxWindow || width < kMinChannels) return linear;
  const Value weight = tosa::reshape(linear.operand(1), {linear.dim(-1), heads, 1, width});
  const Value image = tosa::reshape(x.operand(0), {1, heads, rows, width});
  return linear.graph().add_like(linear, {image, weight, linear.operand(2)});
}

Value build_linear(const Rebuild& rebuild) {
  return with_heads_as_kernel(build_unchanged(rebuild));
}

}  // namespace

std::optional<Family> ordered_family(Value node) {
  using namespace tosa;
  if (node.is(kRescale)) return Family{channel_rescale_nest, build_channel_rescale};
  if (node.is(kMatmul)) return Family{matmul_nest, build_matmul};
  if (node.is(kGather)) return Family{gather_nest, build_unchanged};
  if (node.is(kConv2d) && is_pointwise(node)) return Family{pointwise_nest, build_linear};
  if (is_any(node, {&kConv2d, &kConv3d, &kTransposeConv2d})) {
    return Family{convolution_nest, build_windowed};
  }
  if (node.is(kDepthwiseConv2d)) return Family{depthwise_nest, build_windowed};
  if (is_any(node, {&kAvgPool2d, &kMaxPool2d, &kResize})) return Family{image_nest, build_windowed};
  return std::nullopt;
}

}  // namespace paddock::layout
