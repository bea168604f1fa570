// What the lowerings of Fourier transforms share.
#pragma once

#include "core/transforms/lower/rules.h"

namespace paddock::lower {

// `root` is made of core ATen nodes in a lowered graph. Lowers those by `lower`, or else to TOSA.
ir::Value lower_formula(ir::Value root, PlainRule lower = nullptr);

// A transform of int16 codes, in TOSA's integer operators alone. Declines one whose tables would be
// too large.
std::optional<Fixed> transform_in_tosa(ir::Value node, const Fixed& x);

}  // namespace paddock::lower
