// Writes at computed indices, several of which may name one element.
#include <algorithm>
#include <array>
#include <optional>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/selection.h"

namespace paddock::aten {
namespace {

using custom::Reduction;

Value as_blocks(Value x, std::int64_t dim) {
  return view(x, {span_of(x.shape(), 0, dim), x.dim(dim), span_of(x.shape(), dim + 1, x.rank())});
}

// The shape in which `indices` tell the elements of `x` apart.
Shape shape_of_targets(Value x, std::int64_t dim, Value indices) {
  return indices.rank() == 1 ? Shape{x.dim(dim)} : x.shape();
}

// Reduces a number for each index. The result broadcasts to `x`.
Value tally(Value x, std::int64_t dim, Value indices, Value numbers, Reduction reduction,
            double initial) {
  const Value start = full(x.graph(), Dtype::Int32, shape_of_targets(x, dim, indices), initial);
  const Value result = scatter_reduce(start, indices.rank() == 1 ? 0 : dim, indices,
                                      expand(numbers, indices.shape()), reduction);
  return indices.rank() == 1 ? along(result, dim, x.rank()) : result;
}

Value writer_counts(Value x, std::int64_t dim, Value indices) {
  return tally(x, dim, indices, scalar(x.graph(), Dtype::Int32, 1), Reduction::Sum, 0);
}

// Whether comparing the indices with each other costs less than a tally for each element.
bool writes_few(Value x, std::int64_t dim, Value indices) {
  constexpr std::int64_t kSmallTally = 4096;
  const std::int64_t count = indices.dim(indices.rank() == 1 ? 0 : dim);
  return count * count <= x.dim(dim) &&
         ir::element_count(shape_of_targets(x, dim, indices)) > kSmallTally;
}

// A value that a later one overwrites goes to a spare place, so that no index occurs twice.
Value replace_few(Value x, std::int64_t dim, Value indices, Value values) {
  const Value rows = as_blocks(indices, indices.rank() == 1 ? 0 : dim);
  const Value order = along(arange(x.graph(), rows.dim(1)), 1, 3);
  const Value rivals = where(eq(unsqueeze(rows, 2), unsqueeze(rows, 1)), unsqueeze(order, 0), 0);
  const Value is_overwritten = gt(view(reduce(kAmax, rivals, {2}), rows.shape()), order);
  Value targets = where(is_overwritten, order + static_cast<double>(x.dim(dim)), rows);
  const Value longer = pad(x, dim, 0, rows.dim(1));
  if (indices.rank() == 1)
    return narrow(index_put(longer, dim, view(targets, {-1}), values), dim, 0, x.dim(dim));
  const auto positions = [&](std::int64_t axis) {
    return along(arange(x.graph(), rows.dim(axis)), axis, 3);
  };
  targets = positions(0) * static_cast<double>(longer.dim(dim)) + targets;
  targets = targets * static_cast<double>(rows.dim(2)) + positions(2);
  const Value written = index_put(view(longer, {-1}), 0, view(targets, {-1}), view(values, {-1}));
  return narrow(view(written, longer.shape()), dim, 0, x.dim(dim));
}

// An element that is written to starts afresh.
Value reduce_without_self(Value x, std::int64_t dim, Value indices, Value values,
                          Reduction reduction) {
  // Starting from one of the values needs no infinity, which integers could not hold.
  const Value start =
      reduction == Reduction::Max || reduction == Reduction::Min
          ? scatter_replace(x, dim, indices, values)
          : where(gt(writer_counts(x, dim, indices), 0), reduction == Reduction::Sum ? 0 : 1, x);
  return scatter_reduce(start, dim, indices, values, reduction);
}

Value mean_of_totals(Value totals, Value counts) {
  if (is_float(totals.dtype())) return totals / cast(counts, totals.dtype());
  return where(lt(totals, 0), totals - counts + 1, totals) / counts;  // Rounds down.
}

Reduction reduction_named(const std::string& name) {
  if (name == "sum" || name == "add" || name == "mean") return Reduction::Sum;
  if (name == "prod" || name == "multiply") return Reduction::Product;
  if (name == "amax") return Reduction::Max;
  if (name == "amin") return Reduction::Min;
  throw bad_input("there is no reduction {}", name);
}

// By the arguments reduce and include_self.
Value reduce_as_asked(Call& c, Value x, std::int64_t dim, Value indices, Value values,
                      std::string_view usual) {
  const std::string name = c.text("reduce", usual);
  const bool includes_self = c.flag("include_self", true);
  if (name.empty()) return scatter_replace(x, dim, indices, values);
  const Value result = (includes_self ? scatter_reduce : reduce_without_self)(
      x, dim, indices, values, reduction_named(name));
  if (name != "mean") return result;
  const Value counts = writer_counts(x, dim, indices);
  return mean_of_totals(result, includes_self ? counts + 1 : maximum(counts, 1));
}

// `x` with `part` in its leading corner.
Value with_corner(Value x, Value part, std::int64_t axis = 0) {
  if (axis == x.rank()) return part;
  const Value slab = with_corner(narrow(x, axis, 0, part.dim(axis)), part, axis + 1);
  return slice_scatter(x, slab, axis, 0, 1);
}

Value scatter_elements(Call& c, std::string_view usual_reduction) {
  const Value x = with_rank(c.self(), 1);
  const std::int64_t dim = axis_of(c.integer("dim"), x.rank());
  const Value indices = with_rank(in_range(c, c.tensor("index"), 0, x.dim(dim)), 1);
  const Value source = c.promoted(c.name_at(3));
  const Value part = corner(x, indices.shape(), dim);
  const Value values =
      source.rank() == 0 ? expand(source, indices.shape()) : corner(source, indices.shape());
  const bool fills = source.rank() == 0 && usual_reduction.empty() && !c.has("reduce");
  const Value written = fills && !writes_few(part, dim, indices)
                            ? where(gt(writer_counts(part, dim, indices), 0), source, part)
                            : reduce_as_asked(c, part, dim, indices, values, usual_reduction);
  return view(with_corner(x, written), c.self().shape());
}

Object reduce_rows(Call& c) {
  const Value x = with_rank(c.self(), 1);
  const std::int64_t dim = axis_of(c.integer("dim"), x.rank());
  const Value indices = view(in_range(c, c.tensor("index"), 0, x.dim(dim)), {-1});
  return view(reduce_as_asked(c, x, dim, indices, with_rank(c.promoted("source"), 1), ""),
              c.self().shape());
}

Object masked_scatter(Call& c) {
  const Shape shape = broadcast_shape(c.self().shape(), c.tensor("mask").shape());
  const Value mask = expand(c.tensor("mask"), shape);
  const Value spread = spread_over_mask(c, view(c.promoted("source"), {-1}), 0, mask);
  return where(mask, view(spread, shape), c.self());
}

enum class BagMode : std::uint8_t { Sum, Mean, Max };

// The size of the bags, if they are known to be all alike, as for a matrix of indices.
std::optional<std::int64_t> even_bag_size(Value offsets, std::int64_t bags, std::int64_t count) {
  const std::optional<Ints> starts = known_ints(offsets);
  if (!starts || count % bags != 0) return std::nullopt;
  for (std::int64_t i = 0; i < std::ssize(*starts); ++i) {
    if ((*starts)[i] != i * (count / bags)) return std::nullopt;
  }
  return count / bags;
}

// For each of `count` indices, the last offset that is not after it.
Value bag_numbers(Call& c, Value offsets, std::int64_t count) {
  in_range(c, offsets, 0, count + 1);
  c.assume(eq(narrow(offsets, 0, 0, 1), 0), "the first offset is not 0");
  if (offsets.dim(0) > 1)
    c.assume(ge(pad(offsets, 0, -1, 0), pad(offsets, 0, 0, -1)), "the offsets are not in order");
  const Value starts = writer_counts(arange(c.graph(), count + 1), 0, offsets);
  return scan(kAdd, 0, narrow(starts, 0, 0, count), 0) - 1;
}

Object embedding_bag(Call& c) {
  c.ignore({"scale_grad_by_freq", "sparse"});
  const Value table = c.self();
  const auto mode = static_cast<BagMode>(std::clamp<std::int64_t>(c.integer("mode", 0), 0, 2));
  const Value indices = view(in_range(c, c.tensor("indices"), 0, table.dim(0)), {-1});
  const Value offsets = c.tensor("offsets");
  const std::int64_t bags = offsets.dim(0) - (c.flag("include_last_offset") ? 1 : 0);
  ensure(bags > 0, "there are no bags");
  const auto padding = static_cast<double>(c.integer("padding_idx", -1));
  Value rows = index_select(table, 0, indices);
  if (c.has("per_sample_weights")) rows = rows * view(c.promoted("per_sample_weights"), {-1, 1});

  if (const auto size = even_bag_size(offsets, bags, indices.dim(0)); size && padding < 0) {
    rows = view(rows, {bags, *size, -1});
    const Value reduced = mode == BagMode::Max ? reduce(kAmax, rows, {1})
                                               : (mode == BagMode::Sum ? sum : mean)(rows, {1});
    return squeeze(reduced, {1});
  }

  // One more bag takes what is left out. Indices after a last offset break PyTorch's rules: its
  // plain sums leave them out, while its counts and its other loops give them to the last bag.
  const auto spare = static_cast<double>(bags);
  const Value numbers = bag_numbers(c, offsets, indices.dim(0));
  Value owners = minimum(numbers, spare - 1);
  if (padding >= 0) owners = where(eq(indices, padding), spare, owners);
  const Value zeros = full(c.graph(), table.dtype(), {bags + 1, table.dim(1)}, 0);
  Value result = mode == BagMode::Max ? reduce_without_self(zeros, 0, owners, rows, Reduction::Max)
                                      : scatter_reduce(zeros, 0, padding >= 0 ? owners : numbers,
                                                       rows, Reduction::Sum);
  if (mode == BagMode::Mean)
    result = mean_of_totals(result, maximum(writer_counts(zeros, 0, owners), 1));
  return narrow(result, 0, 0, bags);
}

constexpr std::array kScatteringTable{
    Operator{"scatter scatter_reduce", [](Call& c) { return scatter_elements(c, ""); }},
    Operator{"scatter_add", [](Call& c) { return scatter_elements(c, "sum"); }},
    Operator{"index_reduce", reduce_rows},
    Operator{"masked_scatter", masked_scatter},
    Operator{"embedding_bag _embedding_bag _embedding_bag_forward_only", embedding_bag},
};

}  // namespace

const Family kScattering{"Scattering", kScatteringTable, true};

Value scatter_reduce(Value x, std::int64_t dim, Value indices, Value values, Reduction reduction) {
  if (values.type().elements() == 0) return x;
  if (x.dtype() == Dtype::Bool) {
    return cast(
        scatter_reduce(cast(x, Dtype::Int32), dim, indices, cast(values, Dtype::Int32), reduction),
        Dtype::Bool);
  }
  if (indices.rank() > 1) indices = as_blocks(indices, dim);
  return view(
      x.graph().add(custom::kScatterReduce, {as_blocks(x, dim), indices, as_blocks(values, dim)},
                    {{"reduction", static_cast<std::int64_t>(reduction)}}),
      x.shape());
}

// TOSA's SCATTER takes no index twice, but gathering the last writer of each element does.
Value scatter_replace(Value x, std::int64_t dim, Value indices, Value values) {
  if (values.type().elements() == 0) return x;
  if (writes_few(x, dim, indices)) return replace_few(x, dim, indices, values);
  const Value order = arange(x.graph(), values.dim(dim));
  const Value writers =
      tally(x, dim, indices, indices.rank() == 1 ? order : along(order, dim, x.rank()),
            Reduction::Max, -1);
  const Value sources = maximum(writers, 0);
  return where(ge(writers, 0),
               indices.rank() == 1 ? index_select(values, dim, view(sources, {-1}))
                                   : gather(values, dim, sources),
               x);
}

Value spread_over_mask(Call& c, Value values, std::int64_t dim, Value mask) {
  const Value counts = scan(kAdd, 0, cast(view(mask, {-1}), Dtype::Int32), 0);
  const auto room = static_cast<double>(values.dim(dim));
  c.assume(le(counts, room), fmt::format("a mask selects more than its {} values", room));
  return index_select(values, dim, clamp(counts - 1, 0, room - 1));
}

}  // namespace paddock::aten
