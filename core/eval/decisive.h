// Finds the floats in which a difference in the last bit can become a large one.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace paddock::eval {

// By node id, whether a value of a lowered graph is later rounded or compared, and so needs the
// host's very arithmetic.
//
// That arithmetic is slow. A comparison changes only at a near tie, which tolerances allow for, so
// it reaches back no further than a large layer. ARGMAX and sorting do not count at all.
std::vector<bool> decisive_values(const ir::Graph& graph);

}  // namespace paddock::eval
