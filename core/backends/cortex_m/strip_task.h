// What the matchers of the kernels that sweep a strip have in common.
#pragma once

#include <optional>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/task.h"
#include "core/backends/cortex_m/window.h"

namespace paddock::cortex_m {

// An int8 tensor that is added to a convolution's result.
struct Residual {
  ir::Value value;
  runtime::Arithmetic arithmetic;  // The convolution is its first term.
};

// Whether the node is a CONV2D or a TRANSPOSE_CONV2D whose weights and bias are constant.
bool has_dense_filters(ir::Value node);
// Whether the node is such a convolution of integers, and its weights are to be packed as int4.
bool has_int4_weights(ir::Value node);
// Whether the result is int8, and every channel's scaling is small.
bool is_small(const Narrowed& narrowed);

// The task with its parameters, its scratch and any residual. Its result may overlap its first
// operand.
Task swept(Task task, const Window& window, runtime::Convolution convolution,
           const std::optional<Residual>& residual);

using ConvolutionMatcher = std::optional<Task>(ir::Value node, const Fusion& fusion,
                                               const std::optional<Residual>& residual);

// Matches `node` itself or, if it is an ADD of two int8 tensors of one shape, a convolution that
// makes one of them for it alone.
std::optional<Task> with_any_residual(ir::Value node, const Fusion& fusion,
                                      ConvolutionMatcher& match);

}  // namespace paddock::cortex_m
