// Floats that one place stores and another reads: a state, or a slot of a branch or a loop.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

struct Handover {
  // All that is written there, but for a state's first value. What is computed comes last.
  ir::Values sources;
  ir::Values results;   // The nodes that read it. The first one's scale is that of what is stored.
  bool recurs = false;  // What is written may be computed from what is read.
};

std::vector<Handover> find_handovers(const ir::Graph& graph);

// The values that `value` may be, as far back as branches pass them on. Itself if it is no result
// of a branch.
ir::Values values_behind(ir::Value value);

}  // namespace paddock::quantize
