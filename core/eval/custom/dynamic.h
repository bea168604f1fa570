#pragma once

#include "core/eval/custom/custom.h"

namespace paddock::eval {

std::optional<ir::Tensor> evaluate_dynamic(ir::Value node, std::span<const ir::Tensor> operands);

}  // namespace paddock::eval
