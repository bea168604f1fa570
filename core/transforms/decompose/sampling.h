// Images read at computed points, and built from overlapping blocks.
#pragma once

#include "core/ir/aten/ops.h"

namespace paddock::aten {

// Adds up blocks [N, C * kernel..., places] to images [N, C, size...], as torch.nn.Fold does.
Value fold_blocks(Value blocks, const Ints& size, const Window& window);

}  // namespace paddock::aten
