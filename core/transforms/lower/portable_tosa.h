#pragma once

#include <cstdint>

#include "core/ir/graph.h"

namespace paddock::lower {

// Calls of portable kernels that give the very integers of a TOSA node that a front end has built.
ir::Value tosa_to_portable(ir::Value node, const ir::Values& operands);

// Single calls, on any integers.
namespace portable_tosa {

ir::Value as(ir::Value x, ir::Dtype dtype);
ir::Value constant_like(ir::Value like, const ir::Shape& shape, const ir::Ints& values);
ir::Value apply(const ir::Op& op, ir::Value a, ir::Value b);
// With one number, or one for each index of the last axis.
ir::Value apply(const ir::Op& op, ir::Value a, const ir::Ints& b);
ir::Value plus(ir::Value x, std::int64_t number);
ir::Value clamped(ir::Value x, std::int64_t min, std::int64_t max);
ir::Value viewed(ir::Value x, const ir::Shape& shape);
ir::Value selected(ir::Value x, std::int64_t axis, ir::Value indices);
// A negative amount crops.
ir::Value padded(ir::Value x, std::int64_t axis, std::int64_t before, std::int64_t after);
ir::Value leading_zeros(ir::Value x);

}  // namespace portable_tosa

}  // namespace paddock::lower
