#pragma once

#include "core/backends/backend.h"

namespace paddock::delegates {

// One .pte with a method for each, in which equal constants and delegates are stored once.
Program link(const LinkRequest& request);

}  // namespace paddock::delegates
