// The code of a Routine::Load. A strip's lines are often a few bytes long, so that the library's
// loops would cost more than the copying.
#pragma once

#include <optional>

#include "core/backends/cortex_m/codegen/assembler.h"

namespace paddock::cortex_m::codegen {

// Declines for Armv6-M, which cannot load a word from just any address.
std::optional<Code> assemble_loader(const runtime::Strip& strip, const runtime::Routine& routine,
                                    const timing::Machine& machine);

}  // namespace paddock::cortex_m::codegen
