#include "core/eval/compute.h"

#include "core/eval/aten/aten.h"
#include "core/eval/custom/custom.h"
#include "core/eval/fast/fast.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/custom.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock::eval {
namespace {

using ir::Tensor;
using ir::Value;
using runtime::reference::Status;

runtime::Tensor describe(const ir::Type& type, const std::byte* data) {
  // Kernels write only their output.
  return {const_cast<std::byte*>(data),  // NOLINT(cppcoreguidelines-pro-type-const-cast)
          static_cast<std::int32_t>(type.elements()), runtime_dtype(type.dtype)};
}

Error fault_of(Status status, Value node) {
  switch (status) {
    case Status::IndexOutOfRange:
      return bad_input("an index is negative or not below {}", node.operand(0).dim(1))
          .remedy(
              fmt::format("Pass inputs that keep indices in range, with {}.", option_ref("input")));
    case Status::DivisionByZero:
      return bad_input("an integer is divided by zero")
          .remedy(fmt::format("Pass inputs that keep divisors from zero, with {}.",
                              option_ref("input")));
    case Status::BeyondInt32:
      return bad_input("an int64 value does not fit in 32 bits")
          .remedy("TOSA computes int64 as int32; keep such values within its range.");
    default: return internal_error("{} has no kernel for its dtypes", node.op().name);
  }
}

}  // namespace

std::optional<Kernel> kernel_for(Value node) {
  if (node.operands().empty() || node.is(tosa::kReshape) || is_aten(node) ||
      custom::is_custom(node) || control::is_control(node))
    return std::nullopt;
  return encode(node);
}

Tensor compute(Value node, const std::optional<Kernel>& kernel, std::span<const Tensor> operands) {
  if (!kernel) {
    if (node.is(tosa::kReshape)) return operands[0].reshaped(node.shape());
    if (is_aten(node)) return evaluate_aten(node, operands);
    if (custom::is_custom(node)) return evaluate_custom(node, operands);
    ensure(node.is(ir::kConstant), "an input has no value");
    return *node.constant();
  }
  std::vector<runtime::Tensor> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i)
    inputs.push_back(describe(node.operand(i).type(), operands[i].bytes().data()));
  Bytes result(node.type().size_bytes());
  const runtime::reference::Call call{.opcode = kernel->opcode,
                                      .params = kernel->params.data(),
                                      .inputs = inputs.data(),
                                      .input_count = static_cast<std::int32_t>(inputs.size()),
                                      .output = describe(node.type(), result.data())};
  const Status status = fast::run(call) ? Status::Ok : runtime::reference::run(call);
  if (status != Status::Ok) throw fault_of(status, node).at(ir::to_string(node.origin()));
  return {node.dtype(), node.shape(), std::move(result)};
}

}  // namespace paddock::eval
