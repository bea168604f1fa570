#include "core/runner/cpu_program.h"

#include <string>
#include <utility>

#include "core/backends/cortex_m/backend.h"
#include "core/ir/tosa/ops.h"
#include "core/ir/tosa/spec.h"
#include "core/transforms/layout/choose_layouts.h"

namespace paddock::runner {
namespace {

// The planner would put a mere copy where its operand is, but it cannot move a state there.
void add_result(ir::Graph& all, const std::string& name, ir::Value result) {
  ir::Value source = result;
  while (source.is(tosa::kReshape)) source = source.operand(0);
  if (!source.is(ir::kInput)) return all.add_output(name, result);
  all.add_state(name, ir::Tensor::filled(source.dtype(), source.shape(), 0));
  all.update_state(all.states().size() - 1, source);
}

// Each node's origin is the index of its call.
void add_call(ir::Graph& all, const ir::Graph& call, std::size_t index) {
  const std::string label = std::to_string(index);
  const ir::OriginScope scope(all, ir::Origin{.node = label});
  ir::Values copies(call.size());
  for (const auto& [name, input] : call.inputs())
    copies[input.id()] = all.add_input(label, input.type());
  for (const ir::Value node : call.nodes()) {
    if (node.is(ir::kInput)) continue;
    ir::Values operands = node.copy_operands();
    for (ir::Value& operand : operands) operand = copies[operand.id()];
    copies[node.id()] = all.add(node.op(), std::move(operands), node.attributes());
  }
  for (const auto& [name, output] : call.outputs()) add_result(all, name, copies[output.id()]);
}

}  // namespace

CpuProgram cpu_program_for(std::span<const CpuCall> calls, const Target& core) {
  const std::int64_t max_rank = tosa::parse_spec(core.tosa_spec).max_rank();
  CpuProgram result;
  ir::Graph all;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const CpuCall& call = calls[index];
    if (call.graph == nullptr) continue;
    add_call(all, choose_layouts(*call.graph, max_rank), index);
    result.inputs.insert(result.inputs.end(), call.inputs.begin(), call.inputs.end());
  }
  Program program = cortex_m::build_untuned(all, core);
  result.payload = std::move(program.payload);
  for (const Layer& layer : program.layers)
    result.call_of_layer.push_back(std::stoul(layer.origin.node));
  return result;
}

}  // namespace paddock::runner
