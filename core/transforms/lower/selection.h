// The nodes of core/ir/custom/selection.h, for targets that lack Paddock's kernels.
#pragma once

#include "core/ir/graph.h"

namespace paddock::lower {

// A lowered scatter, or a ranking that unrolls, as TOSA. Any other node stays as it is.
ir::Value selection_in_tosa(ir::Value node);

// As to_portable. Null for a node of another family.
ir::Value selection_to_portable(ir::Value node, const ir::Values& operands);

}  // namespace paddock::lower
