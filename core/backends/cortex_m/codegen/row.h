// A whole routine: the loops over groups, rows and tiles, as a function that C can call.
#pragma once

#include "core/backends/cortex_m/codegen/tile.h"

namespace paddock::cortex_m::codegen {

Code assemble_row(const RowPlan& plan, const timing::Machine& machine);

}  // namespace paddock::cortex_m::codegen
