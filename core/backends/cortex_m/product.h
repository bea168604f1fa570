// The products of int8 and int16 values that norms and gates are made of.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/backends/cortex_m/fusion.h"
#include "core/ir/graph.h"

namespace paddock::cortex_m {

// An operand as it is stored, behind a RESCALE that only adds an offset.
struct Factor {
  ir::Value source;
  ir::Shape shape;  // As its user sees it.
  std::int32_t offset = 0;
};

// A MUL that nothing else needs, and any right shift with rounding after it.
struct Product {
  ir::Value node;  // The MUL.
  std::array<Factor, 2> factors;
  std::int32_t bits = 0;
  ir::Value shifts;  // If not null, this replaces `bits`.
};

std::optional<Product> match_product(ir::Value node, const Fusion& fusion);

}  // namespace paddock::cortex_m
