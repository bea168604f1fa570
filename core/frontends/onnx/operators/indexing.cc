#include <array>

#include "core/frontends/onnx/operators/operators.h"
#include "core/frontends/onnx/operators/shared.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::onnx {
namespace {

Value indices_at(Node& n, std::size_t input) {
  const Value indices = n.input(input);
  ensure(indices.dtype() == Dtype::Int32, "the indices are not integers");
  return indices;
}

Results gather_rows(Node& n) {
  const Value x = n.input(0);
  return gather_along(n, x, n.axis(0, x.rank()), indices_at(n, 1));
}

Results gather_elements(Node& n) {
  const Value x = n.input(0);
  const std::int64_t axis = n.axis(0, x.rank());
  return n.call(
      "gather",
      {{"self", x}, {"dim", axis}, {"index", from_front(n, indices_at(n, 1), x.dim(axis))}});
}

// One index tensor for each axis that the tuples along the last axis address.
Values coordinates(Node& n, std::int64_t batch_axes) {
  const Value tuples = indices_at(n, 1);
  ensure(batch_axes >= 0 && batch_axes < tuples.rank() && tuples.dim(-1) <= n.input(0).rank(),
         "the indices do not suit the tensor");
  Values result;
  for (std::int64_t axis = 0; axis < batch_axes; ++axis)
    result.push_back(along(arange(n.graph(), tuples.dim(axis)), axis, tuples.rank() - 1));
  for (std::int64_t i = 0; i < tuples.dim(-1); ++i) result.push_back(select(tuples, -1, i));
  return result;
}

Results gather_nd(Node& n) {
  return n.call("index",
                {{"self", n.input(0)}, {"indices", coordinates(n, n.integer("batch_dims", 0))}});
}

// In PyTorch's words. Empty if the last value replaces the element.
std::string reduction_of(Node& n) {
  const std::string name = n.text("reduction", "none");
  if (name == "none") return "";
  if (name == "max" || name == "min") return "a" + name;
  if (name != "add" && name != "mul") throw bad_input("there is no reduction {}", name);
  return name == "add" ? "sum" : "prod";
}

Results scatter_nd(Node& n) {
  const Value x = n.input(0);
  const Values tuples = coordinates(n, 0);
  const std::string reduction = reduction_of(n);
  if (reduction.empty())
    return n.call("index_put", {{"self", x}, {"indices", tuples}, {"values", n.input(2)}});
  Value rows;
  for (std::int64_t axis = 0; axis < std::ssize(tuples); ++axis) {
    const Value index = view(from_front(n, tuples[axis], x.dim(axis)), {-1});
    rows = rows ? rows * static_cast<double>(x.dim(axis)) + index : index;
  }
  ensure(!tuples.empty(), "there is no index");
  return view(
      n.call("index_reduce", {{"self", view(x, {span_of(x.shape(), 0, std::ssize(tuples)), -1})},
                              {"dim", std::int64_t{0}},
                              {"index", rows},
                              {"source", view(n.input(2), {rows.dim(0), -1})},
                              {"reduce", reduction}}),
      x.shape());
}

Results scatter_elements(Node& n) {
  const Value x = n.input(0);
  const std::int64_t axis = n.axis(0, x.rank());
  return n.call("scatter", {{"self", x},
                            {"dim", axis},
                            {"index", from_front(n, indices_at(n, 1), x.dim(axis))},
                            {"src", n.input(2)},
                            {"reduce", reduction_of(n)}});
}

Results one_hot(Node& n) {
  const Value given = cast(n.number(0), Dtype::Int32);
  const std::int64_t depth = n.known_integer(1);
  const std::int64_t axis = n.axis(-1, given.rank() + 1);
  const Value indices = where(lt(given, 0), given + static_cast<double>(depth), given);
  const Value is_hot =
      eq(unsqueeze(indices, axis), along(arange(n.graph(), depth), axis, given.rank() + 1));
  const Value values = n.input(2);
  return Operand{where(is_hot, select(values, 0, 1), select(values, 0, 0)), n.operand(2).element};
}

Results reverse_sequence(Node& n) {
  const Value x = n.input(0);
  const std::int64_t time_axis = axis_of(n.integer("time_axis", 0), x.rank());
  const Value lengths = along(indices_at(n, 1), n.integer("batch_axis", 1), x.rank());
  const auto steps = static_cast<double>(x.dim(time_axis));
  n.assume(logical_and(ge(lengths, 0), le(lengths, steps)), "a length is beyond the sequence");
  const Value time = along(arange(n.graph(), x.dim(time_axis)), time_axis, x.rank());
  return gather(x, time_axis,
                expand(where(lt(time, lengths), lengths - 1 - time, time), x.shape()));
}

// The flat positions of the elements that are not zero, if they are known when compiling.
std::optional<Ints> true_positions(const Operand& mask) {
  const std::optional<Ints> truths = known_ints(cast(mask.numbers(), Dtype::Bool));
  if (!truths || mask.length) return std::nullopt;
  Ints positions;
  for (std::int64_t i = 0; i < std::ssize(*truths); ++i) {
    if ((*truths)[i] != 0) positions.push_back(i);
  }
  return positions;
}

Results non_zero(Node& n) {
  const Value x = with_rank(n.input(0), 1);
  const std::optional<Ints> known = true_positions(n.operand(0));
  if (!known) {
    auto [found, length] = coordinates_of({x, n.operand(0).length});
    length.axis = 1;
    return Operand{.value = transpose(found, 0, 1), .element = Element::Int64, .length = length};
  }
  const Ints& positions = *known;
  const Ints strides = ir::contiguous_strides(x.shape());
  Ints rows;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    for (const std::int64_t flat : positions) rows.push_back(flat / strides[axis] % x.dim(axis));
  }
  return Operand{view(index_vector(n.graph(), rows), {x.rank(), std::ssize(positions)}),
                 Element::Int64};
}

Results compress(Node& n) {
  const Value x = n.has_attribute("axis") ? n.input(0) : view(n.input(0), {-1});
  const std::int64_t axis = n.axis(0, x.rank());
  if (const std::optional<Ints> known = true_positions(n.operand(1))) return take(x, axis, *known);
  const Length& rows = n.operand(0).length;
  if (rows && (!n.has_attribute("axis") || rows.axis != axis)) throw mixes_entries();
  const Value mask = Padded{cast(n.input(1), Dtype::Bool), n.operand(1).length}.filled(0);
  const auto [kept, length] = select_where(x, axis, mask);
  return Operand{.value = kept, .length = length};
}

constexpr std::array kIndexingTable{
    Import{"Gather", gather_rows, Role::Moves},
    Import{"GatherElements", gather_elements, Role::Moves},
    Import{"GatherND", gather_nd, Role::Moves},
    Import{"ScatterND", scatter_nd},
    Import{"Scatter ScatterElements", scatter_elements},
    Import{"OneHot", one_hot},
    Import{"ReverseSequence", reverse_sequence, Role::Moves},
    Import{"NonZero", non_zero},
    Import{"Compress", compress, Role::Moves},
};

}  // namespace

Value from_front(Node& n, Value indices, std::int64_t size) {
  const auto count = static_cast<double>(size);
  n.assume(logical_and(ge(indices, -count), lt(indices, count)),
           fmt::format("an index is outside {}..{}", -size, size - 1));
  return where(lt(indices, 0), indices + count, indices);
}

Value gather_along(Node& n, Value x, std::int64_t axis, Value indices) {
  Values per_axis(axis + 1);
  per_axis.back() = indices;
  return n.call("index", {{"self", x}, {"indices", per_axis}});
}

const Imports kIndexingImports = kIndexingTable;

}  // namespace paddock::onnx
