// The code of a Routine::Add, with the constants of one residual in its registers.
#pragma once

#include <optional>

#include "core/backends/cortex_m/codegen/assembler.h"

namespace paddock::cortex_m::codegen {

// Declines where the library's loop is as good.
std::optional<Code> assemble_adder(const runtime::Arithmetic& sum,
                                   runtime::Instructions instructions,
                                   const timing::Machine& machine);

}  // namespace paddock::cortex_m::codegen
