// A layer's filters, and packing them as a routine reads them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/window.h"
#include "core/runtime/routine.h"

namespace paddock::cortex_m::codegen {

struct Filter {
  std::vector<std::int8_t> weights;  // In the order of a routine's steps.
  std::int64_t bias = 0;             // With the input's zero point folded in.
  runtime::Scaling scaling;

  // The most that its products with int8 can add up to, either way.
  std::int64_t reach() const;
};

// `run` weights in a row are followed by zeros up to a multiple of `unit`. A run is the channels of
// a tap, or the column of a depthwise filter.
std::vector<Filter> filters_of(const Narrowed& narrowed, const Window& window, std::int64_t unit);

// Whether the arithmetic of any routine is exact for them: it shifts right, and doubles sums.
bool suit_routines(const std::vector<Filter>& filters);
bool suit(const std::vector<Filter>& filters, runtime::WeightFormat format);
bool share_scaling(const std::vector<Filter>& filters);

Bytes pack(const std::vector<Filter>& filters, const runtime::Routine& routine);

}  // namespace paddock::cortex_m::codegen
