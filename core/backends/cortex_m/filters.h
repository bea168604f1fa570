// Packing a convolution's constants as its kernel reads them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/task.h"
#include "core/backends/cortex_m/window.h"

namespace paddock::cortex_m {

// One filter's weights as they lie over a patch, padded to whole blocks. `zero_point` fills gaps.
std::vector<std::int8_t> patch_weights(ir::Value node, const Window& window, std::int64_t filter,
                                       std::int8_t zero_point = 0);

// The operands that follow the source: weights, and groups or biases.
using PackedFilters = std::array<Operand, 2>;

PackedFilters pack_integer_filters(const Narrowed& narrowed, const Window& window);
// From groups of int8 filters, each of this many blocks, to groups of int4 filters.
Bytes as_int4_filters(ByteView weights, std::int64_t blocks);
PackedFilters pack_float_filters(ir::Value convolution, const Window& window);

}  // namespace paddock::cortex_m
