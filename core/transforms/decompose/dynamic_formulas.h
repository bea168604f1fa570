// Quantization by scales that are tensors, in core operators. Each row of a matrix has its own.
#pragma once

#include "core/ir/aten/ops.h"
#include "core/runtime/dynamic_quantization.h"

namespace paddock::aten {

using runtime::DynamicScheme;
using runtime::RangeMapping;

// Both are float columns.
struct RowSteps {
  Value scale;
  Value zero_point;
};

// The zero point of torchao's symmetric mappings.
constexpr std::int32_t middle_code(const DynamicScheme& scheme) {
  return static_cast<std::int32_t>((std::int64_t{scheme.min} + scheme.max + 1) / 2);
}

RowSteps choose_steps(Value rows, const DynamicScheme& scheme);
// The codes are int32. Of the scheme, only their range and the order of rounding count.
Value quantize_rows(Value rows, const RowSteps& steps, const DynamicScheme& scheme);
Value dequantize_rows(Value codes, const RowSteps& steps);

// What a tensor was before any views of it, and before any casts of integers to float.
Value before_views(Value x);

}  // namespace paddock::aten
