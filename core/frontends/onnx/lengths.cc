#include "core/frontends/onnx/lengths.h"

#include <algorithm>

#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"

namespace paddock::onnx {
namespace {

bool looks_up(const std::string& op) { return op.starts_with("Gather"); }
bool reduces(const std::string& op) { return op.starts_with("Reduce") || op.starts_with("Arg"); }

// Null unless the input is a tensor.
const Operand* tensor_at(const Node& n, std::size_t input) {
  return n.has(input) && !n.has_unusable(input) ? std::get_if<Operand>(&n.binding(input)) : nullptr;
}

bool is_padded(const Node& n, std::size_t input) {
  return tensor_at(n, input) != nullptr && n.operand(input).length;
}

Padded padded_at(const Node& n, std::size_t input) {
  return {n.operand(input).numbers(), n.operand(input).length};
}

void put_input(Node& n, std::size_t input, const Padded& x) {
  n.replace(input, {x.value, n.operand(input).element, n.operand(input).is_saturated, x.length});
}

void fill_unused(Node& n, std::size_t input, double fill) {
  if (!is_padded(n, input) || is_float(n.operand(input).value.dtype())) return;
  put_input(n, input, {padded_at(n, input).filled(fill), n.operand(input).length});
}

// Unused entries get a value that changes nothing. A reduction that has none is refused later.
void prepare_reduction(Node& n) {
  const std::string& op = n.op();
  const Padded x = padded_at(n, 0);
  const bool locates = op.starts_with("Arg");
  const Ints axes = locates ? Ints{n.integer("axis", 0)} : n.ints_or_input("axes", 1);
  const auto has_entries = [&](std::int64_t axis) {
    return axis_of(axis, x.value.rank()) == x.length.axis;
  };
  if (axes.empty() ? n.flag("noop_with_empty_axes") : std::ranges::none_of(axes, has_entries))
    return;
  if (op.ends_with("Max") || op.ends_with("Min")) {
    if (!n.flag("select_last_index")) put_input(n, 0, {x.filled_with_worst(op.ends_with("Max"))});
  } else if (op != "ReduceMean" && op != "ReduceLogSumExp") {
    put_input(n, 0, {x.filled(op == "ReduceProd" ? 1 : 0)});
  }
}

// A slice that ends at a count is a longer one of a tensor that ends there.
void prepare_slice(Node& n) {
  if (tensor_at(n, 1) == nullptr || !n.operand(1).value.is(ir::kConstant)) return;
  Length end = fix_sizes(n, 2);
  if (!end) return;
  const Padded x = padded_at(n, 0);
  end.axis = axis_of(n.has(3) ? n.known_ints(3).at(end.axis) : end.axis, x.value.rank());
  if (x.length && x.length.axis != end.axis) throw mixes_entries();
  Value used = pad(end.used, 0, 0, x.value.dim(end.axis) - end.used.dim(0));
  if (x.length) used = logical_and(used, x.length.used);
  put_input(n, 0, {x.value, {end.axis, used}});
}

// A constant after the last entry takes the place of the unused ones.
Length prepare_padding(Node& n) {
  const Padded x = padded_at(n, 0);
  const Ints pads = n.ints_or_input("pads", 1);
  if (n.has(3) || n.text("mode", "constant") != "constant" ||
      std::ssize(pads) != 2 * x.value.rank())
    return {};
  const std::int64_t after = pads[x.value.rank() + x.length.axis];
  if (pads[x.length.axis] != 0 || after <= 0) return {};
  const Value fill =
      n.has(2) ? view(n.input(2), {}) : scalar(n.graph(), x.value.dtype(), n.real("value", 0));
  put_input(n, 0, {x.filled(fill)});
  const Value amount = scalar(n.graph(), Dtype::Int32, static_cast<double>(after));
  return extend(x, x.length.axis, amount, after, fill).length;
}

Length prepare_expansion(Node& n) {
  Length length = fix_sizes(n, 1);
  if (length) length.axis += std::max(n.input(0).rank() - n.input(1).dim(0), 0L);
  return length;
}

bool counts_from_zero(const Node& n) {
  const auto holds = [&](std::size_t input, std::int64_t number) {
    const Operand* x = tensor_at(n, input);
    return x != nullptr && x->value.dtype() == Dtype::Int32 && known_ints(x->value) == Ints{number};
  };
  return holds(0, 0) && holds(2, 1);
}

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
  Values sizes;
  for (std::int64_t i = 0; i < fixed.dim(0); ++i)
    sizes.push_back(first + i == x.length.axis ? view(x.length.count(), {1})
                                               : element_of(fixed, i));
  return sizes.empty() ? fixed : cat(sizes, 0);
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

void follow(Node& n, std::vector<Padded> operands, const Length& asked, Operand& result) {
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
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = padded_at(n, i);
    const Padded joined = join(operands, n.axis({}, result.value.rank()));
    result = {joined.value, result.element, result.is_saturated, joined.length};
  }
  if (result.length) return;

  // Reducing an axis of size 1 leaves no node to tell by.
  if (reduces(n.op()) && data.length && data.length.used.dim(0) == 1) throw mixes_entries();
  const bool picks = picks_entries(n, data);
  if (picks) {
    n.assume(ge(n.input(1), 0), "a negative index counts from an end that depends on the data");
    if (n.op() != "GatherND" && !is_padded(n, 1))
      n.assume(lt(n.input(1), data.length.count()), "an index is beyond the entries that are used");
    operands[0].length = {};
  }
  result.length = trace_length(result.value, operands);
  if (asked && result.length && asked.axis != result.length.axis) throw mixes_entries();
  if (!result.length) result.length = asked;
  if (!result.length && !picks) throw mixes_entries();
}

}  // namespace

Length fix_sizes(Node& n, std::size_t input, double room) {
  const Operand* given = tensor_at(n, input);
  if (given == nullptr || given->length || given->value.dtype() != Dtype::Int32 ||
      n.settings().can_fix(given->value, false))
    return {};
  Ints sizes;
  Length length;
  for (std::int64_t i = 0; i < given->value.type().elements(); ++i) {
    const Value size = element_of(given->value, i);
    if (const std::optional<Ints> known = known_ints(size)) {
      sizes.push_back(known->front());
      continue;
    }
    if (length || bounds_of(size).least < 0) return {};
    length = length_of_size(size, i, room);
    if (!length) return {};
    sizes.push_back(length.used.dim(0));
  }
  put_input(n, input, {view(index_vector(n.graph(), sizes), given->value.shape())});
  return length;
}

Length prepare_lengths(Node& n) {
  const std::string& op = n.op();
  if (op == "Reshape") return fix_sizes(n, 1);
  if (op == "Expand") return prepare_expansion(n);
  if (op == "ConstantOfShape") return fix_sizes(n, 0);
  if (op == "Range" && counts_from_zero(n)) return fix_sizes(n, 1);
  if (op == "Pad" && is_padded(n, 0)) return prepare_padding(n);
  if (op == "Slice") prepare_slice(n);
  if (looks_up(op)) fill_unused(n, 1, 0);
  if (op == "Div" || op == "Mod") fill_unused(n, 1, 1);
  if (reduces(op) && is_padded(n, 0)) prepare_reduction(n);
  return {};
}

void follow_lengths(Node& n, const Length& asked, std::vector<Binding>& results) {
  std::vector<Padded> operands;
  for (std::size_t i = 0; i < n.input_count(); ++i) {
    if (const Operand* operand = tensor_at(n, i))
      operands.push_back({operand->value, operand->length});
  }
  if (!asked && std::ranges::none_of(operands, [](const Padded& x) { return bool{x.length}; }))
    return;
  for (Binding& result : results) {
    auto* operand = std::get_if<Operand>(&result);
    if (operand == nullptr) throw mixes_entries();
    follow(n, operands, asked, *operand);
    Length& length = operand->length;
    if (length && length.least >= length.used.dim(0)) length = {};
  }
}

std::optional<Operand> padded_or_empty(Value condition, const Binding& if_true,
                                       const Binding& if_false) {
  for (const bool side : {true, false}) {
    const auto* padded = std::get_if<Operand>(side ? &if_true : &if_false);
    const auto* empty = std::get_if<Operand>(side ? &if_false : &if_true);
    if (padded == nullptr || empty == nullptr || !padded->length) continue;
    Shape shape = padded->value.shape();
    shape[padded->length.axis] = 0;
    if (empty->value.shape() != shape) continue;
    Operand result = *padded;
    const Value holds = view(condition, {});
    result.length.used = logical_and(result.length.used, side ? holds : logical_not(holds));
    result.length.least = 0;
    return result;
  }
  return std::nullopt;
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
