// A graph as layout choice sees it: steps that compute, and the tensors between them.
//
// Reshapes, transposes and widenings are not steps. They are folded into the link by which a step
// reads a tensor, so a transpose is simply two links of one tensor that differ in layout.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"
#include "core/transforms/layout/layout.h"
#include "core/transforms/layout/loop_nest.h"

namespace paddock::layout {

// How a value of the graph derives from a tensor.
struct View {
  std::size_t tensor = 0;
  Layout order;            // What the transposes on the way amount to.
  ir::Value transpose;     // The last of them, if there is one.
  ir::Values conversions;  // Elementwise operators that come after any movement, first to last.
};

// One access of a step.
struct Link {
  View view;
  std::size_t access = 0;  // In the step's loop nest.
  Layout layout;           // Of the tensor, as the step's schedule needs or leaves it.
};

struct Step {
  // Null for an output, and for a relay, which passes its tensor on between two transposes that
  // cannot be one.
  ir::Value node;
  LoopNest nest;
  Schedule schedule;
  // An operator has its operands and then its result. An input or state has itself and then the
  // boundary conversions that read it, and a state has its next value last.
  std::vector<Link> links;
  std::optional<Layout> fixed_layout;  // Of a state, if another graph has chosen it.
};

struct Tensor {
  struct End {
    std::size_t step;
    std::size_t link;
  };

  ir::Value value;        // Has the dtype and size of the tensor.
  std::vector<End> ends;  // The step that writes it, then those that read it.

  bool is_constant() const { return value.is(ir::kConstant); }
};

// Begins with every step in its natural schedule, which needs no more transposes than the graph.
struct Network {
  // The first states keep `fixed_layouts`, whatever that costs.
  Network(const ir::Graph& graph, std::int64_t max_rank,
          std::span<const Layout> fixed_layouts = {});

  const Link& link(Tensor::End end) const { return steps[end.step].links[end.link]; }
  std::vector<Layout> state_layouts() const;

  const ir::Graph& graph;
  std::int64_t max_rank;
  // The inputs, the states, the operators and relays in the order of the graph, and the outputs.
  std::vector<Step> steps;
  std::vector<Tensor> tensors;
};

}  // namespace paddock::layout
