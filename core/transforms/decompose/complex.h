// Complex tensors. In the graph they are pairs: floats with a last axis for the real and the
// imaginary part, as torch.view_as_real shows them.
//
// A decomposition sees one as a marked tensor of its own shape, and builds on it what it would for
// floats. `unmarked` then redoes those nodes in complex arithmetic. So views, indexing, sums and
// products need no second definition.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/ir/aten/build.h"

namespace paddock::aten {

// ---- On pairs.

Value pairs_from(Value real, Value imaginary);
Value real_part(Value z);
Value imaginary_part(Value z);
Value conjugate(Value z);
Value complex_product(Value a, Value b);
Value magnitude(Value z);

// ---- On what a decomposition takes and gives. Marks never reach a finished graph.

Value marked(Value pairs);
bool is_marked(Value x);
// Of a marked or a real tensor.
Value pairs_of(Value x);
// The conjugate of a marked tensor, or a real tensor as it is.
Value conjugated(Value x);

// Pairs if `is_complex`, and otherwise the real part. No mark of `result` may be older than the
// node `first`.
Value unmarked(Value result, std::size_t first, bool is_complex);

// Whether the decomposition of a node's target holds for complex tensors.
bool takes_complex(std::string_view target);

}  // namespace paddock::aten
