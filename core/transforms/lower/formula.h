// Lowers an operator by way of a formula in core ATen nodes, which stay behind as dead code.
#pragma once

#include "core/transforms/lower/rules.h"

namespace paddock::lower {

// `root` is made of core ATen nodes in a lowered graph. Lowers those by `lower`, or else to TOSA.
ir::Value lower_formula(ir::Value root, PlainRule lower = nullptr);

}  // namespace paddock::lower
