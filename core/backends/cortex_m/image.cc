// Pools and resizing.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/view.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;

// How far the results along one axis get ahead of the first input that each of them reads.
std::int64_t greatest_lead(const runtime::PoolAxis& axis, std::int64_t result_pitch) {
  std::int64_t lead = 0;
  for (std::int64_t position = 0; position < axis.output_size; ++position) {
    const std::int64_t first = std::max<std::int64_t>(position * axis.stride - axis.pad, 0);
    lead = std::max(lead, position * result_pitch - first * axis.input_pitch);
  }
  return lead;
}

// If no result pixel lies above the first input of its window, then neither it nor any pixel
// before it can overwrite what that window has still to read.
std::uint64_t pool_overlap_distance(const runtime::Pool& pool, std::int64_t width) {
  const std::int64_t pixel_bytes = pool.channels * width;
  const std::int64_t row_bytes = pool.x.output_size * pixel_bytes;
  const runtime::PoolAxis images{.input_pitch = pool.image_pitch, .output_size = pool.images};
  const std::int64_t lead = greatest_lead(images, pool.y.output_size * row_bytes) +
                            greatest_lead(pool.y, row_bytes) + greatest_lead(pool.x, pixel_bytes);
  return std::max<std::int64_t>(lead - pool.source_offset, 0);
}

Kernel pool_kernel_for(ir::Value pool) {
  const bool average = pool.is(tosa::kAvgPool2d);
  switch (pool.dtype()) {
    case ir::Dtype::Int8: return average ? Kernel::AvgPool : Kernel::MaxPool;
    case ir::Dtype::Int16: return average ? Kernel::AvgPoolInt16 : Kernel::MaxPoolInt16;
    default: return average ? Kernel::AvgPoolFloat : Kernel::MaxPoolFloat;
  }
}

// Axis 0 has the rows, and axis 1 the columns.
std::vector<runtime::Sample> samples_of(ir::Value node, std::size_t axis) {
  const tosa::Resize resize = tosa::resize_attributes(node);
  const View input = View::of(node.operand(0));
  const std::int64_t unit = resize.scale[2 * axis];
  const auto offset_of = [&](std::int64_t index) {
    return int32(std::clamp<std::int64_t>(index, 0, input.shape[axis + 1] - 1) *
                 input.pitches[axis + 1]);
  };
  std::vector<runtime::Sample> samples;
  for (std::int64_t index = 0; index < node.shape()[axis + 1]; ++index) {
    // The offset is at least -unit, so one more unit makes the division round down.
    const std::int64_t shifted = index * resize.scale[2 * axis + 1] + resize.offset[axis] + unit;
    const std::int64_t after = shifted / unit;
    const std::int64_t distance = shifted % unit;
    const bool rounds_up = !resize.bilinear && 2 * distance >= unit;
    samples.push_back({.offsets = {offset_of(rounds_up ? after : after - 1), offset_of(after)},
                       .distance = int32(distance),
                       .unit = int32(unit)});
  }
  return samples;
}

// A bilinear RESIZE of integers, less any constant, whose RESCALE can be done in 32 bits.
struct Interpolated {
  ir::Value node;
  std::int32_t offset = 0;
};

std::optional<Interpolated> match_interpolated(const Narrowed& narrowed, const Fusion& fusion) {
  Interpolated sums{narrowed.source};
  if (!fusion.is_private(sums.node) || narrowed.rescale.per_channel() ||
      narrowed.rescale.double_round)
    return std::nullopt;
  if (sums.node.is(tosa::kSub)) {
    const ir::Tensor* zero = sums.node.operand(1).constant();
    if (zero == nullptr || zero->elements() != 1) return std::nullopt;
    sums = {sums.node.operand(0), int32(-zero->int_at(0))};
  }
  if (!sums.node.is(tosa::kResize) || !fusion.is_private(sums.node)) return std::nullopt;
  const ir::Ints scale = tosa::resize_attributes(sums.node).scale;
  const bool fits =
      scale[0] * scale[2] * narrowing_to(sums.node.operand(0).dtype(), 0).min >= INT32_MIN;
  return fits ? std::optional(sums) : std::nullopt;
}

// The parameters and the source of a node that slides these windows over its first operand.
std::pair<runtime::Pool, Operand> pool_of(ir::Value node, const tosa::Pool& attributes,
                                          const Fusion& fusion) {
  const ir::Dtype dtype = node.operand(0).dtype();
  const View input = furthest_view(node.operand(0), fusion, [&](const View& view) {
    return view.shape[3] == 1 || view.pitches[3] == ir::size_of(dtype);
  });
  const auto axis = [&](std::size_t index) {
    return runtime::PoolAxis{.input_size = int32(input.shape[index + 1]),
                             .input_pitch = int32(input.pitches[index + 1]),
                             .output_size = int32(node.shape()[index + 1]),
                             .kernel = int32(attributes.kernel[index]),
                             .stride = int32(attributes.stride[index]),
                             .pad = int32(attributes.pad[2 * index])};
  };
  const runtime::Pool pool{.source_offset = int32(input.offset),
                           .images = int32(input.shape[0]),
                           .image_pitch = int32(input.pitches[0]),
                           .y = axis(0),
                           .x = axis(1),
                           .channels = int32(input.shape[3]),
                           .input_zero_point = int32(attributes.input_zp),
                           .narrowing = narrowing_to(dtype, attributes.output_zp)};
  return {pool, {.value = input.source}};
}

bool is_filled_with(ir::Value value, std::int64_t number) {
  const ir::Tensor* data = value.constant();
  return data != nullptr && data->is_uniform() && data->int_at(0) == number;
}

// The windows of a DEPTHWISE_CONV2D that only adds them up, in 32 bits.
std::optional<tosa::Pool> summed_windows(ir::Value node) {
  constexpr std::int64_t kMostTaps = 1 << 15;
  if (!node.is(tosa::kDepthwiseConv2d)) return std::nullopt;
  const ir::Value weights = node.operand(1);
  const tosa::Conv conv = tosa::conv_attributes(node);
  const bool only_adds = weights.dim(3) == 1 && conv.weight_zp == 0 && is_filled_with(weights, 1) &&
                         is_filled_with(node.operand(2), 0);
  if (!only_adds || conv.pad != ir::Ints(4) || conv.dilation != ir::Ints{1, 1} ||
      weights.dim(0) * weights.dim(1) > kMostTaps)
    return std::nullopt;
  return tosa::Pool{
      .kernel = {weights.dim(0), weights.dim(1)}, .stride = conv.stride, .input_zp = conv.input_zp};
}

}  // namespace

std::optional<Task> match_pool(ir::Value node, const Fusion& fusion) {
  if (!node.is(tosa::kAvgPool2d) && !node.is(tosa::kMaxPool2d)) return std::nullopt;
  const bool is_float = node.dtype() == ir::Dtype::Float32;
  if (is_float && tosa::nan_mode(node) != tosa::NanMode::Propagate) return std::nullopt;
  auto [pool, source] = pool_of(node, tosa::pool_attributes(node), fusion);
  source.overlap_distance = pool_overlap_distance(pool, ir::size_of(node.dtype()));
  return Task{.kernel = pool_kernel_for(node),
              .principal = node,
              .parameters = struct_bytes(pool),
              .operands = {source}};
}

std::optional<Task> match_sum_pool(ir::Value node, const Fusion& fusion) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed || narrowed->rescale.per_channel() || narrowed->rescale.double_round ||
      !fusion.is_private(narrowed->source))
    return std::nullopt;
  const std::optional<tosa::Pool> windows = summed_windows(narrowed->source);
  if (!windows) return std::nullopt;
  auto [pool, source] = pool_of(narrowed->source, *windows, fusion);
  pool.narrowing = narrowed->narrowing;
  const runtime::SumPool sums{.pool = pool,
                              .scaling = scaling_of(narrowed->rescale),
                              .source_width = int32(ir::size_of(source.value.dtype())),
                              .result_width = int32(ir::size_of(node.dtype()))};
  if (sums.result_width <= sums.source_width)
    source.overlap_distance = pool_overlap_distance(pool, sums.result_width);
  return Task{.kernel = Kernel::SumPool,
              .principal = narrowed->source,
              .parameters = struct_bytes(sums),
              .operands = {source}};
}

std::optional<Task> match_resize(ir::Value node, const Fusion& fusion) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  const auto sums = narrowed ? match_interpolated(*narrowed, fusion) : std::nullopt;
  const ir::Value resized = sums ? sums->node : node;
  if (!resized.is(tosa::kResize)) return std::nullopt;
  const ir::Value input = resized.operand(0);
  if (!sums && node.dtype() != input.dtype()) return std::nullopt;

  runtime::Resize resize{.images = int32(input.dim(0)),
                         .image_pitch = int32(View::of(input).pitches[0]),
                         .channels = int32(input.dim(3)),
                         .width = int32(ir::size_of(input.dtype()))};
  Kernel kernel = tosa::resize_attributes(resized).bilinear ? Kernel::ResizeBilinearFloat
                                                            : Kernel::ResizeNearest;
  if (sums) {
    const bool is_plain = sums->offset == 0 && node.dtype() == input.dtype();
    kernel = is_plain ? Kernel::ResizeBilinear : Kernel::ResizeRescaled;
    resize.scaling = scaling_of(narrowed->rescale);
    resize.narrowing = narrowed->narrowing;
  }
  return Task{.kernel = kernel,
              .principal = resized,
              .parameters = kernel == Kernel::ResizeRescaled
                                ? struct_bytes(runtime::ResizeRescaled{
                                      resize, sums->offset, int32(ir::size_of(node.dtype()))})
                                : struct_bytes(resize),
              .operands = {{.value = input},
                           {.data = array_bytes(samples_of(resized, 0))},
                           {.data = array_bytes(samples_of(resized, 1))}}};
}

}  // namespace paddock::cortex_m
