#include "core/backends/cortex_m/codegen/strips.h"

#include <algorithm>
#include <utility>

namespace paddock::cortex_m::codegen {
namespace {

using runtime::PatchFormat;

// As widening.h takes them.
runtime::Lines widening_lines(const Window& window, const runtime::Lines& margin,
                              std::int64_t pixels) {
  runtime::Lines lines{.count = int32(pixels),
                       .length = int32(window.channels),
                       .width = 2,
                       .source_pitch = int32(window.x.input_pitch),
                       .target_offset = int32(window.x.pad * margin.target_pitch),
                       .target_pitch = int32(window.x.spread * margin.target_pitch),
                       .step = int32(window.channel_pitch)};
  if (lines.source_pitch == lines.length * lines.step && lines.target_pitch == 2 * lines.length) {
    lines.length *= std::exchange(lines.count, 1);
  }
  return lines;
}

Window under_rows(Window window, std::int64_t rows) {
  WindowAxis& y = window.y;
  y.taps = (rows - 1) * y.stride + y.extent();
  y.dilation = 1;
  y.stride *= rows;
  y.output_size /= rows;
  window.filters *= rows;
  window.depthwise = false;
  return window;
}

}  // namespace

std::int64_t channel_unit(const Window& window, PatchFormat format) {
  if (format == PatchFormat::Bytes) return 1;
  const bool moves_by_pairs =
      window.x.stride * window.y.extent() % 2 == 0 && window.y.stride % 2 == 0;
  return format == PatchFormat::Halves && moves_by_pairs ? 1 : 2;
}

StripPlan dense_strip(const Window& window, PatchFormat format, int tile_pixels,
                      std::int64_t budget) {
  Window strip = window;
  if (format != PatchFormat::Bytes) {
    strip.channels = runtime::round_up(int32(window.channels), int32(channel_unit(window, format)));
    strip.width = strip.channel_pitch = 2;
  }
  if (window.is_flat) {
    const std::int64_t most = budget / (strip.channels * strip.width);
    const std::int64_t tiles = std::max<std::int64_t>(most / tile_pixels, 1);
    strip = in_rows_of(strip, window.pixels() <= most ? most : tiles * tile_pixels);
  }
  runtime::Convolution convolution = convolution_of(strip, 1);
  if (format != PatchFormat::Bytes) {
    const runtime::Lines& blank = convolution.strip.blank;
    convolution.strip.input = widening_lines(window, blank, strip.x.input_size);
    convolution.last_input = widening_lines(window, blank, strip.last_pixels);
  }
  return {strip, convolution};
}

StripPlan depthwise_strip(const Window& window, int rows) {
  const Window strip = under_rows(window, rows);
  runtime::Convolution convolution = convolution_of(strip, 1);
  convolution.row.pixels *= rows;
  convolution.row.channels = convolution.row.result_pitch = int32(window.filters);
  return {strip, convolution};
}

int most_rows(const Window& window, std::int64_t budget) {
  const std::int64_t row_bytes = window.x.padded_size() * window.channels;
  std::int64_t rows = (budget / row_bytes - window.y.extent()) / window.y.stride + 1;
  rows = std::clamp<std::int64_t>(rows, 1, window.y.output_size);
  while (window.y.output_size % rows != 0) --rows;
  return int32(rows);
}

}  // namespace paddock::cortex_m::codegen
