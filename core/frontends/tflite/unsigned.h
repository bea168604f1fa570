// The uint32 and uint64 tensors between the signal operators. The graph has only their bits, as
// int32, so most operators would get them wrong.
#pragma once

#include <string_view>

#include "core/frontends/tflite/node.h"

namespace paddock::tflite {

// Refuses an operator that has such a tensor and is not known to compute it rightly.
void check_unsigned_tensors(std::string_view name, const Node& n);
// Refuses such a tensor as an input or output of the model.
void check_unsigned_port(const Tensor& tensor);

// An input that must be of this type.
Value unsigned_value(const Node& n, std::size_t index, int bits);

// Both are exact where C's conversions are defined.
Value uint32_to_floats(Value bits);
Value uint32_from_floats(Value x);

}  // namespace paddock::tflite
