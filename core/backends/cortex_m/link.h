#pragma once

#include "core/backends/backend.h"

namespace paddock::cortex_m {

// One payload for all methods, a .pte in which each calls the delegate with it, and their bundle.
Program link(const LinkRequest& request);

}  // namespace paddock::cortex_m
