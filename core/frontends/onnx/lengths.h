// Follows sizes that depend on the data through the operators after NonMaxSuppression or NonZero.
// core/transforms/decompose/padded.h has the method.
#pragma once

#include <vector>

#include "core/frontends/onnx/node.h"

namespace paddock::onnx {

// If an input is a vector of sizes, one of which is computed from counts, puts the most that it can
// be in its place. Returns that length, with its place in the vector for an axis.
Length fix_sizes(Node& n, std::size_t input, double room = kInfinity);

// Before an operator is imported: changes its inputs so that their unused entries do no harm.
// Returns the length that the operator is asked to give its result, if any.
Length prepare_lengths(Node& n);

// Afterwards: gives the results their lengths, or refuses the operator.
void follow_lengths(Node& n, const Length& asked, std::vector<Binding>& results);

// The result of an If with one padded side and one empty side, as torchvision's batched_nms has.
// The former then runs whatever the condition is.
std::optional<Operand> padded_or_empty(Value condition, const Binding& if_true,
                                       const Binding& if_false);

// As an output of the program. A size that the model declares is its largest count. Nothing if it
// has none.
std::optional<Operand> as_padded_output(const Operand& operand, const PortDef& port,
                                        std::vector<Assumption>& assumptions);

}  // namespace paddock::onnx
