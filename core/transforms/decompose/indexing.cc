#include <algorithm>
#include <array>
#include <map>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/fourier.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/selection.h"

namespace paddock::aten {
namespace {

// The result has the axes of `indices` in place of `dim`.
Value look_up(Value x, std::int64_t dim, Value indices) {
  dim = axis_of(dim, x.rank());
  const std::optional<Ints> known = known_ints(indices);
  const Value rows = known ? take(x, dim, *known) : index_select(x, dim, view(indices, {-1}));
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + dim), indices.shape().begin(), indices.shape().end());
  return view(rows, shape);
}

// If several values go to the same index, the last one wins, as on PyTorch's CPU.
Value put_known(Value x, std::int64_t dim, const Ints& indices, Value values) {
  std::map<std::int64_t, std::int64_t> last_source;
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) last_source[indices[i]] = i;
  Ints targets;
  Ints sources;
  for (const auto& [target, source] : last_source) {
    ensure(target >= 0 && target < x.dim(dim), "index {} is beyond an axis of {}", target,
           x.dim(dim));
    targets.push_back(target);
    sources.push_back(source);
  }
  if (targets.empty()) return x;
  values = take(values, dim, sources);
  if (targets.back() - targets.front() < std::ssize(targets))
    return slice_scatter(x, values, dim, targets.front(), 1);
  return index_put(x, dim, index_vector(x.graph(), targets), values);
}

// `values` broadcast to the shape of look_up(x, dim, indices).
Value put(Value x, std::int64_t dim, Value indices, Value values, bool accumulate) {
  dim = axis_of(dim, x.rank());
  const Shape picked = look_up(x, dim, indices).shape();
  while (values.rank() > std::ssize(picked)) values = select(values, 0, 0);
  indices = view(indices, {-1});
  Shape rows = x.shape();
  rows[dim] = indices.dim(0);
  values = view(expand(values, picked), rows);
  if (const Value sums = accumulate ? added_as_frames(x, dim, indices, values) : Value{})
    return sums;
  if (accumulate) return scatter_reduce(x, dim, indices, values, custom::Reduction::Sum);
  if (const std::optional<Ints> known = known_ints(indices))
    return put_known(x, dim, *known, values);
  return scatter_replace(x, dim, indices, values);
}

// The index tensors of x[a, :, b], where a mask stands for the positions of its true elements.
Values without_masks(const Values& indices) {
  Values result;
  for (const Value index : indices) {
    if (!index || index.dtype() != Dtype::Bool) {
      result.push_back(index);
      continue;
    }
    const std::optional<Ints> mask = known_ints(index);
    if (!mask) {
      throw unsupported("indexing by a mask gives a shape that depends on the data")
          .remedy("Use torch.where or masked_fill instead.");
    }
    const Ints strides = ir::contiguous_strides(index.shape());
    for (std::int64_t axis = 0; axis < index.rank(); ++axis) {
      Ints positions;
      for (std::int64_t i = 0; i < std::ssize(*mask); ++i) {
        if ((*mask)[i] != 0) positions.push_back(i / strides[axis] % index.dim(axis));
      }
      result.push_back(index_vector(index.graph(), positions));
    }
  }
  return result;
}

// Advanced indexing as indexing of one axis: the indexed axes are brought together and merged.
struct MergedIndex {
  Ints order;  // Of the tensor's axes.
  Value merged;
  std::int64_t dim = 0;
  Value indices;
};

MergedIndex merge_indices(Call& c) {
  const Value x = c.self();
  Values indices = without_masks(c.tensors("indices"));
  ensure(std::ssize(indices) <= x.rank(), "there are more indices than axes");
  indices.resize(x.rank());
  MergedIndex result;
  Ints indexed;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    (indices[axis] ? indexed : result.order).push_back(axis);
    if (!indices[axis]) continue;
    const auto size = static_cast<double>(x.dim(axis));
    const Value index = in_range(c, indices[axis], -x.dim(axis), x.dim(axis));
    // A remainder needs no operator that TOSA's float profile lacks.
    const Value from_front = index + size - (index + size) / size * size;
    result.indices = result.indices ? result.indices * size + from_front : from_front;
  }
  ensure(!indexed.empty(), "there is no index");
  // As in NumPy, the index's axes go first unless the indexed axes are neighbours.
  if (indexed.back() - indexed.front() < std::ssize(indexed)) result.dim = indexed.front();
  Shape shape = ir::permuted(x.shape(), result.order);
  shape.insert(shape.begin() + result.dim, -1);
  result.order.insert(result.order.begin() + result.dim, indexed.begin(), indexed.end());
  result.merged = view(permute(x, result.order), shape);
  return result;
}

Object index(Call& c) {
  const MergedIndex at = merge_indices(c);
  return look_up(at.merged, at.dim, at.indices);
}

Value combined(Value a, Value b) { return a.dtype() == Dtype::Bool ? logical_or(a, b) : a + b; }

// `values` has one slice along `dim` for each true element, or one for all. The result has the
// mask's axes there.
Value values_under(Call& c, Value mask, Value values, std::int64_t dim) {
  Shape shape = values.shape();
  const Shape axes = shape[dim] == 1 ? Shape(mask.rank(), 1) : mask.shape();
  shape.insert(shape.erase(shape.begin() + dim), axes.begin(), axes.end());
  return view(values.dim(dim) == 1 ? values : spread_over_mask(c, values, dim, mask), shape);
}

Object put_at_indices(Call& c) {
  const Value x = c.self();
  const Value values = c.promoted("values");
  const bool accumulate = c.flag("accumulate");
  Values indices = c.tensors("indices");
  while (indices.size() > 1 && !indices.back()) indices.pop_back();
  const Value mask = indices.back();
  const std::int64_t skipped = std::ssize(indices) - 1;
  if (mask && mask.dtype() == Dtype::Bool && std::ranges::count(indices, Value{}) == skipped) {
    const std::int64_t trailing = x.rank() - skipped - mask.rank();
    ensure(trailing >= 0, "the mask has too many axes");
    const std::int64_t leading = values.rank() - trailing;
    const bool is_one_value = leading <= 0 || span_of(values.shape(), 0, leading) == 1;
    if (is_one_value || !known_ints(mask)) {
      Shape shape = mask.shape();
      shape.resize(mask.rank() + trailing, 1);
      const Value spread = is_one_value ? values : values_under(c, mask, values, leading - 1);
      const Value written = accumulate ? combined(x, spread) : spread;
      return view(where(view(mask, shape), written, x), x.shape());
    }
  }
  const MergedIndex at = merge_indices(c);
  const Value written = put(at.merged, at.dim, at.indices, values, accumulate);
  return permute(view(written, ir::permuted(x.shape(), at.order)),
                 ir::inverse_permutation(at.order));
}

Value checked_index(Call& c, std::int64_t dim) {
  return with_rank(in_range(c, c.tensor("index"), 0, with_rank(c.self(), 1).dim(dim)), 1);
}

Object select_rows(Call& c) {
  const std::int64_t dim = c.integer("dim");
  const Value rows = look_up(with_rank(c.self(), 1), dim, checked_index(c, dim));
  return c.self().rank() == 0 ? view(rows, {}) : rows;
}

template <bool kAccumulate>
Object put_rows(Call& c) {
  const std::int64_t dim = c.integer("dim");
  Value values = c.promoted(c.name_at(3));
  if (c.has("alpha")) values = values * c.promoted("alpha");
  return put(c.self(), dim, checked_index(c, dim), values, kAccumulate);
}

Object embedding(Call& c) {
  c.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // They steer gradients.
  return look_up(c.self(), 0, in_range(c, c.tensor("indices"), 0, c.self().dim(0)));
}

Object gather_elements(Call& c) {
  const Value x = with_rank(c.self(), 1);
  const std::int64_t dim = axis_of(c.integer("dim"), x.rank());
  const Value indices = checked_index(c, dim);
  return view(gather(corner(x, indices.shape(), dim), dim, indices), c.tensor("index").shape());
}

Object take_along_dim(Call& c) {
  const Value x = c.has("dim") ? c.self() : view(c.self(), {-1});
  const std::int64_t dim = axis_of(c.integer("dim", 0), x.rank());
  const Value indices = in_range(
      c, c.has("dim") ? c.tensor("indices") : view(c.tensor("indices"), {-1}), 0, x.dim(dim));
  Shape shape = broadcast_shape(narrow(x, dim, 0, 1).shape(), narrow(indices, dim, 0, 1).shape());
  shape.at(dim) = -1;
  return gather(expand(x, shape), dim, expand(indices, shape));
}

Object one_hot(Call& c) {
  const std::int64_t classes = c.integer("num_classes", -1);
  if (classes < 0)
    throw unsupported("the number of classes depends on the data").remedy("Pass num_classes.");
  return eq(unsqueeze(in_range(c, c.self(), 0, classes), -1), arange(c.graph(), classes));
}

constexpr std::array kIndexingTable{
    Operator{"index _unsafe_index", index}, Operator{"index_put _unsafe_index_put", put_at_indices},
    Operator{"index_select", select_rows},  Operator{"index_copy index_fill", put_rows<false>},
    Operator{"index_add", put_rows<true>},  Operator{"embedding", embedding},
    Operator{"gather", gather_elements},    Operator{"take_along_dim", take_along_dim},
    Operator{"one_hot", one_hot},
};

}  // namespace

const Family kIndexing{"Indexing", kIndexingTable};

Value in_range(Call& c, Value indices, std::int64_t first, std::int64_t size) {
  const Value is_valid = logical_and(ge(indices, static_cast<double>(first)),
                                     le(indices, static_cast<double>(size - 1)));
  c.assume(is_valid, fmt::format("an index is outside {}..{}", first, size - 1));
  return indices;
}

Value corner(Value x, const Shape& shape, std::int64_t except) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != except) x = narrow(x, axis, 0, shape.at(axis));
  }
  return x;
}

}  // namespace paddock::aten
