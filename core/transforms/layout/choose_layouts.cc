// Layout choice: which order in memory each tensor has, and so where transposes remain.
//
// Motive. PyTorch is channels-first and TOSA channels-last, so lowering wraps each convolution in
// transposes, and models add their own. Each one that is left costs a pass over its tensor and a
// buffer. Pushing them up or down one operator at a time gets stuck at forks and reshapes, and
// cannot tell whether a push will pay. So the choice is made once, for the whole graph.
//
// Method.
//  1. A layout is an order of the digits of a tensor's flat index (layout.h). It does not depend on
//     the shape, so reshapes vanish, and any chain of views and transposes is a single layout.
//  2. An operator is a loop nest, and an order of its loops fixes the layouts of all its operands
//     and its result at once (loop_nest.h). Operators differ only in the orders that they allow
//     (operators.h).
//  3. A tensor pays its size in bytes for each layout that a reader wants and its writer does not
//     give (network.h). Constants are free, and widenings come after the move.
//  4. The search (search.cc) takes the layout on one side of a transpose and floods it through all
//     operators that can follow. Each of them may keep its order or take the new one, and a minimum
//     cut finds the best such choice over all forks and joins. This is the expansion move of
//     Boykov, Veksler and Zabih. A move is kept only if it lowers the cost and adds no transpose,
//     so the search ends, and neither bytes nor transposes can end above the graph's own.
//  5. The graph is built anew (emit.cc), with axes merged where the rank is above the target's.
//
// Limits. The problem contains multiway cut, which is NP-hard; the result is only optimal against
// single floods. Floods have an allowance that is linear in the size of the graph. A transpose
// whose least rank is above the target's becomes several, the one way in which their number can
// grow. A slice or concat costs the same along any axis.
// Sums of floats may be taken in another order; integer results never change.
#include "core/transforms/layout/choose_layouts.h"

#include "core/support/error.h"
#include "core/transforms/layout/emit.h"
#include "core/transforms/layout/network.h"
#include "core/transforms/layout/search.h"
#include "core/transforms/layout/split_ranks.h"

namespace paddock {

ir::Graph choose_layouts(const ir::Graph& graph, std::int64_t max_rank) {
  std::vector<layout::Layout> state_layouts;
  return choose_shared_layouts(graph, max_rank, state_layouts);
}

ir::Graph choose_shared_layouts(const ir::Graph& graph, std::int64_t max_rank,
                                std::vector<layout::Layout>& state_layouts) {
  ensure(max_rank >= 4, "a target must take tensors of rank 4, not just {}", max_rank);
  const ir::Graph collapsible = layout::split_high_ranks(graph, max_rank);
  layout::Network network(collapsible, max_rank, state_layouts);
  layout::improve_schedules(network);
  state_layouts = network.state_layouts();
  return layout::emit(network);
}

}  // namespace paddock
