// The nodes of core/ir/custom/selection.h, as the host and the firmware run them.
#pragma once

#include <optional>
#include <span>

#include "core/ir/graph.h"
#include "core/runtime/selection.h"

namespace paddock::eval {

runtime::TopK top_k_parameters(ir::Value node);
runtime::Nms nms_parameters(ir::Value node);
runtime::ScatterReduce scatter_reduce_parameters(ir::Value node);

std::optional<ir::Tensor> evaluate_selection(ir::Value node, std::span<const ir::Tensor> operands);

}  // namespace paddock::eval
