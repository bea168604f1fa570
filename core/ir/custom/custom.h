// Operators that TOSA lacks. Each family has a header here.
//
// They may stand in ATen and in lowered graphs. On Cortex-M each is a kernel of Paddock's own;
// other back ends refuse them, so that they fall back to portable kernels.
#pragma once

#include "core/ir/graph.h"

namespace paddock::custom {

bool is_custom(ir::Value node);

}  // namespace paddock::custom
