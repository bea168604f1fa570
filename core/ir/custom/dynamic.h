// Dynamic quantization.
#pragma once

#include "core/ir/graph.h"
#include "core/runtime/dynamic_quantization.h"

namespace paddock::custom {

// Quantizes each row of a float matrix by its own range, and dequantizes it. A layer that reads the
// result is a float one to every pass, and the back end multiplies its codes instead.
extern const ir::Op kFakeQuantize;

ir::Value fake_quantize(ir::Value rows, const runtime::DynamicScheme& scheme);
runtime::DynamicRows dynamic_rows(ir::Value node);

// The kFakeQuantize whose result is the input of a CONV2D, but for its shape. Otherwise null.
ir::Value fake_quantized_input(ir::Value layer);

}  // namespace paddock::custom
