// Runs custom.* nodes on the host, with the arithmetic of their kernels.
#pragma once

#include <optional>
#include <span>

#include "core/ir/graph.h"

namespace paddock::eval {

ir::Tensor evaluate_custom(ir::Value node, std::span<const ir::Tensor> operands);

// Each family declines the operators of the others.
using CustomFamily = std::optional<ir::Tensor> (*)(ir::Value, std::span<const ir::Tensor>);

}  // namespace paddock::eval
