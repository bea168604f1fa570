// Bare Cortex-M cores: a payload for Paddock's runtime, and the C bundle that ships it.
#pragma once

#include "core/backends/backend.h"

namespace paddock::cortex_m {

extern const Backend kBackend;

// Only the payload and the layers, with no fusion and no tuned kernel.
Program build_untuned(const ir::Graph& graph, const Target& target);

}  // namespace paddock::cortex_m
