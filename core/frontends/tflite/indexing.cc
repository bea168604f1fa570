// Slices, and operators whose indices may depend on the data.
#include <algorithm>
#include <array>
#include <bit>

#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"

namespace paddock::tflite {
namespace {

// As a Python slice. An end that is left out is the furthest that there is.
Value sliced(Value x, std::int64_t axis, std::optional<std::int64_t> begin,
             std::optional<std::int64_t> end, std::int64_t step) {
  if (step == 0) throw bad_input("its stride is zero");
  const std::int64_t size = x.dim(axis);
  const std::int64_t low = step > 0 ? 0 : -1;
  const auto within = [&](std::int64_t at) {
    return std::clamp(at < 0 ? at + size : at, low, low + size);
  };
  const std::int64_t first = begin ? within(*begin) : step > 0 ? 0 : size - 1;
  const std::int64_t stop = end ? within(*end) : step > 0 ? size : -1;
  const std::int64_t length = std::max((stop - first + step + (step > 0 ? -1 : 1)) / step, 0L);
  if (step > 0 || length == 0) return narrow(x, axis, std::max(first, 0L), length, step);
  return flip(narrow(x, axis, first + (length - 1) * step, length, -step), axis);
}

Error length_depends_on_data() {
  return unsupported("the slice has a length that depends on the data")
      .remedy("Convert the model with a slice of a fixed size there.");
}

// The begin or the end of a slice along one axis.
struct Bound {
  std::optional<std::int64_t> known;
  Value computed;
};

Bound bound_of(const Node& n, std::size_t input, std::int64_t index) {
  if (n.knows(input)) return {n.ints(input).at(index)};
  const Value computed = element_of(cast(n.value(input), kInt32), index);
  const std::optional<Ints> known = known_ints(computed);
  return known ? Bound{known->front()} : Bound{.computed = computed};
}

Value slice_between(Value x, std::int64_t axis, Bound begin, Bound end, std::int64_t step,
                    bool end_is_length) {
  if (!begin.computed && !end.computed) return sliced(x, axis, begin.known, end.known, step);
  std::optional<std::int64_t> length = end_is_length ? end.known : std::nullopt;
  if (!end_is_length && begin.computed && end.computed)
    length = distance(begin.computed, end.computed);
  if (!length || step != 1) throw length_depends_on_data();
  return MovingSlice(x, axis, begin.computed, *length).read();
}

Value strided_slice(const Node& n) {
  const auto& options = n.options<fb::StridedSliceOptions>();
  const Ints steps = n.ints(3);
  const std::int64_t count = std::ssize(steps);
  if (count > ir::kMaxRank) throw bad_input("it slices {} axes", count);
  Value x = n.value();
  std::int64_t axis = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto has = [&](std::int32_t mask) { return (mask >> i & 1) != 0; };
    if (has(options.ellipsis_mask())) {
      const auto new_axes =
          static_cast<std::uint32_t>(options.new_axis_mask() & ((1 << count) - 1));
      axis = std::max(axis, x.rank() - (count - 1 - i - std::popcount(new_axes >> (i + 1))));
    } else if (has(options.new_axis_mask())) {
      x = unsqueeze(x, axis++);
    } else if (const Bound begin = bound_of(n, 1, i); has(options.shrink_mask())) {
      x = has(options.begin_mask()) || begin.known
              ? select(x, axis, has(options.begin_mask()) ? 0 : *begin.known)
              : squeeze(MovingSlice(x, axis, begin.computed, 1).read(), {axis});
    } else {
      Bound end = has(options.end_mask()) ? Bound{} : bound_of(n, 2, i);
      if (options.end_is_length() && end.known) *end.known += begin.known.value_or(0);
      x = slice_between(x, axis++, has(options.begin_mask()) ? Bound{} : begin, end, steps[i],
                        options.end_is_length());
    }
  }
  return x;
}

// `length` positions along an axis, from that axis's entry in `starts`. They are kept inside it.
Value positions_from(Value starts, std::int64_t axis, std::int64_t length, std::int64_t size) {
  const Value start = narrow(cast(starts, kInt32), 0, axis, 1);
  return clamp(start, 0, static_cast<double>(size - length)) + arange(starts.graph(), length);
}

Value block_slice(const Node& n) {
  Value x = n.value();
  const Ints lengths = n.ints(2);
  const Ints begins = n.knows(1) ? n.ints(1) : Ints{};
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t length = lengths.at(axis);
    if (!begins.empty()) {
      x = narrow(x, axis, begins.at(axis), length == -1 ? x.dim(axis) - begins[axis] : length);
      continue;
    }
    if (length == -1 && n.output().is_resizable.at(axis)) {
      const std::optional<std::int64_t> begin = bound_of(n, 1, axis).known;
      if (!begin) throw length_depends_on_data();
      x = narrow(x, axis, *begin, x.dim(axis) - *begin);
      continue;
    }
    const std::int64_t taken = length == -1 ? n.output().shape.at(axis) : length;
    if (taken != x.dim(axis))
      x = index_select(x, axis, positions_from(n.value(1), axis, taken, x.dim(axis)));
  }
  return x;
}

// Along each axis in turn, the affected slab is taken out, updated and put back.
Value with_block(Value x, Value update, Value starts, std::int64_t axis) {
  if (axis == x.rank()) return update;
  if (update.dim(axis) == x.dim(axis)) return with_block(x, update, starts, axis + 1);
  const Value positions = positions_from(starts, axis, update.dim(axis), x.dim(axis));
  return index_put(x, axis, positions,
                   with_block(index_select(x, axis, positions), update, starts, axis + 1));
}

Value updated_slice(const Node& n) { return with_block(n.value(0), n.value(1), n.value(2), 0); }

// The indices' axes, from `first` on, take the place of `axis`.
Shape gathered_shape(Value x, std::int64_t axis, Value indices, std::int64_t first = 0) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin() + first,
               indices.shape().end());
  return shape;
}

Value gathered(const Node& n) {
  const auto& options = n.options<fb::GatherOptions>();
  const Value x = n.value();
  const std::int64_t axis = axis_of(options.axis(), x.rank());
  const Value indices = n.indices(1, x.dim(axis));
  const std::int64_t batch_axes =
      options.batch_axes() + (options.batch_axes() < 0 ? indices.rank() : 0);
  if (batch_axes < 0 || batch_axes > std::min(axis, indices.rank()))
    throw bad_input("its batch axes do not suit its operands");
  const Shape shape = gathered_shape(x, axis, indices, batch_axes);
  if (batch_axes == 0)
    return view(n.knows(1) ? take(x, axis, n.ints(1)) : index_select(x, axis, view(indices, {-1})),
                shape);

  const std::int64_t batches = span_of(x.shape(), 0, batch_axes);
  const Value rows = view(x, {batches, span_of(x.shape(), batch_axes, axis), x.dim(axis), -1});
  const Value picks =
      expand(view(indices, {batches, 1, -1, 1}), {batches, rows.dim(1), -1, rows.dim(3)});
  return view(gather(rows, 2, picks), shape);
}

// The last axis of the indices holds a position in the first axes.
Value gathered_by_position(const Node& n) {
  const Value x = n.value();
  const std::int64_t axes = n.value(1).dim(-1);
  const std::int64_t rows = span_of(x.shape(), 0, axes);
  if (axes == 0) throw bad_input("its indices are empty");
  const Shape indexed(x.shape().begin(), x.shape().begin() + axes);
  const Value indices = n.indices(1, std::ranges::min(indexed));
  const Value strides = index_vector(n.graph(), ir::contiguous_strides(indexed));
  const Value flat = reduce(kSum, indices * strides, {-1});
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  shape.insert(shape.end(), x.shape().begin() + axes, x.shape().end());
  return view(index_select(view(x, {rows, -1}), 0, view(flat, {-1})), shape);
}

// A table of int8 stays so, and only the rows that are looked up become floats.
Value embedding(const Node& n) {
  const Tensor& table = n.input(1);
  const Value indices = n.indices(0, table.value.dim(0));
  const bool converts_rows =
      n.output().is_float() && table.declared == kInt8 && table.scales.size() == 1;
  const Value source = n.output().is_float() && !converts_rows ? n.weights(1) : table.value;
  const Value rows =
      view(index_select(source, 0, view(indices, {-1})), gathered_shape(source, 0, indices));
  if (!converts_rows) return rows;
  return (cast(rows, kFloat) - static_cast<double>(table.zero_point())) * table.scale();
}

constexpr std::array kIndexingOperators{
    Operator::of<strided_slice>("STRIDED_SLICE"),
    Operator::of<block_slice>("SLICE"),
    Operator::of<updated_slice>("DYNAMIC_UPDATE_SLICE"),
    Operator::of<gathered>("GATHER"),
    Operator::of<gathered_by_position>("GATHER_ND"),
    Operator::of<embedding>("EMBEDDING_LOOKUP"),
};

}  // namespace

std::span<const Operator> indexing_operators() { return kIndexingOperators; }

}  // namespace paddock::tflite
