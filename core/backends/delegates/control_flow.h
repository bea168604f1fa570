// Branches and loops as ExecuTorch's one jump, which is taken unless a condition holds, and its
// stock kernels.
//
//     IF      jump unless condition ---.        copy the initial values to the slots
//             the true side            |        LOOP    counter = 0
//             copy to the slots        |        jump unless limit > 0 -------.
//     ELSE    jump ------------------. |    .-> the body                     |
//             the false side       <-|-'    |   collect, copy to the slots   |
//     END_IF  copy to the slots      |      |   REPEAT  counter += 1         |
//                                  <-'      |   jump unless again -----------|
//                                           '-- jump unless counter >= limit |
//                                                                          <-'
// ExecuTorch's own exporter points a result at a branch's bytes, where a later branch may overwrite
// it. A slot has bytes of its own.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "core/backends/delegates/method_builder.h"
#include "core/ir/control/blocks.h"

namespace paddock::delegates {

// The same results, but portable kernels fetch each iteration's item of a sequence. Ethos-U55
// cannot do that, and any other delegate would be handed the whole sequence each time.
ir::Graph with_items_fetched_outside(const ir::Graph& graph);

class ControlFlow {
 public:
  ControlFlow(MethodBuilder& method, std::function<TensorId(ir::Value)> tensor_of)
      : method_(method), tensor_of_(std::move(tensor_of)) {}

  // Takes any statement but a Compute.
  void add(const control::Statement& statement);
  // Of a kLoop or a kResult.
  TensorId tensor_of(ir::Value node) const;

 private:
  struct Construct {
    std::vector<TensorId> slots;
    TensorId counter = 0;
    std::vector<CallId> exits;  // Jumps whose destination is still to come.
    CallId body = 0;
  };

  void begin_branch(ir::Value node);
  void end_true_side(ir::Value node);
  void end_false_side(ir::Value node);
  void begin_loop(ir::Value node);
  void end_loop(ir::Value node);
  TensorId apart_from(const Construct& loop, TensorId tensor);
  void fill_slots(const Construct& loop, ir::Operands next);
  void land_exits(Construct& construct);
  TensorId contiguous(ir::Value value);
  TensorId new_slot(ir::Value value, ir::Value owner);

  MethodBuilder& method_;
  std::function<TensorId(ir::Value)> tensor_of_;
  std::unordered_map<std::size_t, Construct> constructs_;  // By the id of a kBranch or a kLoop.
};

}  // namespace paddock::delegates
