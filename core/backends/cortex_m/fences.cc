#include "core/backends/cortex_m/fences.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "core/ir/control/ops.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using control::Statement;
using memory::TensorId;
using runtime::Kernel;

// The slots, and the tensors that the planner may make views of them.
std::set<TensorId> possible_aliases(std::span<const TensorId> slots,
                                    std::span<const memory::Step> body) {
  std::set<TensorId> aliases(slots.begin(), slots.end());
  const auto is_alias = [&](const memory::Access& read) { return aliases.contains(read.tensor); };
  for (const memory::Step& step : body) {
    if (step.copy != memory::Copy::None && std::ranges::any_of(step.reads, is_alias))
      aliases.insert(step.writes.front().tensor);
  }
  return aliases;
}

std::set<TensorId> read_from_before(std::span<const memory::Step> body) {
  std::set<TensorId> tensors;
  for (const memory::Step& step : body) {
    for (const memory::Access& read : step.reads) tensors.insert(read.tensor);
  }
  for (const memory::Step& step : body) {
    for (const memory::Access& write : step.writes) tensors.erase(write.tensor);
  }
  return tensors;
}

}  // namespace

void Fences::add(const Statement& statement) {
  Fence fence{{.op = std::string(name_of(statement.kind)), .is_fence = true}};
  switch (statement.kind) {
    case Statement::Kind::If: begin_branch(fence, statement.node); break;
    case Statement::Kind::Else: end_true_side(fence, statement.node); break;
    case Statement::Kind::EndIf: end_false_side(fence, statement.node); break;
    case Statement::Kind::Loop: begin_loop(fence, statement.node); break;
    case Statement::Kind::Repeat: end_loop(fence, statement); break;
    case Statement::Kind::Compute: std::unreachable();
  }
  const memory::StepId id = program_.routines.size();
  append(std::move(fence), statement);
  numbers_.emplace(id, numbers_.size());

  // Each fence of a construct may jump past the next, and the end of a loop past its start.
  const memory::StepId previous =
      std::exchange(constructs_[control::construct_of(statement.node).id()].last_fence, id);
  if (statement.kind == Statement::Kind::If || statement.kind == Statement::Kind::Loop) return;
  jump_past(previous, id);
  if (statement.kind == Statement::Kind::Repeat) jump_past(id, previous);
}

TensorId Fences::source_of(ir::Value node) const {
  if (node.is(control::kLoop)) return constructs_.at(node.id()).counter;
  return constructs_.at(control::construct_of(node.operand(0)).id())
      .slots.at(control::slot_of(node));
}

void Fences::begin_branch(Fence& fence, ir::Value branch) {
  add_call(fence, Kernel::Jump, {tensor_of_(control::Branch(branch).condition)});
}

void Fences::end_true_side(Fence& fence, ir::Value branch) {
  std::vector<TensorId>& slots = constructs_[branch.id()].slots;
  for (const ir::Value value : control::Branch(branch).if_true) {
    slots.push_back(add_tensor("result", value, branch.origin()));
    fence.step.writes.push_back({slots.back()});
    add_call(fence, Kernel::Copy, {tensor_of_(value), slots.back()});
  }
  add_call(fence, Kernel::Jump, {});
}

void Fences::end_false_side(Fence& fence, ir::Value branch) {
  const std::vector<TensorId>& slots = constructs_[branch.id()].slots;
  for (std::size_t slot = 0; const ir::Value value : control::Branch(branch).if_false)
    add_call(fence, Kernel::Copy, {tensor_of_(value), slots[slot++]});
}

void Fences::begin_loop(Fence& fence, ir::Value repeat) {
  const control::Loop loop(repeat);
  auto& [slots, counter, last_fence] = constructs_[loop.start.id()];
  counter = add_tensor("counter", loop.start, repeat.origin());
  for (const ir::Value value : loop.initial)
    slots.push_back(add_tensor("carried", value, repeat.origin()));
  for (const ir::Value value : loop.collected)
    slots.push_back(add_tensor("collected", value, repeat.origin(), loop.iterations().value()));
  fence.step.writes.push_back({counter});
  for (const TensorId slot : slots) fence.step.writes.push_back({slot});

  for (std::size_t slot = 0; const ir::Value value : loop.initial)
    add_call(fence, Kernel::Copy, {tensor_of_(value), slots[slot++]});
  add_call(fence, Kernel::Loop, {tensor_of_(loop.limit), counter});
}

void Fences::end_loop(Fence& fence, const Statement& statement) {
  const control::Loop loop(statement.node);
  const auto& [slots, counter, start] = constructs_[loop.start.id()];
  const auto body = [&, first = start + 1] {
    return std::span(program_.workload.steps).subspan(first);
  };
  // The slots change one by one, so what may lie in one is saved first.
  const std::set<TensorId> aliases = possible_aliases(slots, body());
  const auto saved = [&](ir::Value value) {
    return aliases.contains(tensor_of_(value)) ? copy_of(value, statement) : tensor_of_(value);
  };

  for (std::size_t slot = loop.next.size(); const ir::Value value : loop.collected)
    add_call(fence, Kernel::Collect, {tensor_of_(value), counter, slots[slot++]});
  for (std::size_t slot = 0; slot < loop.next.size(); ++slot) {
    const ir::Value next = loop.next[slot];
    const bool stays = next.is(control::kResult) && next.operand(0) == loop.start &&
                       control::slot_of(next) == slot;
    if (!stays) add_call(fence, Kernel::Copy, {saved(next), slots[slot]});
  }
  add_call(fence, Kernel::Repeat, {saved(loop.again), tensor_of_(loop.limit), counter});
  for (const TensorId tensor : read_from_before(body()))
    fence.step.reads.push_back({.tensor = tensor, .traffic_bytes = 0});
}

TensorId Fences::add_tensor(const std::string& suffix, ir::Value like, const ir::Origin& origin,
                            std::int64_t rows) {
  return program_.add_tensor(
      {.name = names_.claim(origin.node.empty() ? suffix : origin.node + "." + suffix),
       .origin = origin,
       .size_bytes = static_cast<std::uint64_t>(like.type().size_bytes() * rows),
       .alignment = static_cast<std::uint32_t>(ir::size_of(like.dtype()))});
}

void Fences::add_call(Fence& fence, Kernel kernel, const std::vector<TensorId>& operands) const {
  Call& call = fence.routine.calls.emplace_back(Call{kernel});
  for (const TensorId id : operands) {
    call.operands.push_back({id, 0, program_.workload.tensors[id].size_bytes});
    if (std::ranges::count(fence.step.writes, id, &memory::Access::tensor) == 0)
      fence.step.reads.push_back({id});
  }
}

void Fences::append(Fence fence, const Statement& statement) {
  const ir::Origin& origin = statement.node.origin();
  const std::string& op = fence.step.op;
  StepLayers& layers = fence.routine.layers = {
      .layers = {{.name = names_.claim(origin.node.empty() ? op : origin.node + "." + op),
                  .op = op,
                  .origin = origin,
                  .runs = statement.runs}}};
  for (const memory::Access& read : fence.step.reads) {
    if (read.traffic_bytes != 0) layers.reads.push_back({read.tensor});
  }
  for (const Call& call : fence.routine.calls) {
    if (call.kernel != Kernel::Jump) layers.writes.push_back({call.operands.back().tensor});
  }
  program_.workload.steps.push_back(std::move(fence.step));
  program_.routines.push_back(std::move(fence.routine));
}

TensorId Fences::copy_of(ir::Value value, const Statement& statement) {
  const TensorId copy = add_tensor("next", value, statement.node.origin());
  Fence plain{{.op = "IDENTITY", .writes = {{copy}}}};
  add_call(plain, Kernel::Copy, {tensor_of_(value), copy});
  append(std::move(plain), statement);
  return copy;
}

void Fences::jump_past(memory::StepId from, memory::StepId fence) {
  program_.routines[from].jumps_past = numbers_.at(fence);
}

}  // namespace paddock::cortex_m
