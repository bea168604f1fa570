#include "core/backends/cortex_m/window.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "core/backends/cortex_m/view.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

// The size of strip to aim for where there is a choice. Longer rows would save few instructions.
constexpr std::int64_t kStripBudget = 2048;
// Rows of a multiple of this many pixels are whole tiles on every core.
constexpr std::int64_t kTiledPixels = 6;
// With more zero weights than this for each real one, the reference kernel is about as fast and its
// weights far smaller.
constexpr std::int64_t kMaxDilution = 32;

WindowAxis axis_of(ir::Value node, const tosa::Conv& conv, const View& input, std::size_t index) {
  const ir::Shape& weights = node.operand(1).shape();
  const std::size_t tap_axis = node.is(tosa::kDepthwiseConv2d) ? index : index + 1;
  WindowAxis axis{.input_size = input.shape[index + 1],
                  .input_pitch = input.pitches[index + 1],
                  .output_size = node.shape()[index + 1],
                  .taps = weights[tap_axis],
                  .tap_pitch = ir::contiguous_strides(weights)[tap_axis],
                  .dilation = conv.dilation[index],
                  .stride = conv.stride[index],
                  .pad = conv.pad[2 * index]};
  if (node.is(tosa::kTransposeConv2d)) {
    // The same as a convolution of the spread input with the reversed filter.
    axis.spread = std::exchange(axis.stride, 1);
    axis.pad += axis.taps - 1;
    axis.tap_pitch = -axis.tap_pitch;
  } else if (axis.taps == 1 && axis.padded_size() == axis.input_size) {
    // The inputs between the strides are never used.
    axis.input_pitch *= std::exchange(axis.stride, 1);
    axis.input_size = axis.output_size;
  }
  return axis;
}

bool is_pointwise(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.spread == 1 &&
         axis.output_size == axis.input_size;
}

bool is_single(const WindowAxis& axis) { return is_pointwise(axis) && axis.input_size == 1; }

// Any rows suit a pointwise convolution whose pixels are evenly spaced.
void choose_rows(Window& window) {
  const std::vector<Stride> runs = coalesce({{window.images, window.image_pitch},
                                             {window.y.input_size, window.y.input_pitch},
                                             {window.x.input_size, window.x.input_pitch}});
  if (runs.size() != 1) return;
  const std::int64_t tiles = kStripBudget / (kTiledPixels * window.channels * window.width);
  window.is_flat = true;
  window.x.input_pitch = runs[0].first;
  window = in_rows_of(window, std::max<std::int64_t>(tiles, 1) * kTiledPixels);
}

// A one-dimensional convolution is faster as one row, and needs less scratch as one column.
void choose_direction(Window& window) {
  if (is_single(window.x)) std::swap(window.x, window.y);
  if (is_single(window.y) &&
      window.x.padded_size() * window.channels * window.width > 2 * kStripBudget) {
    std::swap(window.x, window.y);
  }
}

// In the strip, from one column to the next and from one channel to the next.
std::int64_t strip_column_pitch(const Window& window) {
  return window.y.extent() * window.patch_channels() * window.width;
}
std::int64_t strip_channel_pitch(const Window& window) {
  return (window.is_planar() ? window.x.padded_size() * window.y.extent() : 1) * window.width;
}

std::int64_t strip_bytes(const Window& window, std::int64_t channels) {
  return window.x.padded_size() * window.y.extent() * channels * window.width;
}

// Enough that the strip is seldom or never copied, for little memory.
std::int64_t strip_slack(const Window& window) {
  constexpr std::int64_t kLeast = 64;
  if (window.y.stride >= window.y.extent()) return 0;
  const std::int64_t distance = window.y.stride * window.patch_channels() * window.width;
  return std::min((window.y.output_size - 1) * distance,
                  std::max(strip_bytes(window, window.channels) / 4, kLeast));
}

// The convolution's input, or the operand of a PAD that `conv` has been made to stand in for.
ir::Value absorb_padding(ir::Value convolution, tosa::Conv& conv, const Fusion& fusion) {
  const ir::Value input = convolution.operand(0);
  if (!input.is(tosa::kPad) || convolution.is(tosa::kTransposeConv2d)) return input;
  const ir::Value unpadded = input.operand(0);
  if (!fusion.across_operators() || unpadded.dim(0) != input.dim(0) ||
      unpadded.dim(3) != input.dim(3) ||
      input.attributes().real("value") != static_cast<double>(conv.input_zp)) {
    return input;
  }
  const ir::Ints& padding = input.attributes().ints("padding");
  std::ranges::transform(conv.pad, std::span(padding).subspan(2), conv.pad.begin(), std::plus());
  return unpadded;
}

Window window_on(const View& input, ir::Value convolution, const tosa::Conv& conv) {
  Window window{.source = input.source,
                .source_offset = input.offset,
                .images = input.shape[0],
                .image_pitch = input.pitches[0],
                .y = axis_of(convolution, conv, input, 0),
                .x = axis_of(convolution, conv, input, 1),
                .channels = input.shape[3],
                .channel_pitch = input.pitches[3],
                .filters = convolution.dim(3),
                .width = ir::size_of(input.source.dtype()),
                .zero_point = conv.input_zp};
  // With a depth multiplier, each filter gets zero weights for the channels of the others.
  window.depthwise = convolution.is(tosa::kDepthwiseConv2d) && window.filters == window.channels;
  if (is_pointwise(window.y) && is_pointwise(window.x)) {
    choose_rows(window);
  } else {
    choose_direction(window);
  }
  return window;
}

// The copy from an input row into the strip. Declines unless pixels or channels are adjacent.
std::optional<runtime::Lines> input_lines(const Window& window, std::int64_t pixels) {
  const WindowAxis& x = window.x;
  const std::int64_t column_pitch = strip_column_pitch(window);
  std::optional<runtime::Lines> lines =
      lines_of({{pixels, x.input_pitch, x.spread * column_pitch},
                {window.channels, window.channel_pitch, strip_channel_pitch(window)}},
               window.width);
  if (lines) lines->target_offset = int32(x.pad * column_pitch);
  return lines;
}

runtime::Strip strip_of(const Window& window) {
  const WindowAxis& x = window.x;
  const std::int64_t column_pitch = strip_column_pitch(window);
  const std::int64_t channel_pitch = strip_channel_pitch(window);
  const auto columns = [&](std::int64_t first, std::int64_t end) {
    return runtime::Lines{.count = int32(end - first),
                          .length = int32(window.channels),
                          .width = int32(window.width),
                          .target_offset = int32(first * column_pitch),
                          .target_pitch = int32(column_pitch),
                          .step = int32(channel_pitch)};
  };

  runtime::Strip strip{.size = int32(strip_bytes(window, window.channels)),
                       .slack = int32(strip_slack(window)),
                       .rows = int32(window.y.extent()),
                       .row_step = int32(window.patch_channels() * window.width),
                       .stride = int32(window.y.stride),
                       .pad_top = int32(window.y.pad),
                       .spread = int32(window.y.spread),
                       .input_rows = int32(window.y.input_size),
                       .input_row_pitch = int32(window.y.input_pitch),
                       .zero_point = int32(window.zero_point),
                       .blank = columns(0, x.padded_size()),
                       .input = input_lines(window, x.input_size).value()};
  auto& [before, after] = strip.margins;
  before = x.spread == 1 ? columns(0, x.pad) : strip.blank;
  if (x.spread == 1) after = columns(x.pad + x.input_size, x.padded_size());
  if (before.count == 1 && after.count == 1) {
    before.count += std::exchange(after.count, 0);
    before.target_pitch = after.target_offset;
  }
  return strip;
}

// A float patch is runs of adjacent channels, or in a depthwise convolution single ones.
void describe_taps(const Window& window, runtime::FilterRow& row) {
  const std::int64_t row_step = window.channels * window.width;
  std::vector<Stride> loops = {{window.x.taps, window.x.dilation * strip_column_pitch(window)},
                               {window.y.taps, window.y.dilation * row_step}};
  if (!window.depthwise) loops.push_back({window.channels, window.width});
  loops = coalesce(loops);
  row.depth = 1;
  if (!window.depthwise && !loops.empty() && loops.back().first == window.width) {
    row.depth = int32(loops.back().count);
    loops.pop_back();
  }
  std::ranges::transform(loops, row.taps.end() - std::ssize(loops), [](const Stride& loop) {
    return runtime::Taps{.count = int32(loop.count), .pitch = int32(loop.first)};
  });
}

runtime::FilterRow filter_row_of(const Window& window, std::int64_t result_width) {
  runtime::FilterRow row{.pixels = int32(window.x.output_size),
                         .channels = int32(window.filters),
                         .depth = int32(window.patch_size()),
                         .patch_pitch = int32(window.x.stride * strip_column_pitch(window)),
                         .plane_pitch = window.is_planar() ? int32(strip_channel_pitch(window)) : 0,
                         .result_pitch = int32(window.filters * result_width),
                         .result_width = int32(result_width)};
  if (window.is_float()) describe_taps(window, row);
  return row;
}

}  // namespace

std::optional<Window> window_of(ir::Value convolution, const Fusion& fusion) {
  tosa::Conv conv = tosa::conv_attributes(convolution);
  const ir::Value unpadded = absorb_padding(convolution, conv, fusion);
  const View input = furthest_view(unpadded, fusion, [&](const View& view) {
    const Window window = window_on(view, convolution, conv);
    return input_lines(window, window.x.input_size).has_value();
  });
  const Window window = window_on(input, convolution, conv);
  if (window.is_float()) {
    // Floats have no zero weights for the channels of other filters.
    const bool multiplies = convolution.is(tosa::kDepthwiseConv2d) && !window.depthwise;
    return multiplies && window.channels > 1 ? std::nullopt : std::optional(window);
  }
  const std::int64_t real_weights = convolution.operand(1).type().elements() / window.filters;
  const double patch = static_cast<double>(window.y.extent()) *
                       static_cast<double>(window.x.extent() * window.patch_channels());
  if (patch > static_cast<double>(kMaxDilution * real_weights)) return std::nullopt;
  return window;
}

Window in_rows_of(Window window, std::int64_t columns) {
  const std::int64_t pixels = window.pixels();
  const std::int64_t pitch = window.x.input_pitch;
  columns = std::min(columns, pixels);
  window.images = 1;
  window.y = {.input_size = (pixels + columns - 1) / columns,
              .input_pitch = columns * pitch,
              .output_size = pixels / columns};
  window.x = {.input_size = columns, .input_pitch = pitch, .output_size = columns};
  window.last_pixels = pixels % columns;
  return window;
}

bool is_fully_connected(const Window& window) {
  return window.images == 1 && is_single(window.y) && is_single(window.x) && !window.depthwise &&
         window.source_offset == 0 && window.width == 1 && window.channel_pitch == 1 &&
         window.channels % runtime::kBlockWeights == 0;
}

runtime::Convolution convolution_of(const Window& window, std::int64_t result_width) {
  runtime::Convolution convolution{.source_offset = int32(window.source_offset),
                                   .images = int32(window.images),
                                   .image_pitch = int32(window.image_pitch),
                                   .rows = int32(window.y.output_size),
                                   .strip = strip_of(window),
                                   .row = filter_row_of(window, result_width),
                                   .last_pixels = int32(window.last_pixels)};
  if (window.last_pixels > 0) {
    convolution.last_input = input_lines(window, window.last_pixels).value();
  }
  return convolution;
}

std::int64_t strip_room(const Window& window) {
  const std::int64_t channels =
      window.is_planar() ? window.filter_groups() * runtime::kGroupFilters : window.channels;
  const std::int64_t beyond =
      window.is_float() ? (window.depthwise ? runtime::kFloatGroupFilters : 0)
                        : window.patch_blocks() * runtime::kBlockWeights - window.patch_size();
  return strip_bytes(window, channels) + strip_slack(window) + beyond * window.width;
}

// When a row of the result is written, the strip has read every input row up to the last one under
// it. So the row must end at or below the first byte of the input rows and images that remain.
std::int64_t overlap_distance(const Window& window, std::int64_t result_width) {
  const WindowAxis& y = window.y;
  std::int64_t distance = 0;
  std::int64_t written = 0;
  for (std::int64_t image = 0; image < window.images; ++image) {
    const std::int64_t start = window.source_offset + image * window.image_pitch;
    for (std::int64_t row = 0; row < y.output_size; ++row) {
      written += window.x.output_size * window.filters * result_width;
      const std::int64_t reached = std::max<std::int64_t>(row * y.stride + y.extent() - y.pad, 0);
      const std::int64_t unread_row = (reached + y.spread - 1) / y.spread;
      if (unread_row < y.input_size) {
        distance = std::max(distance, written - (start + unread_row * y.input_pitch));
      }
      if (image + 1 < window.images) {
        distance = std::max(distance, written - (start + window.image_pitch));
      }
    }
  }
  return distance;
}

}  // namespace paddock::cortex_m
