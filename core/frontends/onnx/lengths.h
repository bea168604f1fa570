// Follows sizes that depend on the data through the operators after NonMaxSuppression or NonZero.
// core/transforms/decompose/padded.h has the method.
#pragma once

#include <vector>

#include "core/frontends/onnx/node.h"

namespace paddock::onnx {

// Before an operator is imported: makes the unused entries of its indices valid.
void make_indices_safe(const std::string& op, std::vector<Binding>& inputs);

// Afterwards: gives the results their lengths, or refuses the operator.
void follow_lengths(Node& n, const std::vector<Binding>& inputs, std::vector<Binding>& results);

// As an output of the program. A size that the model declares is its largest count. Nothing if it
// has none.
std::optional<Operand> as_padded_output(const Operand& operand, const PortDef& port,
                                        std::vector<Assumption>& assumptions);

}  // namespace paddock::onnx
