#include "core/frontends/onnx/lengths.h"

#include <algorithm>

namespace paddock::onnx {
namespace {

bool looks_up(const std::string& op) { return op.starts_with("Gather"); }

// Whether a Gather of any kind picks among the entries of its data.
bool picks_entries(Node& n, const Padded& data) {
  if (!data.length || !looks_up(n.op())) return false;
  if (n.op() != "GatherND") return data.length.axis == n.axis(0, data.value.rank());
  const std::int64_t first = n.integer("batch_dims", 0);
  return data.length.axis >= first && data.length.axis < first + n.input(1).dim(-1);
}

// `fixed` is what Shape or Size says of the room that there is.
Value with_count(Node& n, const Padded& x, Value fixed) {
  const auto room = static_cast<double>(x.value.dim(x.length.axis));
  if (n.op() == "Size") return fixed / room * x.length.count();
  const std::int64_t start = n.integer("start", 0);
  const std::int64_t first = start < 0 ? std::max(start + x.value.rank(), 0L) : start;
  return where(eq(arange(n.graph(), fixed.dim(0)), static_cast<double>(x.length.axis - first)),
               x.length.count(), fixed);
}

// Fixed unless the slice is along the padded axis.
Length length_of_slice(Node& n, const Padded& x, Value result) {
  const Ints starts = n.ints_or_input("starts", 1);
  Ints axes = n.ints_or_input("axes", 3);
  if (axes.empty()) axes = ir::identity_permutation(std::ssize(starts));
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (axis_of(axes[i], x.value.rank()) != x.length.axis) continue;
    const std::int64_t end = n.ints_or_input("ends", 2)[i];
    const std::int64_t step = n.has(4) ? n.known_ints(4)[i] : 1;
    const std::int64_t count = result.dim(x.length.axis);
    if (starts[i] < 0 || end < 0 || step < 0 || count == 0) throw mixes_entries();
    Length length = x.length.narrowed(starts[i], count, step);
    length.is_limited |= end < INT32_MAX;
    return length;
  }
  return {};
}

void follow(Node& n, std::vector<Padded> operands, Operand& result) {
  const Padded data = operands.at(0);
  if (n.op() == "Shape" || n.op() == "Size") {
    result.value = with_count(n, data, result.value);
    return;
  }
  if (n.op() == "Slice" && data.length) result.length = length_of_slice(n, data, result.value);
  const auto is_joined = [&](const Padded& part) {
    return n.op() == "Concat" && part.length.is_along(n.axis({}, result.value.rank()));
  };
  if (std::ranges::any_of(operands, is_joined) && !result.is_coded()) {
    const Padded joined = join(operands, n.axis({}, result.value.rank()));
    result = {joined.value, result.element, result.is_saturated, joined.length};
  }
  if (result.length) return;

  // Reducing an axis of size 1 leaves no node to tell by.
  const bool may_reduce = n.op().starts_with("Reduce") || n.op().starts_with("Arg");
  if (may_reduce && data.length && data.length.used.dim(0) == 1) throw mixes_entries();
  const bool picks = picks_entries(n, data);
  if (picks) {
    n.assume(ge(n.input(1), 0), "a negative index counts from an end that depends on the data");
    operands[0].length = {};
  }
  result.length = trace_length(result.value, operands);
  if (!result.length && !picks) throw mixes_entries();
}

}  // namespace

void make_indices_safe(const std::string& op, std::vector<Binding>& inputs) {
  auto* indices = inputs.size() > 1 && looks_up(op) ? std::get_if<Operand>(&inputs[1]) : nullptr;
  if (indices != nullptr && indices->length)
    indices->value = Padded{indices->value, indices->length}.filled(0);
}

void follow_lengths(Node& n, const std::vector<Binding>& inputs, std::vector<Binding>& results) {
  std::vector<Padded> operands;
  for (const Binding& input : inputs) {
    if (const auto* operand = std::get_if<Operand>(&input))
      operands.push_back({operand->value, operand->length});
  }
  if (std::ranges::none_of(operands, [](const Padded& x) { return bool{x.length}; })) return;
  for (Binding& result : results) {
    auto* operand = std::get_if<Operand>(&result);
    if (operand == nullptr) throw mixes_entries();
    follow(n, operands, *operand);
  }
}

std::optional<Operand> as_padded_output(const Operand& operand, const PortDef& port,
                                        std::vector<Assumption>& assumptions) {
  Padded x{operand.numbers(), operand.length};
  const ir::OriginScope origin(x.value.graph(), x.value);
  const std::int64_t axis = x.length.axis;
  const bool has_shape = port.shape && std::ssize(*port.shape) == x.value.rank();
  const std::int64_t declared = has_shape ? (*port.shape)[axis].size.value_or(0) : 0;
  if (declared < 1 && !x.length.is_limited) return std::nullopt;
  if (declared >= 1 && declared < x.value.dim(axis)) {
    assumptions.push_back({logical_not(narrow(x.length.used, 0, declared, 1)),
                           fmt::format("{} has more than its {} entries", port.name, declared)});
    x = {narrow(x.value, axis, 0, declared), x.length.narrowed(0, declared)};
  }
  return Operand{x.marked(), operand.element, operand.is_saturated};
}

}  // namespace paddock::onnx
