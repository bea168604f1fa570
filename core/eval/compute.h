// Computes one node on the host.
#pragma once

#include <optional>
#include <span>

#include "core/eval/encode.h"
#include "core/ir/graph.h"

namespace paddock::eval {

// Nothing for a node that needs no reference kernel.
std::optional<Kernel> kernel_for(ir::Value node);

ir::Tensor compute(ir::Value node, const std::optional<Kernel>& kernel,
                   std::span<const ir::Tensor> operands);

}  // namespace paddock::eval
