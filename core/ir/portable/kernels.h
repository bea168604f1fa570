// Calls of ExecuTorch's stock portable kernels, as nodes of a lowered graph.
//
// There is one portable.* operator for each kernel. Passes see them as opaque, and the host
// evaluator does not run them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::portable {

struct Operand {
  std::size_t index;
};
struct AllOperands {};  // As a list of tensors.

// The first alternative is None.
using Argument = std::variant<std::monostate, bool, std::int64_t, double, std::string, ir::Ints,
                              std::vector<double>, Operand, AllOperands>;

// All tensors are contiguous, with the shapes of their nodes.
struct KernelCall {
  std::string name;                 // Such as aten::add.
  std::string overload;             // Such as out.
  std::vector<Argument> arguments;  // Those of the schema, up to the result.
  // Another result that the kernel insists on writing and nothing reads.
  std::optional<ir::Type> discarded;
  bool copies_bytes = false;  // The result has the bytes of the one operand.
  bool discards_first = false;
};

// Stand for kernels that do what no core operator does, in add_call.
extern const ir::Op kTopK;        // descending. The int64 positions along the last axis.
extern const ir::Op kCumsum;      // Along the last axis.
extern const ir::Op kScatterAdd;  // dim

bool is_call(ir::Value node);
KernelCall kernel_call(ir::Value node);

// A call with these operands, of the kernel that does what the core ATen node `like` does. Its
// attributes must be ones that the kernel takes; lower.h sees to that.
ir::Value add_call(ir::Value like, ir::Values operands, const ir::Type& result);
// The same, for operands that the kernel takes but the core operator does not.
ir::Value add_call(const ir::Op& does, ir::Values operands, const ir::Type& result,
                   const ir::Attributes& attributes = {});

}  // namespace paddock::portable
