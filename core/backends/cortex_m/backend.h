// Bare Cortex-M cores: a payload for Paddock's runtime, and the C bundle that ships it.
#pragma once

#include "core/backends/backend.h"
#include "core/backends/cortex_m/split/scheduler.h"

namespace paddock::cortex_m {

extern const Backend kBackend;

// Only the payload and the layers, with no fusion and no tuned kernel.
Program build_untuned(const ir::Graph& graph, const Target& target);

SelectKernels tile_selector(const Target& target, const BackendOptions& options);

// The steps and the memory plan from which the back end builds a program.
ScheduledProgram schedule(const ir::Graph& graph, const Target& target,
                          const BackendOptions& options);

}  // namespace paddock::cortex_m
