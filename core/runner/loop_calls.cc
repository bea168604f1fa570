#include "core/runner/loop_calls.h"

#include <algorithm>
#include <utility>

#include "core/support/error.h"

namespace paddock::runner {
namespace {

template <typename T>
const T* value_as(const pte::Method& method, pte::ValueId id) {
  return id < 0 ? nullptr : std::get_if<T>(&method.values.at(id));
}

std::optional<RowWrite> operands_of_row_write(const pte::Method& method,
                                              const pte::KernelCall& call) {
  const std::vector<pte::ValueId>& arguments = call.arguments;
  if (call.name == "executorch_prim::et_copy_index" && arguments.size() == 3 &&
      value_as<std::int64_t>(method, arguments[2]) != nullptr)
    return RowWrite{arguments[0], arguments[1], arguments[2]};
  if (call.name != "aten::index_put_" || arguments.size() != 5) return std::nullopt;
  const auto* indices = value_as<pte::TensorList>(method, arguments[1]);
  const auto* accumulates = value_as<bool>(method, arguments[3]);
  if (indices == nullptr || indices->items.size() != 1 || accumulates == nullptr || *accumulates)
    return std::nullopt;
  const auto* index = value_as<pte::Tensor>(method, indices->items[0]);
  if (index == nullptr || index->dtype != ir::Dtype::Int32 || index->shape != ir::Shape{1})
    return std::nullopt;
  return RowWrite{arguments[0], arguments[2], indices->items[0]};
}

}  // namespace

// Scalars that a model computes are left alone: the reader has copied them into lists of integers.
std::set<pte::ValueId> loop_scalars_in(const pte::Method& method) {
  std::set<pte::ValueId> scalars;
  for (std::size_t at = 1; at < method.instructions.size(); ++at) {
    const auto* test = std::get_if<pte::KernelCall>(&method.instructions[at - 1]);
    const auto* jump = std::get_if<pte::JumpUnless>(&method.instructions[at]);
    if (test != nullptr && test->name == "executorch_prim::eq" && jump != nullptr &&
        std::cmp_less(jump->destination, at))
      scalars.insert(test->arguments.begin(), test->arguments.end());
  }
  return scalars;
}

pte::Value compute_scalar(const pte::Method& method, const pte::KernelCall& call) {
  if (call.arguments.size() == 3) {
    const auto* tensor = value_as<pte::Tensor>(method, call.arguments[0]);
    const auto* a = value_as<std::int64_t>(method, call.arguments[0]);
    const auto* b = value_as<std::int64_t>(method, call.arguments[1]);
    if (call.name == "aten::sym_size" && tensor != nullptr && b != nullptr && *b >= 0 &&
        *b < std::ssize(tensor->shape))
      return tensor->shape[*b];
    if (std::int64_t result = 0; a != nullptr && b != nullptr) {
      if (call.name == "executorch_prim::eq") return *a == *b;
      if (call.name == "executorch_prim::add" && !__builtin_add_overflow(*a, *b, &result))
        return result;
      if (call.name == "executorch_prim::sub" && !__builtin_sub_overflow(*a, *b, &result))
        return result;
    }
  }
  throw unsupported("the emulator cannot count a loop in this way")
      .remedy("Run the program on an FVP or a board.");
}

std::optional<RowWrite> as_row_write(const pte::Method& method, const pte::KernelCall& call) {
  const std::optional<RowWrite> write = operands_of_row_write(method, call);
  if (!write) return std::nullopt;
  const auto* rows = value_as<pte::Tensor>(method, write->rows);
  const auto* row = value_as<pte::Tensor>(method, write->row);
  const bool suits =
      rows != nullptr && row != nullptr && !rows->shape.empty() && rows->dtype == row->dtype &&
      std::ranges::is_sorted(rows->dim_order) && std::ranges::is_sorted(row->dim_order) &&
      ir::element_count(row->shape) * rows->shape[0] == ir::element_count(rows->shape);
  return suits ? write : std::nullopt;
}

}  // namespace paddock::runner
