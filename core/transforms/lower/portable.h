#pragma once

#include "core/ir/graph.h"

namespace paddock::lower {

// Lowers a core ATen node to portable calls and boundary conversions, given its lowered operands.
ir::Value to_portable(ir::Value node, const ir::Values& operands);

// As the stock kernels take indices.
ir::Value as_int64(ir::Value indices);

}  // namespace paddock::lower
