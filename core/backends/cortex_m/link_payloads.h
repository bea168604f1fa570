#pragma once

#include <vector>

#include "core/runtime/payload.h"
#include "core/support/bytes.h"

namespace paddock::cortex_m {

// One payload with these as its methods. They must have their states in the same places.
Bytes link_payloads(const std::vector<runtime::Payload>& methods);

}  // namespace paddock::cortex_m
