// Floats that a model turns into integers, such as ids in a float input. Those must stay exact.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

// By node id: zero, unless the value is cast to an integer before any layer reads it.
// Then how large it must get to index the last row of any table, and at least one.
std::vector<double> find_indices(const ir::Graph& graph);

}  // namespace paddock::quantize
