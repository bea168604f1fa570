// What a name in an ONNX graph stands for.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/frontends/onnx/model.h"
#include "core/transforms/decompose/padded.h"

namespace paddock::onnx {

// Operators are written as formulas in ATen's words.
using namespace aten;  // NOLINT(google-build-using-namespace)

struct Operand {
  Value value;  // Bool, float32, int32 or the element's codes.
  Element element = Element::Undefined;
  // It holds int64 numbers that were cut to int32. Exporters write those for "to the end".
  bool is_saturated = false;
  Length length;  // If the data decides one of its sizes.

  bool is_coded() const;
  // As bool, float32 or int32.
  Value numbers() const;
  // For an element type with a coding.
  Value codes() const;
};

using Sequence = std::vector<Operand>;

// Something that Paddock cannot hold. The node that reads it is refused with this reason.
struct Unusable {
  std::string reason;
};

// The result of a node that has been refused.
struct Unknown {};

// The first alternative is an optional input that is left out.
using Binding = std::variant<std::monostate, Operand, Sequence, Unusable, Unknown>;

Binding bind_constant(ir::Graph& graph, const Constant& constant, std::string_view name);

// Codes pass through an operator that moves elements as the reals that they stand for, and are then
// quantized again. Folding takes both conversions away, so the codes are never widened.
Value as_reals(Value codes);

// Bool, float32 or int32. Refuses an element type that Paddock lacks.
Dtype working_dtype_of(Element element);

}  // namespace paddock::onnx
