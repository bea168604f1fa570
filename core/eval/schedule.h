// The order in which the host computes some nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/eval/encode.h"
#include "core/eval/evaluator.h"
#include "core/ir/control/blocks.h"

namespace paddock::eval {

// Statements in order, each with its kernel. A value is dropped after its last use.
class Schedule {
 public:
  // `nodes` are in order, and `given` are those among them whose values the caller supplies.
  Schedule(const ir::Values& nodes, ir::Operands given, ir::Operands roots);

  std::vector<ir::Tensor> run(std::span<const ir::Tensor> given,
                              const Evaluator::Observer& observe) const;
  std::uint64_t peak_bytes() const;

 private:
  class Run;
  using Kind = control::Statement::Kind;
  using Positions = std::vector<std::size_t>;

  struct Step {
    Kind kind = Kind::Compute;
    ir::Value node;
    std::optional<Kernel> kernel;
    Positions operands;
    std::size_t owner = 0;    // The If or Loop that holds its slots.
    std::size_t partner = 0;  // The step after which it may go on.
    Positions dropped;
  };

  void find_last_uses();

  std::vector<Step> steps_;
  Positions roots_;
};

}  // namespace paddock::eval
