// Chooses between generated code and the library's kernels, and the schedule that goes with them.
#pragma once

#include "core/backends/backend.h"
#include "core/backends/cortex_m/codegen/effort.h"
#include "core/backends/cortex_m/split/scheduler.h"

namespace paddock::cortex_m {

// For the tiles of a split graph.
SelectKernels tile_selector(const ir::Graph& graph, const Target& target,
                            const BackendOptions& options);

// The steps and the memory plan from which the back end builds a program. Faster kernels need more
// scratch, so it takes the fastest with which some schedule fits, from `goal` down.
ScheduledProgram schedule(const ir::Graph& graph, const Target& target,
                          const BackendOptions& options, codegen::Goal goal = codegen::Goal::Speed);

}  // namespace paddock::cortex_m
