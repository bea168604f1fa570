#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"
#include "core/transforms/layout/layout.h"

namespace paddock {

// Chooses the order in memory of every value of a lowered graph, so that TRANSPOSE operators move
// few bytes, and collapses ranks above `max_rank` where that is possible. Ports keep their shapes.
ir::Graph choose_layouts(const ir::Graph& graph, std::int64_t max_rank);

// For graphs that share their states. The first fills `state_layouts`, and the rest follow it.
ir::Graph choose_shared_layouts(const ir::Graph& graph, std::int64_t max_rank,
                                std::vector<layout::Layout>& state_layouts);

}  // namespace paddock
