#pragma once

#include <functional>

#include "core/frontends/tflite/operators.h"

namespace paddock::tflite {

using NodeMaker =
    std::function<Node(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs)>;

// Translates an operator. A complex tensor is held as pairs of floats, and the operator sees it
// marked, as core/transforms/decompose/complex.h says.
Values translate_with_complex(const Operator& op, ir::Graph& graph, std::vector<Tensor*> inputs,
                              std::vector<Tensor*> outputs, const NodeMaker& make_node);

}  // namespace paddock::tflite
