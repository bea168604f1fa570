#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace paddock::cortex_m {

namespace codegen {
class Generator;
}

// Decides which nodes may be fused into one task, and which must be computed exactly.
class Fusion {
 public:
  Fusion(const ir::Graph& graph, bool across_operators, codegen::Generator* generator = nullptr);

  int uses(ir::Value value) const { return uses_[value.id()]; }
  // Whether nothing but its one user needs the value.
  bool is_private(ir::Value value) const { return uses(value) == 1; }
  // Whether different operators of the model may be fused, and not only the parts of one.
  bool across_operators() const { return across_operators_; }
  // Null if every task is to call a kernel of the library.
  codegen::Generator* generator() const { return generator_; }

  // Whether these are floats that are later rounded or compared. A difference in their last bit
  // could then become a large one, so they need the very arithmetic of the host's reference
  // kernels.
  bool must_be_exact(ir::Value value) const {
    return value.dtype() == ir::Dtype::Float32 && decisive_[value.id()];
  }

 private:
  std::vector<int> uses_;
  std::vector<bool> decisive_;
  bool across_operators_;
  codegen::Generator* generator_;
};

}  // namespace paddock::cortex_m
