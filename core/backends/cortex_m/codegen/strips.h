// The strips that routines read. Each is described as the window of a dense convolution.
#pragma once

#include <cstdint>

#include "core/backends/cortex_m/window.h"
#include "core/runtime/routine.h"

namespace paddock::cortex_m::codegen {

// What the channels of a patch are padded to a multiple of, so that every patch starts on a word.
std::int64_t channel_unit(const Window& window, runtime::PatchFormat format);

struct StripPlan {
  Window window;
  runtime::Convolution convolution;
};

// If it is flat, its rows are whole tiles, and it takes about `budget` bytes.
StripPlan dense_strip(const Window& window, runtime::PatchFormat format, int tile_pixels,
                      std::int64_t budget);

// Under `rows` rows of the result at once, and with its channels adjacent.
StripPlan depthwise_strip(const Window& window, int rows);
// The most rows that divide the result's and keep that strip within `budget` bytes, or 1.
int most_rows(const Window& window, std::int64_t budget);

}  // namespace paddock::cortex_m::codegen
