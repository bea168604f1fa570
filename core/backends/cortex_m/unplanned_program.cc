#include "core/backends/cortex_m/unplanned_program.h"

#include <optional>
#include <string>
#include <utility>

#include "core/backends/cortex_m/fences.h"
#include "core/ir/control/ops.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"
#include "core/support/unique_names.h"

namespace paddock::cortex_m {
namespace {

using memory::Role;
using memory::TensorId;
using runtime::Kernel;

// Scratch may hold sums of 64 bits.
constexpr std::uint32_t kScratchAlignment = 8;

std::shared_ptr<const Bytes> copy_of(const ir::Tensor& tensor) {
  return std::make_shared<Bytes>(tensor.bytes().begin(), tensor.bytes().end());
}

class ProgramBuilder {
 public:
  explicit ProgramBuilder(const ir::Graph& graph) : graph_(graph), tensor_of_(graph.size()) {}

  UnplannedProgram build(std::vector<Selection> selections) && {
    for (const auto& [name, value] : graph_.inputs()) {
      unplanned_.inputs.push_back(bind(value, name, value.origin(), Role::Input));
    }
    for (const ir::State& state : graph_.states()) {
      const TensorId id = bind(state.current, state.name, state.current.origin(), Role::State);
      unplanned_.states.push_back(id);
      unplanned_.data[id] = copy_of(state.initial);
    }
    add_statements(std::move(selections));
    if (control::has_control_flow(graph_)) runs_ = 1;
    for (const ir::Port& output : graph_.outputs())
      unplanned_.outputs.push_back(add_output(output));
    add_state_updates();
    return std::move(unplanned_);
  }

 private:
  memory::Tensor& tensor(TensorId id) { return unplanned_.workload.tensors[id]; }

  void add_statements(std::vector<Selection> selections) {
    std::vector<Task*> tasks(graph_.size());
    for (auto& [result, task] : selections) tasks[result.id()] = &task;
    Fences fences(unplanned_, names_, [&](ir::Value value) { return tensor_of(value); });
    for (const control::Statement& statement :
         control::linearize(graph_.nodes(), graph_.results())) {
      const ir::Value node = statement.node;
      runs_ = statement.runs;
      if (statement.kind != control::Statement::Kind::Compute) fences.add(statement);
      if (statement.kind == control::Statement::Kind::Loop)
        tensor_of_[node.operand(0).id()] = fences.source_of(node.operand(0));
      if (node.is(control::kResult)) {
        const TensorId slot = fences.source_of(node);
        add_copy(slot, bind(node, tensor(slot).name + ".view", node.origin(), Role::Intermediate));
      }
      if (Task* task = tasks[node.id()]) add_task(node, std::move(*task));
    }
  }

  TensorId bind(ir::Value value, const std::string& name, const ir::Origin& origin, Role role) {
    const TensorId id = unplanned_.add_tensor(
        {.name = role == Role::Constant ? name : names_.claim(name),
         .origin = origin,
         .size_bytes = static_cast<std::uint64_t>(value.type().size_bytes()),
         .role = role,
         .alignment = static_cast<std::uint32_t>(ir::size_of(value.dtype()))});
    tensor_of_[value.id()] = id;
    unplanned_.values[id] = value;
    return id;
  }

  TensorId tensor_of(ir::Value value) {
    if (const std::optional<TensorId> id = tensor_of_[value.id()]) return *id;
    const TensorId id = bind(value, "constant", value.origin(), Role::Constant);
    unplanned_.data[id] = copy_of(*value.constant());
    return id;
  }

  TensorId add_data(Bytes data) {
    const TensorId id = unplanned_.add_tensor(
        {.name = "constant", .size_bytes = data.size(), .role = Role::Constant});
    unplanned_.data[id] = std::make_shared<Bytes>(std::move(data));
    return id;
  }

  void add_read(memory::Step& step, Operand operand) {
    const TensorId id =
        operand.value ? tensor_of(operand.value) : add_data(std::move(operand.data));
    step.reads.push_back({.tensor = id});
    if (tensor(id).role == Role::Constant) return;
    if (operand.in_place) step.in_place.push_back(id);
    if (operand.overlap_distance) step.overlaps.push_back({id, *operand.overlap_distance});
  }

  void add_task(ir::Value result, Task task) {
    const ir::Origin& origin = task.principal.origin();
    const std::string op = tosa::operator_name(task.principal);
    memory::Step step{.op = op, .copy = task.copy, .view_offset = task.view_offset};
    for (Operand& operand : task.operands) add_read(step, std::move(operand));

    // The views around an operator share its origin, but only the operator gets the unsuffixed
    // name.
    std::string stem = origin.node.empty() ? op : origin.node;
    if (task.kernel == Kernel::Copy && !origin.node.empty()) stem += ".view";
    step.writes.push_back({.tensor = bind(result, stem, origin, Role::Intermediate)});
    const std::string name = tensor(step.writes.front().tensor).name;
    if (task.scratch_bytes > 0) {
      const TensorId scratch = unplanned_.add_tensor({.name = names_.claim(name + ".scratch"),
                                                      .origin = origin,
                                                      .size_bytes = task.scratch_bytes,
                                                      .role = Role::Scratch,
                                                      .alignment = kScratchAlignment});
      step.writes.push_back({.tensor = scratch, .traffic_bytes = task.scratch_traffic_bytes});
    }
    add_step(
        std::move(step), task.kernel, std::move(task.parameters),
        {.name = name,
         .origin = origin,
         .macs = static_cast<std::uint64_t>(tosa::count_macs(task.principal) + task.other_macs)});
  }

  void add_step(memory::Step step, Kernel kernel, Bytes parameters, Layer layer) {
    layer.op = step.op;
    layer.runs = runs_;
    Call call{kernel, std::move(parameters)};
    for (auto* accesses : {&step.reads, &step.writes}) {
      for (auto& [id, traffic] : *accesses) {
        call.operands.push_back({id, 0, tensor(id).size_bytes});
        if (runs_ > 1) traffic = traffic.value_or(tensor(id).size_bytes) * *runs_;
      }
    }
    if (step.copy == memory::Copy::View) {
      call.operands.front().offset = step.view_offset;
      call.operands.front().size = call.operands.back().size;
    }
    unplanned_.routines.push_back({{std::move(call)}, StepLayers::of(std::move(layer), step)});
    unplanned_.workload.steps.push_back(std::move(step));
  }

  void add_copy(TensorId from, TensorId to) {
    add_step({.op = "IDENTITY", .reads = {{from}}, .writes = {{to}}, .copy = memory::Copy::View},
             Kernel::Copy, {},
             {.name = names_.claim(tensor(to).name + ".copy"), .origin = tensor(from).origin});
  }

  TensorId duplicate(TensorId original, const std::string& name, Role role) {
    memory::Tensor copy = tensor(original);
    copy.name = names_.claim(name);
    copy.role = role;
    const TensorId id = unplanned_.add_tensor(std::move(copy));
    add_copy(original, id);
    return id;
  }

  TensorId add_output(const ir::Port& output) {
    const TensorId id = tensor_of(output.value);
    if (tensor(id).role != Role::Intermediate) return duplicate(id, output.name, Role::Output);
    tensor(id).role = Role::Output;
    return id;
  }

  // All states change at once, so one that is to get another's old value takes it beforehand.
  void add_state_updates() {
    std::vector<std::pair<TensorId, TensorId>> updates;
    for (const ir::State& state : graph_.states()) {
      if (state.next == state.current) continue;
      TensorId next = tensor_of(state.next);
      if (tensor(next).role == Role::State) {
        next = duplicate(next, state.name + ".next", Role::Intermediate);
      }
      updates.emplace_back(next, tensor_of(state.current));
    }
    for (const auto& [next, state] : updates) add_copy(next, state);
  }

  const ir::Graph& graph_;
  std::vector<std::optional<TensorId>> tensor_of_;  // By the id of a value.
  UniqueNames names_;                               // Of tensors and layers alike.
  UnplannedProgram unplanned_;
  std::optional<std::uint64_t> runs_;  // Of the latest statement.
};

}  // namespace

TensorId UnplannedProgram::add_tensor(memory::Tensor tensor) {
  if (!std::in_range<std::int32_t>(tensor.size_bytes)) {
    throw does_not_fit("{} takes {} bytes, more than a Cortex-M can address", tensor.name,
                       tensor.size_bytes)
        .at(to_string(tensor.origin))
        .remedy("Export the model with a smaller batch or input.");
  }
  workload.tensors.push_back(std::move(tensor));
  values.emplace_back();
  return workload.tensors.size() - 1;
}

UnplannedProgram make_unplanned_program(const ir::Graph& graph, std::vector<Selection> selections) {
  return ProgramBuilder(graph).build(std::move(selections));
}

}  // namespace paddock::cortex_m
