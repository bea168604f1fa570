#include "core/backends/cortex_m/select.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/backends/cortex_m/view.h"
#include "core/eval/encode.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/custom.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/parameters.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

// Where several match, the first is the fastest.
constexpr std::array kMatchers = {
    match_attention,    match_gates,       match_view,    match_concat, match_pad,
    match_gather,       match_conversion,  match_softmax, match_lookup, match_sum_pool,
    match_int4_weights, match_convolution, match_matmul,  match_resize, match_pool,
    match_reduction,    match_argmax,      match_binary,  match_terms,  match_interpolation,
    match_logarithm,    match_formula,     match_signal,
};

runtime::Kernel reference_kernel(runtime::reference::Opcode opcode) {
  using runtime::Kernel;
  using runtime::reference::Family;
  switch (family_of(opcode)) {
    case Family::Unary: return Kernel::ReferenceUnary;
    case Family::Binary: return Kernel::ReferenceBinary;
    case Family::Conversion: return Kernel::ReferenceConversion;
    case Family::Convolution: return Kernel::ReferenceConvolution;
    case Family::Image: return Kernel::ReferenceImage;
    case Family::Reduction: return Kernel::ReferenceReduction;
    case Family::Movement: return Kernel::ReferenceMovement;
  }
  std::unreachable();
}

Task reference_task(ir::Value node) {
  const ir::Operands operands = node.operands();
  ensure(operands.size() < runtime::ReferenceCall::kMaxOperands, "{} has too many operands",
         node.op().name);
  const eval::Kernel kernel = eval::encode(node);
  runtime::ReferenceCall call{.opcode = kernel.opcode};
  Task task{.kernel = reference_kernel(kernel.opcode), .principal = node};
  for (std::size_t index = 0; index < operands.size(); ++index) {
    call.dtypes.at(index) = eval::runtime_dtype(operands[index].dtype());
    task.operands.push_back(
        {.value = operands[index], .in_place = eval::may_overwrite(node, index)});
  }
  call.dtypes.at(operands.size()) = eval::runtime_dtype(node.dtype());
  task.parameters = struct_bytes(call);
  task.parameters.insert(task.parameters.end(), kernel.params.begin(), kernel.params.end());
  return task;
}

Task task_for(ir::Value node, const Fusion& fusion) {
  if (std::optional<Task> task = match_dynamic(node, fusion)) return *std::move(task);
  if (std::optional<Task> task = match_selection(node, fusion)) return *std::move(task);
  // These two can be exact too.
  if (std::optional<Task> task = match_fourier(node, fusion)) return *std::move(task);
  if (std::optional<Task> task = match_scaled_weights(node, fusion)) return *std::move(task);
  const bool computes =
      !is_view(node) && !is_any(node, {&tosa::kConcat, &tosa::kPad, &tosa::kGather,
                                       &boundary::kDequantize, &boundary::kCast});
  if (computes && fusion.must_be_exact(node)) return reference_task(node);
  for (const auto match : kMatchers) {
    if (std::optional<Task> task = match(node, fusion)) return *std::move(task);
  }
  return reference_task(node);
}

}  // namespace

std::vector<Selection> select_tasks(const ir::Graph& graph, const Fusion& fusion) {
  std::vector<bool> needed(graph.size());
  for (const ir::Value result : graph.results()) needed[result.id()] = true;

  std::vector<Selection> selections;
  const ir::Values nodes = graph.nodes();
  for (const ir::Value node : std::views::reverse(nodes)) {
    if (!needed[node.id()] || node.is(ir::kInput) || node.is(ir::kConstant)) continue;
    if (control::is_control(node)) {
      for (const ir::Value operand : node.operands()) needed[operand.id()] = true;
      continue;
    }
    selections.push_back({.result = node, .task = task_for(node, fusion)});
    for (const Operand& operand : selections.back().task.operands) {
      if (operand.value) needed[operand.value.id()] = true;
    }
  }
  std::ranges::reverse(selections);
  return selections;
}

std::vector<Selection> select_untuned_tasks(const ir::Graph& graph) {
  const Fusion fusion(graph, false);
  std::vector<Selection> selections;
  for (const ir::Value node : graph.nodes()) {
    if (node.is(ir::kInput) || node.is(ir::kConstant) || control::is_control(node)) continue;
    const bool only_copies = node.is(tosa::kReshape) || node.is(tosa::kConcat);
    const bool has_own_kernel = only_copies || custom::is_custom(node);
    selections.push_back({node, has_own_kernel ? task_for(node, fusion) : reference_task(node)});
  }
  return selections;
}

}  // namespace paddock::cortex_m
