// Slides a Strip down an image.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/filters.h"
#include "core/runtime/kernels/movement.h"

namespace paddock::runtime::simd {

// `Rows` does the work on each row. It has copy() and fill(), as copy_lines and fill_lines, and:
//   load(strip, source, target)             a row of the input, with its margins
//   compute(row, patches, result)
//   add(arithmetic, left, right, result, length)

template <typename Rows>
PADDOCK_INLINE void load_with_margins(const Rows& rows, const Strip& strip,
                                      const std::int8_t* source, std::int8_t* target) {
  for (const Lines& margin : strip.margins) {
    if (margin.count > 0) rows.fill(margin, static_cast<std::int8_t>(strip.zero_point), target);
  }
  rows.copy(strip.input, source, target);
}

// Moves the strip under a row of the result, from `start` under the row before it. Returns where in
// the scratch it then starts.
template <typename Rows>
PADDOCK_INLINE std::int8_t* advance(const Rows& rows, const Strip& strip, const std::int8_t* image,
                                    std::int32_t result_row, std::int8_t* scratch,
                                    std::int8_t* start) {
  const std::int32_t kept =
      result_row > 0 ? std::max<std::int32_t>(strip.rows - strip.stride, 0) : 0;
  const std::int32_t distance = strip.stride * strip.row_step;
  start = kept > 0 ? start + distance : scratch;
  if (start - scratch > strip.slack) {
    copy_bytes(start, scratch, strip.size - distance);
    start = scratch;
  }
  for (std::int32_t row = kept; row < strip.rows; ++row) {
    // This counts rows of the spread input, from its first.
    const std::int32_t y = result_row * strip.stride - strip.pad_top + row;
    const std::int32_t input_row = y / strip.spread;
    std::int8_t* target = start + row * strip.row_step;
    if (y < 0 || input_row >= strip.input_rows || input_row * strip.spread != y) {
      rows.fill(strip.blank, static_cast<std::int8_t>(strip.zero_point), target);
    } else {
      rows.load(strip, image + input_row * strip.input_row_pitch, target);
    }
  }
  return start;
}

template <typename Rows>
void sweep_rows(const Operands& operands, const Rows& rows) {
  const auto& conv = operands.parameters<Convolution>();
  const std::int8_t* image = operands.at(0) + conv.source_offset;
  const std::int8_t* residual = conv.row_buffer_offset > 0 ? operands.at(3) : nullptr;
  std::int8_t* result = operands.at(operands.count() - 2);
  std::int8_t* scratch = operands.at(operands.count() - 1);
  std::int8_t* row_buffer = scratch + conv.row_buffer_offset;
  const auto write_row = [&](const FilterRow& row, const std::int8_t* patches) {
    const std::int32_t bytes = row.pixels * row.result_pitch;
    rows.compute(row, patches, residual != nullptr ? row_buffer : result);
    if (residual != nullptr) {
      rows.add(conv.residual, row_buffer, residual, result, bytes);
      residual += bytes;
    }
    result += bytes;
  };

  std::int8_t* patches = scratch;
  for (std::int32_t n = 0; n < conv.images; ++n) {
    for (std::int32_t row = 0; row < conv.rows; ++row) {
      patches = advance(rows, conv.strip, image + n * conv.image_pitch, row, scratch, patches);
      write_row(conv.row, patches);
    }
  }
  if (conv.last_pixels > 0) {
    FilterRow last = conv.row;
    last.pixels = conv.last_pixels;
    rows.copy(conv.last_input, image + conv.rows * conv.strip.input_row_pitch, scratch);
    write_row(last, scratch);
  }
}

}  // namespace paddock::runtime::simd
