#include "core/frontends/pt2/memory.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::pt2 {
namespace {

using ir::Value;

// The operand of `step` as it must be for the step to give `result`.
Value undo(Value step, Value operand, Value result) {
  const ir::Attributes& at = step.attributes();
  if (step.is(aten::kView)) return aten::view(result, operand.shape());
  if (step.is(aten::kPermute))
    return aten::permute(result, ir::inverse_permutation(at.ints("dims")));
  if (step.is(aten::kSlice))
    return aten::slice_scatter(operand, result, at.integer("dim"), at.integer("start"),
                               at.integer("step"));
  if (step.is(aten::kIndexSelect)) {
    // Indices that depend on the data are those of a slice, and so all differ.
    const ir::Tensor* known = step.operand(1).constant();
    ir::Ints indices = known != nullptr ? known->ints() : ir::Ints{};
    std::ranges::sort(indices);
    if (std::ranges::adjacent_find(indices) == indices.end())
      return aten::index_put(operand, at.integer("dim"), step.operand(1), result);
  }
  throw unsupported("this writes through a view in which several elements share their memory")
      .remedy("Call .clone() on the expanded or unfolded tensor first.");
}

Value redo(Value step, Value operand) {
  ir::Values operands = step.copy_operands();
  operands[0] = operand;
  return operand.graph().add_like(step, operands);
}

// Sizes and strides, without axes of size 1 and with contiguous neighbours merged.
std::vector<std::pair<std::int64_t, std::int64_t>> runs_of_view(const aten::StorageView& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;
  for (std::size_t axis = 0; axis < view.sizes.size(); ++axis) {
    const std::int64_t size = view.sizes[axis];
    const std::int64_t stride = view.strides[axis];
    if (size == 1) continue;
    if (!runs.empty() && runs.back().second == size * stride) {
      runs.back() = {runs.back().first * size, stride};
    } else {
      runs.emplace_back(size, stride);
    }
  }
  return runs;
}

}  // namespace

TensorId Memory::add_storage(Value contents) {
  const TensorId id{tensors_.size()};
  tensors_.push_back({.storage = id, .contents = contents});
  return id;
}

TensorId Memory::add_view(TensorId parent, Value contents) {
  const Value start = aten::widen(contents_of(parent));
  ir::Values steps;
  for (Value step = contents; step != start; step = step.operand(0)) {
    ensure(!step.operands().empty(), "a view does not start at its argument");
    steps.push_back(step);
  }
  if (steps.empty()) return parent;
  std::ranges::reverse(steps);
  tensors_.push_back(
      {at(parent).storage, parent, std::move(steps), contents, storage_of(parent).version});
  return TensorId{tensors_.size() - 1};
}

bool Memory::only_moves(TensorId parent, Value contents) {
  const Value start = aten::widen(contents_of(parent));
  while (contents != start && aten::is_view_step(contents)) contents = contents.operand(0);
  return contents == start;
}

void Memory::forbid_writes(TensorId tensor) { at(at(tensor).storage).writable = false; }

const Memory::Tensor& Memory::storage_of(TensorId tensor) const {
  return tensors_[static_cast<std::size_t>(tensors_[static_cast<std::size_t>(tensor)].storage)];
}

TensorId Memory::with_length(TensorId parent, const aten::Length& length) {
  has_lengths_ = true;
  tensors_.push_back({.storage = at(parent).storage,
                      .parent = parent,
                      .contents = contents_of(parent),
                      .version = storage_of(parent).version,
                      .length = length});
  return TensorId{tensors_.size() - 1};
}

Value Memory::read(TensorId tensor) {
  if (at(tensor).length) throw aten::mixes_entries();
  return contents_of(tensor);
}

Value Memory::contents_of(TensorId tensor) {
  const std::int64_t version = storage_of(tensor).version;
  std::vector<Tensor*> stale;
  Tensor* fresh = &at(tensor);
  for (; fresh->parent && fresh->version != version; fresh = &at(*fresh->parent))
    stale.push_back(fresh);
  Value contents = fresh->contents;
  for (; !stale.empty(); stale.pop_back()) {
    contents = aten::widen(contents);
    for (const Value step : stale.back()->steps) contents = redo(step, contents);
    stale.back()->contents = contents;
    stale.back()->version = version;
  }
  return contents;
}

void Memory::write(TensorId tensor, Value contents) {
  if (!storage_of(tensor).writable) {
    throw unsupported("the export does not tell which other tensors this write changes")
        .remedy("Use the operator that is not in place.");
  }
  const std::int64_t version = storage_of(tensor).version + 1;
  for (Tensor* written = &at(tensor);; written = &at(*written->parent)) {
    ir::Values operands;
    if (written->parent) operands.push_back(aten::widen(contents_of(*written->parent)));
    for (const Value step : written->steps) operands.push_back(redo(step, operands.back()));
    written->contents = contents;
    written->version = version;
    if (!written->parent) return;
    for (std::size_t i = written->steps.size(); i-- > 0;)
      contents = undo(written->steps[i], operands[i], contents);
  }
}

bool laid_out_alike(const aten::StorageView& a, const aten::StorageView& b) {
  return a.offset == b.offset && runs_of_view(a) == runs_of_view(b);
}

}  // namespace paddock::pt2
