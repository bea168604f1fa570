// Makes a call run a part of a branch or a loop that its data would skip.
#pragma once

#include "core/transforms/quantize/float_model.h"

namespace paddock::quantize {

// Each branch around the node takes its side, and each loop whose count the data decide runs once.
Change detour_to(ir::Value node);

}  // namespace paddock::quantize
