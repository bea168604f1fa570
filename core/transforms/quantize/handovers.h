// Floats that one place stores and another reads: a state, or a slot of a branch or a loop.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

struct Handover {
  ir::Values sources;   // All that is written there, but for a state's first value.
  ir::Values results;   // The nodes that read it. The first one's scale is that of what is stored.
  bool recurs = false;  // What is written may be computed from what is read.
};

std::vector<Handover> find_handovers(const ir::Graph& graph);

}  // namespace paddock::quantize
