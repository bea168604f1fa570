// Finds dynamic quantization in an imported graph, before folding changes its formulas.
//
// Exports spell a dynamically quantized layer in two ways: as a float layer between dequantized
// tensors, or as a product of integers that is scaled afterwards. The second becomes the first.
#pragma once

#include <cstdint>

#include "core/ir/graph.h"

namespace paddock::aten {

// What becomes of a tensor that is quantized by its own range, and then dequantized.
enum class DynamicRounding : std::uint8_t {
  Formula,  // It stays in core operators.
  Kernel,   // custom.fake_quantize.
  None,     // It is not rounded, because calibration will give it a fixed scale.
};

bool has_dynamic_quantization(const ir::Graph& graph);
ir::Graph with_dynamic_layers(const ir::Graph& graph, DynamicRounding rounding);

}  // namespace paddock::aten
