// Ordering straight-line code for one core's pipeline.
#pragma once

#include <span>
#include <vector>

#include "core/backends/cortex_m/codegen/thumb.h"
#include "core/timing/pipeline.h"

namespace paddock::cortex_m::codegen {

timing::Instruction decode(Op op);

// List scheduling: of the next few instructions whose operands allow it, the one that can issue
// first goes first. They are issued on `scoreboard`. Accesses through sp keep their order, and no
// other store may be to an address that the code reads. The flags are not seen as an operand.
std::vector<Op> schedule(std::span<const Op> ops, const timing::Pipeline& pipeline,
                         timing::Scoreboard& scoreboard);

}  // namespace paddock::cortex_m::codegen
