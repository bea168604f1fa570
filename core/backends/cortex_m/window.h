// The common form of all convolutions, and the plan by which the strip kernels compute it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/backends/cortex_m/task.h"
#include "core/ir/graph.h"
#include "core/runtime/parameters.h"

namespace paddock::cortex_m {

struct WindowAxis {
  std::int64_t input_size = 1;
  std::int64_t input_pitch = 0;
  std::int64_t output_size = 1;
  std::int64_t taps = 1;
  std::int64_t tap_pitch = 0;  // In the weights. Negative for a transposed convolution.
  std::int64_t dilation = 1;   // In an integer filter, zero weights fill the gaps.
  std::int64_t stride = 1;
  std::int64_t pad = 0;     // Before the first input.
  std::int64_t spread = 1;  // Inputs lie this far apart, with padding between them.

  std::int64_t extent() const { return (taps - 1) * dilation + 1; }
  std::int64_t padded_size() const { return (output_size - 1) * stride + extent(); }
};

struct Window {
  ir::Value source;
  std::int64_t source_offset = 0;
  std::int64_t images = 1;
  std::int64_t image_pitch = 0;
  WindowAxis y;
  WindowAxis x;
  std::int64_t channels = 1;
  std::int64_t channel_pitch = 1;
  std::int64_t filters = 1;
  std::int64_t width = 1;  // Of an element of the source: 1, 2, or 4 for a float.
  bool depthwise = false;  // Each filter reads its own channel alone.
  std::int64_t zero_point = 0;
  // The pixels of a pointwise convolution that are evenly spaced can be cut into any rows.
  bool is_flat = false;
  std::int64_t last_pixels = 0;  // Of those, that do not fill a row.

  std::int64_t pixels() const { return images * y.output_size * x.output_size + last_pixels; }
  bool is_float() const { return width == sizeof(float); }
  // Whether the strip has a plane for each channel.
  bool is_planar() const { return depthwise && !is_float(); }
  std::int64_t patch_channels() const { return is_planar() ? 1 : channels; }
  std::int64_t patch_size() const { return y.extent() * x.extent() * patch_channels(); }
  std::int64_t patch_blocks() const {
    return (patch_size() + runtime::kBlockWeights - 1) / runtime::kBlockWeights;
  }
  std::int64_t filter_groups() const {
    return (filters + runtime::kGroupFilters - 1) / runtime::kGroupFilters;
  }
};

// The window of a CONV2D, DEPTHWISE_CONV2D or TRANSPOSE_CONV2D. Declines one whose patches would be
// mostly zero weights.
std::optional<Window> window_of(ir::Value convolution, const Fusion& fusion);

// A flat window with this many pixels in a row, or all if it has fewer.
Window in_rows_of(Window window, std::int64_t columns);

// Whether the source is the one patch, in whole blocks, so that no strip is needed.
bool is_fully_connected(const Window& window);

// All but how the results are clamped, and any residual.
runtime::Convolution convolution_of(const Window& window, std::int64_t result_width);
// The strip with its slack, and the bytes beyond it that are read and count for nothing.
std::int64_t strip_room(const Window& window);
// How far below the source's start the result must start, if the two are to overlap.
std::int64_t overlap_distance(const Window& window, std::int64_t result_width);

}  // namespace paddock::cortex_m
