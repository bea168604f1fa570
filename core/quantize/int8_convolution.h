// TOSA's int8 CONV2D, where the time to measure accuracy goes.
#pragma once

#include <span>

#include "core/ir/graph.h"

namespace paddock::quantize {

// False also for one with so few pixels that the reference kernel is as quick.
bool is_int8_convolution(ir::Value node);

// Gives the reference kernel's bytes, provided that no sum overflows, as lowering sees to.
ir::Tensor evaluate_int8_convolution(ir::Value node, std::span<const ir::Tensor> operands);

}  // namespace paddock::quantize
