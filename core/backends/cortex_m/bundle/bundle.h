// Shipping a program: what it takes of flash, and the files that put it in a firmware project.
#pragma once

#include "core/backends/backend.h"
#include "core/backends/cortex_m/bundle/model_source.h"

namespace paddock::bundle {

// Adds what linking the bundle takes of flash, which is unknown without the runtime's folder, and
// the bundle itself if the options ask for it.
void ship(Program& program, const std::vector<Entry>& entries, const Target& target,
          const BackendOptions& options);

}  // namespace paddock::bundle
