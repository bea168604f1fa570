#pragma once

#include "core/backends/program.h"
#include "core/ir/graph.h"

namespace paddock {

// Leaves it to the caller to quantize each input that a lowered graph only quantizes, and to
// dequantize each output that it ends by dequantizing; `signature` then says how. Refuses a graph
// with float inputs or outputs if none of them becomes an integer, or none int16 if that is wanted.
ir::Graph with_integer_io(const ir::Graph& graph, Signature& signature, bool wants_int16,
                          bool tolerates_float = false);

}  // namespace paddock
