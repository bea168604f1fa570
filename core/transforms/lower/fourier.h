// What the lowerings of Fourier transforms share.
#pragma once

#include "core/transforms/lower/formula.h"
#include "core/transforms/lower/rules.h"

namespace paddock::lower {

// A transform of int16 codes, in TOSA's integer operators alone. Declines one whose tables would be
// too large.
std::optional<Fixed> transform_in_tosa(ir::Value node, const Fixed& x);

}  // namespace paddock::lower
