// custom.signal_* nodes as calls of stock kernels, with the very same results.
#pragma once

#include "core/ir/graph.h"

namespace paddock::lower {

// Null for any other node.
ir::Value signal_to_portable(ir::Value node, const ir::Values& operands);

// Of custom.signal_rfft or custom.signal_irfft.
ir::Value signal_fft_to_portable(ir::Value node, ir::Value x);

}  // namespace paddock::lower
