// Fourier transforms as matrix products, for targets that have no kernel for them.
#pragma once

#include <cstdint>

#include "core/ir/graph.h"

namespace paddock::lower {

// What a float transform gives for the operand `x`, in core ATen nodes. One that is longer than
// `longest_table` takes two or more products with smaller tables, unless its length is prime.
ir::Value by_products(ir::Value transform, ir::Value x, std::int64_t longest_table = 128);

// The frames that a kStft or a kSpectrogram takes of `x`, a row each, in core ATen nodes.
ir::Value frames_of(ir::Value transform, ir::Value x);

// What follows the sums of a spectrogram that takes their logarithm.
ir::Value logarithm_of_sums(ir::Value spectrogram, ir::Value sums);

}  // namespace paddock::lower
