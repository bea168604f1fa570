#pragma once

#include <cstdint>
#include <vector>

#include "core/backends/cortex_m/unplanned_program.h"
#include "core/memory/schedule/planner.h"
#include "core/support/bytes.h"
#include "core/target/target.h"

namespace paddock::cortex_m {

// The arenas are the regions that the plan uses, in order, and then the unplanned inputs and
// outputs. `step_bytes`, if given, gets what each of the payload's steps adds to it.
Bytes write_payload(const UnplannedProgram& unplanned, const memory::Plan& plan,
                    const std::vector<Region>& regions,
                    std::vector<std::uint64_t>* step_bytes = nullptr);

}  // namespace paddock::cortex_m
