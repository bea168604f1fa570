#pragma once

#include "core/transforms/decompose/call.h"

namespace paddock::aten {

// quantize_per_tensor, quantize_per_channel and their inverses, for a scale that is not constant.
Object quantize_by_tensors(Call& c);
Object dequantize_by_tensors(Call& c);

}  // namespace paddock::aten
