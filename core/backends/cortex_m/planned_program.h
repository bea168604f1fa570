#pragma once

#include "core/backends/cortex_m/unplanned_program.h"
#include "core/backends/program.h"
#include "core/memory/schedule/planner.h"
#include "core/target/target.h"

namespace paddock::cortex_m {

// The payload, with the layers and the memory map that describe it.
Program lay_out(const UnplannedProgram& unplanned, const memory::Plan& plan, const Target& target);

}  // namespace paddock::cortex_m
