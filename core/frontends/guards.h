// Keeps what the model computes under a condition from failing where that does not hold.
//
// The graph merges equal nodes, and lifts out of a loop what no iteration changes. So a node may
// run though the model would skip it: if two branches share it, or its loop makes no iteration.
// Most nodes then only waste time. The others get a harmless index, divisor or limit there.
#pragma once

#include <functional>
#include <vector>

#include "core/ir/graph.h"

namespace paddock {

// Those that the roots reach without leaving the part, operands first.
ir::Values nodes_within(ir::Values roots, const std::function<bool(ir::Value)>& is_in_part);

class Guards {
 public:
  // The nodes from this id on were made for a part that the model may skip.
  void mark_conditional(const ir::Graph& graph, std::size_t first);
  // The results of such a part, which the model computes only if `runs` holds.
  ir::Values guarded(ir::Values results, ir::Value runs) const;

 private:
  std::vector<bool> is_conditional_;  // By node id.
};

}  // namespace paddock
