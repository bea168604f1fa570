#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "core/support/error.h"
#include "core/transforms/decompose/complex.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/positions.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::aten {
namespace {

// The importer writes through a view by undoing its nodes, so each result here is a chain of
// view, permute, slice, repeat and index_select nodes that starts at the first argument.

Object flatten(Call& c) {
  const Value x = with_rank(c.self(), 1);
  const std::int64_t first = axis_of(c.integer("start_dim", 0), x.rank());
  const std::int64_t last = axis_of(c.integer("end_dim", -1), x.rank());
  Shape shape = x.shape();
  shape[first] = span_of(shape, first, last + 1);
  shape.erase(shape.begin() + first + 1, shape.begin() + std::max(first, last) + 1);
  return view(x, shape);
}

Object unflatten(Call& c) {
  const Value x = with_rank(c.self(), 1);
  const Ints sizes = c.ints("sizes");
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis_of(c.integer("dim"), x.rank())), sizes.begin(),
               sizes.end());
  return view(x, shape);
}

Object view_by_size(Call& c) {
  if (c.facts().overload == "dtype")
    throw unsupported("a tensor's bits cannot be seen as another dtype");
  return view(c.self(), c.ints("size"));
}

Object squeeze_dims(Call& c) {
  const Value x = c.self();
  return squeeze(x, c.has("dim") ? c.ints("dim") : ir::identity_permutation(x.rank()));
}

Object move_dims(Call& c) {
  const Value x = c.self();
  const Ints sources = c.ints("source");
  const Ints destinations = c.per_axis("destination", std::ssize(sources));
  if (x.rank() == 0) return x;
  Ints dims(x.rank(), -1);
  for (std::size_t i = 0; i < sources.size(); ++i)
    dims[axis_of(destinations[i], x.rank())] = axis_of(sources[i], x.rank());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto vacant = std::ranges::find(dims, -1);
    if (vacant != dims.end() && std::ranges::count(dims, axis) == 0) *vacant = axis;
  }
  return permute(x, dims);
}

Object reverse_dims(Call& c) {
  Ints dims = ir::identity_permutation(c.self().rank());
  std::ranges::reverse(dims);
  return permute(c.self(), dims);
}

Object select_view(Call& c) {
  if (const auto row = moving_slice_argument(c, "index"))
    return squeeze(row->read(), {c.integer("dim")});
  return select(c.self(), c.integer("dim"), c.integer("index"));
}

Object slice_view(Call& c) {
  if (const std::optional<MovingSlice> moving = moving_slice_argument(c, "start"))
    return moving->read();
  const auto [dim, start, length, step] = slice_arguments(c);
  return narrow(c.self(), dim, start, length, step);
}

Object narrow_view(Call& c) {
  if (const std::optional<MovingSlice> moving = moving_slice_argument(c, "start"))
    return moving->read();
  const Value x = c.self();
  const std::int64_t dim = c.integer("dim");
  const std::int64_t start = c.integer("start");
  return narrow(x, dim, start < 0 ? start + x.dim(dim) : start, c.integer("length"));
}

Values split_into(Value x, std::int64_t dim, const Ints& sizes) {
  Values parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes)
    parts.push_back(narrow(x, dim, std::exchange(start, start + size), size));
  return parts;
}

Values split_evenly(Value x, std::int64_t dim, std::int64_t size) {
  constexpr std::int64_t kMaxParts = 1 << 16;
  ensure(size > 0, "a part cannot be empty");
  if (x.dim(dim) / size > kMaxParts)
    throw unsupported("a tensor splits into at most {} parts", kMaxParts);
  Ints sizes(x.dim(dim) / size, size);
  if (x.dim(dim) % size != 0) sizes.push_back(x.dim(dim) % size);
  return split_into(x, dim, sizes);
}

Object split(Call& c) {
  const std::string_view sizes = c.name_at(1);
  if (c.get(sizes).as<Object::List>() != nullptr)
    return split_into(c.self(), c.integer("dim", 0), c.ints(sizes));
  return split_evenly(c.self(), c.integer("dim", 0), c.integer(sizes));
}

Object chunk(Call& c) {
  const std::int64_t dim = c.integer("dim", 0);
  const std::int64_t chunks = std::max<std::int64_t>(c.integer("chunks"), 1);
  return split_evenly(c.self(), dim, (c.self().dim(dim) + chunks - 1) / chunks);
}

Object tensor_split(Call& c) {
  const Value x = c.self();
  const std::int64_t dim = c.integer("dim", 0);
  const std::int64_t size = x.dim(dim);
  Ints ends = c.ints("indices");
  const std::int64_t sections = c.integer("sections", 1);
  ensure(sections > 0 && sections <= std::numeric_limits<std::uint16_t>::max(),
         "the number of sections is out of range");
  for (std::int64_t i = 1; i < sections; ++i)
    ends.push_back(i * (size / sections) + std::min(i, size % sections));
  ends.push_back(size);
  Values parts;
  std::int64_t start = 0;
  for (std::int64_t end : ends) {
    end = std::clamp<std::int64_t>(end < 0 ? end + size : end, 0, size);
    parts.push_back(narrow(x, dim, start, std::max<std::int64_t>(end - start, 0)));
    start = end;
  }
  return parts;
}

Object unbind(Call& c) {
  const std::int64_t dim = c.integer("dim", 0);
  Values parts = split_evenly(c.self(), dim, 1);
  for (Value& part : parts) part = squeeze(part, {dim});
  return parts;
}

// Strides refer to the storage, so find each position among the first argument's elements.
Object as_strided(Call& c) {
  const std::optional<StorageView>& held = c.facts().self_view;
  if (!held) throw unsupported("the strides of the argument are not known");
  const Shape size = c.ints("size");
  std::unordered_map<std::int64_t, std::int64_t> element_at;
  for (std::int64_t element = 0; const std::int64_t position : positions_of(*held))
    element_at[position] = element++;
  Ints elements;
  for (const std::int64_t position :
       positions_of({size, c.ints("stride"), c.integer("storage_offset", held->offset)})) {
    const auto found = element_at.find(position);
    if (found == element_at.end()) throw unsupported("the view reaches outside its argument");
    elements.push_back(found->second);
  }
  Value flat = view(c.self(), {-1});
  if (elements != ir::identity_permutation(flat.dim(0)))
    flat = index_select(flat, 0, index_vector(c.graph(), elements));
  return view(flat, size);
}

constexpr Aliasing kAlways = Aliasing::Always;
constexpr Aliasing kIfPossible = Aliasing::IfLaidOutAlike;

constexpr std::array kViewsTable{
    Operator{"view _unsafe_view", view_by_size, kAlways},
    Operator{"view_as", [](Call& c) { return view(c.self(), c.tensor("other").shape()); }, kAlways},
    Operator{"reshape", [](Call& c) { return view(c.self(), c.ints("shape")); }, kIfPossible},
    Operator{"reshape_as", [](Call& c) { return view(c.self(), c.tensor("other").shape()); },
             kIfPossible},
    Operator{"flatten ravel", flatten, kIfPossible},
    Operator{"unflatten", unflatten, kAlways},
    Operator{"squeeze", squeeze_dims, kAlways},
    Operator{"unsqueeze", [](Call& c) { return unsqueeze(c.self(), c.integer("dim")); }, kAlways},
    Operator{"atleast_1d", [](Call& c) { return with_rank(c.self(), 1); }, kAlways},
    Operator{"atleast_2d", [](Call& c) { return with_rank(c.self(), 2); }, kAlways},
    Operator{"permute", [](Call& c) { return permute(c.self(), c.ints("dims")); }, kAlways},
    Operator{"transpose swapaxes swapdims",
             [](Call& c) {
               return transpose(c.self(), c.integer(c.name_at(1)), c.integer(c.name_at(2)));
             },
             kAlways},
    Operator{"t mT", [](Call& c) { return transpose(c.self(), -2, -1); }, kAlways},
    Operator{"mH adjoint matrix_H", [](Call& c) { return transpose(conjugated(c.self()), -2, -1); },
             kAlways},
    Operator{"numpy_T", reverse_dims, kAlways},
    Operator{"movedim moveaxis", move_dims, kAlways},
    Operator{"expand broadcast_to", [](Call& c) { return expand(c.self(), c.ints("size")); },
             kAlways},
    Operator{"expand_as", [](Call& c) { return expand(c.self(), c.tensor("other").shape()); },
             kAlways},
    Operator{"slice", slice_view, kAlways},
    Operator{"narrow", narrow_view, kAlways},
    Operator{"select", select_view, kAlways},
    Operator{"split split_with_sizes unsafe_split unsafe_split_with_sizes", split, kAlways},
    Operator{"chunk unsafe_chunk", chunk, kAlways},
    Operator{"tensor_split", tensor_split, kAlways},
    Operator{"unbind", unbind, kAlways},
    Operator{"diagonal", [](Call& c) { return diagonal(c, c.self()); }, kAlways},
    Operator{"unfold",
             [](Call& c) {
               return unfold(c.self(), c.integer("dimension"), c.integer("size"),
                             c.integer("step"));
             },
             kAlways},
    Operator{"as_strided", as_strided, kAlways},
};

}  // namespace

const Family kViews{"Views", kViewsTable};

}  // namespace paddock::aten
