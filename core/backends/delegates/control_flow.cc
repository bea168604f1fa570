#include "core/backends/delegates/control_flow.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/eval/evaluator.h"
#include "core/ir/aten/ops.h"
#include "core/ir/control/build.h"
#include "core/ir/rewrite.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"

namespace paddock::delegates {
namespace {

using ir::Dtype;
using ir::Value;
using portable::Operand;
using StatementKind = control::Statement::Kind;

constexpr std::size_t kLongestFormula = 64;
constexpr std::int64_t kLongestIndexTable = 1 << 16;

std::string op_of(StatementKind kind) { return std::string(control::name_of(kind)); }

std::optional<std::int64_t> known_number(Value value) {
  const ir::Tensor* data = value.constant();
  return data == nullptr ? std::nullopt : std::optional(data->int_at(0));
}

// The nodes that compute `index` from one loop's counter and constants, by id. Otherwise none.
std::map<std::size_t, Value> formula_of(Value index) {
  std::map<std::size_t, Value> nodes;
  int loops = 0;
  for (ir::Values pending = {index}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (!nodes.emplace(node.id(), node).second || node.is(ir::kConstant)) continue;
    if (node.is(control::kLoop)) {
      ++loops;
      continue;
    }
    if (!tosa::is_tosa(node) || nodes.size() > kLongestFormula) return {};
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  }
  if (loops != 1) nodes.clear();
  return nodes;
}

std::int64_t index_in_iteration(const std::map<std::size_t, Value>& formula, std::int64_t number) {
  std::map<std::size_t, ir::Tensor> values;
  for (const auto& [id, node] : formula) {
    if (node.is(control::kLoop)) {
      values.emplace(id, ir::Tensor::from_ints(Dtype::Int32, {1}, ir::Ints{number}));
      continue;
    }
    std::vector<ir::Tensor> operands;
    for (const Value operand : node.operands()) operands.push_back(values.at(operand.id()));
    values.emplace(id, node.is(ir::kConstant) ? *node.constant() : eval::evaluate(node, operands));
  }
  return values.rbegin()->second.int_at(0);
}

// An index that follows from the number of an iteration alone, as one int32. Null for any other.
// Exporters wrap and clamp even a counter, so the index is worked out for each iteration.
Value counted_index(Value index) {
  while (is_any(index, {&tosa::kReshape, &tosa::kTile})) index = index.operand(0);
  if (index.is(control::kLoop)) return index;
  const std::map<std::size_t, Value> formula = formula_of(index);
  if (formula.empty() || index.type().elements() != 1) return {};
  const Value loop = std::ranges::find_if(formula, [](const auto& entry) {
                       return entry.second.is(control::kLoop);
                     })->second;
  const std::int64_t limit = known_number(loop.operand(0)).value_or(control::kNoLimit);
  if (limit > kLongestIndexTable) return {};

  ir::Ints table;
  try {
    while (std::ssize(table) < limit)
      table.push_back(index_in_iteration(formula, std::ssize(table)));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    return {};  // Perhaps in an iteration that never needs it.
  }
  if (table == ir::identity_permutation(std::ssize(table))) return loop;
  const Value indices = index.graph().constant(ir::Tensor::from_ints(Dtype::Int32, {limit}, table));
  return portable::add_call(aten::kIndexSelect, {indices, loop}, loop.type(),
                            {{"dim", std::int64_t{0}}});
}

MethodBuilder::Slot tensor_for(Value owner, Dtype dtype, ir::Shape shape) {
  return {owner.origin().node, owner.origin(), dtype, Layout::contiguous(std::move(shape))};
}

// A copy that the planner does not leave out.
portable::KernelCall copying(const ir::Shape& shape) {
  return {"aten::view_copy", "out", {Operand{0}, shape}};
}

portable::KernelCall zeroing(const ir::Shape& shape) {
  return {"aten::full", "out", {shape, std::int64_t{0}}};
}

}  // namespace

ir::Graph with_items_fetched_outside(const ir::Graph& graph) {
  return ir::rebuild(graph, [](ir::Graph& target, Value node, ir::Values operands) {
    const bool takes_one = node.is(tosa::kGather) && node.dim(1) == 1;
    const Value index = takes_one ? counted_index(operands[1]) : Value{};
    if (!index) return target.add_like(node, std::move(operands));
    return portable::add_call(aten::kIndexSelect, {operands[0], index}, node.type(),
                              {{"dim", std::int64_t{1}}});
  });
}

void ControlFlow::add(const control::Statement& statement) {
  switch (statement.kind) {
    case StatementKind::If: return begin_branch(statement.node);
    case StatementKind::Else: return end_true_side(statement.node);
    case StatementKind::EndIf: return end_false_side(statement.node);
    case StatementKind::Loop: return begin_loop(statement.node);
    case StatementKind::Repeat: return end_loop(statement.node);
    case StatementKind::Compute: std::unreachable();
  }
}

TensorId ControlFlow::tensor_of(Value node) const {
  if (node.is(control::kLoop)) return constructs_.at(node.id()).counter;
  const Value owner = node.operand(0);
  const Value first = owner.is(control::kRepeat) ? owner.operand(0) : owner;
  return constructs_.at(first.id()).slots.at(control::slot_of(node));
}

void ControlFlow::begin_branch(Value node) {
  const TensorId condition = tensor_of_(control::Branch(node).condition);
  constructs_[node.id()].exits = {method_.jump(op_of(StatementKind::If), node.origin(), condition)};
}

void ControlFlow::end_true_side(Value node) {
  Construct& branch = constructs_.at(node.id());
  for (const Value value : control::Branch(node).if_true)
    branch.slots.push_back(new_slot(value, node));
  const CallId past_false_side = method_.jump(op_of(StatementKind::Else), node.origin());
  land_exits(branch);
  branch.exits = {past_false_side};
}

void ControlFlow::end_false_side(Value node) {
  Construct& branch = constructs_.at(node.id());
  for (std::size_t index = 0; const Value value : control::Branch(node).if_false) {
    const TensorId slot = branch.slots[index++];
    method_.overwrite(slot == branch.slots.back() ? op_of(StatementKind::EndIf) : "COPY",
                      copying(value.shape()), {contiguous(value)}, slot);
  }
  land_exits(branch);
}

void ControlFlow::begin_loop(Value node) {
  const control::Loop parts(node);
  Construct& loop = constructs_[parts.start.id()];
  for (const Value value : parts.initial) loop.slots.push_back(new_slot(value, node));
  for (const Value value : parts.collected) {
    ir::Shape shape = value.shape();
    shape.insert(shape.begin(), parts.iterations().value());
    loop.slots.push_back(method_.add(tensor_for(node, value.dtype(), shape)));
    method_.call_kernel("FILL", zeroing(shape), {}, loop.slots.back());
  }
  loop.counter = method_.add(tensor_for(node, Dtype::Int32, {1}));
  method_.call_kernel(op_of(StatementKind::Loop), zeroing({1}), {}, loop.counter);
  method_.make_fence();

  if (known_number(parts.limit).value_or(0) <= 0) {
    const TensorId enters = method_.add(tensor_for(node, Dtype::Bool, {1}));
    method_.call_kernel("GREATER", {"aten::gt", "Scalar_out", {Operand{0}, std::int64_t{0}}},
                        {tensor_of_(parts.limit)}, enters);
    loop.exits = {method_.jump("JUMP", node.origin(), enters)};
  }
  loop.body = method_.next_call();
}

void ControlFlow::end_loop(Value node) {
  const control::Loop parts(node);
  Construct& loop = constructs_.at(parts.start.id());
  for (std::size_t index = parts.next.size(); const Value value : parts.collected)
    method_.write_row(contiguous(value), loop.counter, loop.slots[index++]);
  std::optional<TensorId> again;
  if (known_number(parts.again).value_or(0) == 0) again = apart_from(loop, tensor_of_(parts.again));
  fill_slots(loop, parts.next);
  method_.overwrite(op_of(StatementKind::Repeat),
                    {"aten::add", "Scalar_out", {Operand{0}, std::int64_t{1}, std::int64_t{1}}},
                    {loop.counter}, loop.counter);

  if (again) {
    loop.exits.push_back(method_.jump("JUMP", node.origin(), again));
    method_.set_runs(std::nullopt);
  }
  std::optional<TensorId> is_done;
  if (known_number(parts.limit) != control::kNoLimit) {
    is_done = method_.add(tensor_for(node, Dtype::Bool, {1}));
    method_.call_kernel("GREATER_EQUAL", {"aten::ge", "Tensor_out", {Operand{0}, Operand{1}}},
                        {loop.counter, tensor_of_(parts.limit)}, *is_done);
  }
  method_.set_destination(method_.jump("JUMP", node.origin(), is_done), loop.body);
  land_exits(loop);
}

// The slots change one by one, so what may lie in one is saved first.
TensorId ControlFlow::apart_from(const Construct& loop, TensorId tensor) {
  if (std::ranges::count(loop.slots, method_.viewed_by(tensor)) == 0) return tensor;
  const MethodBuilder::Slot like = method_.slot(tensor);
  const TensorId copy = method_.add({like.name, like.origin, like.dtype, like.layout});
  method_.call_kernel("COPY", copying(like.layout.shape), {tensor}, copy);
  return copy;
}

void ControlFlow::fill_slots(const Construct& loop, ir::Operands next) {
  std::vector<std::pair<TensorId, TensorId>> updates;
  for (std::size_t index = 0; index < next.size(); ++index) {
    const TensorId source = contiguous(next[index]);
    if (method_.viewed_by(source) != loop.slots[index])
      updates.emplace_back(apart_from(loop, source), loop.slots[index]);
  }
  for (const auto& [source, slot] : updates)
    method_.overwrite("COPY", copying(method_.slot(slot).layout.shape), {source}, slot);
}

void ControlFlow::land_exits(Construct& construct) {
  for (const CallId jump : std::exchange(construct.exits, {}))
    method_.set_destination(jump, method_.next_call());
}

TensorId ControlFlow::contiguous(Value value) {
  return method_.relabel(tensor_of_(value), Layout::contiguous(value.shape()));
}

TensorId ControlFlow::new_slot(Value value, Value owner) {
  const TensorId source = contiguous(value);
  const TensorId slot = method_.add(tensor_for(owner, value.dtype(), value.shape()));
  method_.call_kernel("COPY", copying(value.shape()), {source}, slot);
  return slot;
}

}  // namespace paddock::delegates
