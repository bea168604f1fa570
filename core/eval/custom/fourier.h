#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::eval {

std::optional<ir::Tensor> evaluate_fourier(ir::Value node, std::span<const ir::Tensor> operands);

// How far each element of a float transform may be off if it is computed another way, such as by a
// matrix product.
std::vector<float> fourier_error_bounds(ir::Value node, const ir::Tensor& operand,
                                        const ir::Tensor& value);

}  // namespace paddock::eval
