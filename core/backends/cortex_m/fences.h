// The steps that branches and loops become.
//
// The planner sees straight-line code with fences in it. A slot is a tensor that the first of its
// fences writes, and that later ones list as read, though they overwrite it. The end of a loop also
// lists all that the loop reads from before it, which so outlives every iteration.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/backends/cortex_m/unplanned_program.h"
#include "core/ir/control/blocks.h"
#include "core/support/unique_names.h"

namespace paddock::cortex_m {

class Fences {
 public:
  using TensorOf = std::function<memory::TensorId(ir::Value)>;

  Fences(UnplannedProgram& program, UniqueNames& names, TensorOf tensor_of)
      : program_(program), names_(names), tensor_of_(std::move(tensor_of)) {}

  // Takes each statement but Compute, in order.
  void add(const control::Statement& statement);
  // The tensor that a kResult reads, or that holds a kLoop's own value.
  memory::TensorId source_of(ir::Value node) const;

 private:
  using TensorId = memory::TensorId;

  struct Fence {
    memory::Step step;
    Routine routine;
  };

  // A branch or a loop.
  struct Construct {
    std::vector<TensorId> slots;
    TensorId counter = 0;
    memory::StepId last_fence = 0;
  };

  void begin_branch(Fence& fence, ir::Value branch);
  void end_true_side(Fence& fence, ir::Value branch);
  void end_false_side(Fence& fence, ir::Value branch);
  void begin_loop(Fence& fence, ir::Value repeat);
  void end_loop(Fence& fence, const control::Statement& statement);

  TensorId add_tensor(const std::string& suffix, ir::Value like, const ir::Origin& origin,
                      std::int64_t rows = 1);
  void add_call(Fence& fence, runtime::Kernel kernel, const std::vector<TensorId>& operands) const;
  void append(Fence fence, const control::Statement& statement);
  TensorId copy_of(ir::Value value, const control::Statement& statement);
  void jump_past(memory::StepId from, memory::StepId fence);

  UnplannedProgram& program_;
  UniqueNames& names_;
  TensorOf tensor_of_;
  std::map<std::size_t, Construct> constructs_;      // By the id of a kBranch or a kLoop.
  std::map<memory::StepId, std::uint32_t> numbers_;  // Of each fence, among the fences.
};

}  // namespace paddock::cortex_m
