#include <algorithm>
#include <array>

#include "core/support/error.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/positions.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::aten {
namespace {

Values parts_of(Call& c, std::int64_t least_rank = 0) {
  Values parts = c.tensors("tensors");
  for (Value& part : parts) part = with_rank(cast(part, c.result_dtype()), least_rank);
  return parts;
}

Object hstack(Call& c) {
  const Values parts = parts_of(c, 1);
  return cat(parts, parts[0].rank() == 1 ? 0 : 1);
}

Values broadcast_together(Values tensors) {
  Shape shape;
  for (const Value x : tensors) shape = broadcast_shape(shape, x.shape());
  for (Value& x : tensors) x = expand(x, shape);
  return tensors;
}

Object meshgrid(Call& c) {
  Values grids = c.tensors("tensors");
  const bool swaps_first_two = c.text("indexing", "ij") == "xy" && grids.size() > 1;
  for (std::int64_t i = 0; i < std::ssize(grids); ++i) {
    grids[i] = along(grids[i], swaps_first_two && i < 2 ? 1 - i : i, std::ssize(grids));
  }
  return broadcast_together(grids);
}

Object tile(Call& c) {
  Ints repeats = c.ints(c.name_at(1));
  const Value x = c.self();
  if (x.rank() > std::ssize(repeats))
    repeats.insert(repeats.begin(), x.rank() - std::ssize(repeats), 1);
  return repeat(x, repeats);
}

Object repeat_interleave(Call& c) {
  c.ignore({"output_size"});
  const Value x = c.has("dim") ? c.self() : view(c.self(), {-1});
  const std::int64_t dim = axis_of(c.integer("dim", 0), x.rank());
  Ints repeats(x.rank() + 1, 1);
  repeats.at(dim + 1) = c.integer("repeats");
  Shape shape = x.shape();
  shape.at(dim) = -1;
  return view(repeat(unsqueeze(x, dim + 1), repeats), shape);
}

Value flipped(Value x, const Ints& dims) {
  for (const std::int64_t dim : dims) x = flip(x, dim);
  return x;
}

Object roll(Call& c) {
  const Ints shifts = c.ints("shifts");
  Value x = c.ints("dims").empty() ? view(c.self(), {-1}) : c.self();
  const Ints dims = c.per_axis("dims", std::ssize(shifts), {0});
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::int64_t size = std::max<std::int64_t>(x.dim(dims[i]), 1);
    const std::int64_t wrapped = (shifts[i] % size + size) % size;
    x = cat({narrow(x, dims[i], size - wrapped, wrapped), narrow(x, dims[i], 0, size - wrapped)},
            dims[i]);
  }
  return view(x, c.self().shape());
}

// The element of an axis that a position beyond its ends shows.
using Border = std::int64_t (*)(std::int64_t position, std::int64_t size);

std::int64_t reflect(std::int64_t position, std::int64_t size) {
  return position < size ? std::abs(position) : 2 * (size - 1) - position;
}
std::int64_t replicate(std::int64_t position, std::int64_t size) {
  return std::max<std::int64_t>(std::min(position, size - 1), 0);
}
std::int64_t wrap_around(std::int64_t position, std::int64_t size) {
  return (position + size) % std::max<std::int64_t>(size, 1);
}

// `amounts` are before and after for each axis, last axis first. With no border, pads with `value`.
Value pad_axes(Value x, const Ints& amounts, Border border, double value = 0) {
  for (std::int64_t i = 0; 2 * i + 1 < std::ssize(amounts); ++i) {
    const std::int64_t dim = -1 - i;
    const std::int64_t before = amounts[2 * i];
    const std::int64_t after = amounts[2 * i + 1];
    if (border == nullptr) {
      x = pad(x, dim, before, after, value);
      continue;
    }
    const auto part = [&](std::int64_t first, std::int64_t count) {
      Ints sources(table_size({std::max<std::int64_t>(count, 0)}));
      for (std::int64_t& source : sources) source = border(first++, x.dim(dim));
      return take(x, dim, sources);
    };
    if (border == wrap_around)
      x = pad(x, dim, std::min<std::int64_t>(before, 0), std::min<std::int64_t>(after, 0));
    x = cat({part(-before, before), x, part(x.dim(dim), after)}, dim);
    if (border != wrap_around)
      x = pad(x, dim, std::min<std::int64_t>(before, 0), std::min<std::int64_t>(after, 0));
  }
  return x;
}

Object pad_by_mode(Call& c) {
  const std::string mode = c.text("mode", "constant");
  Border border = nullptr;
  if (mode == "reflect") border = reflect;
  if (mode == "replicate") border = replicate;
  if (mode == "circular") border = wrap_around;
  if (border == nullptr && mode != "constant")
    throw unsupported("the padding mode {} is not supported", mode);
  return pad_axes(c.self(), c.ints("pad"), border, c.real("value", 0));
}

template <Border kBorder>
Object pad_with(Call& c) {
  return pad_axes(c.self(), c.ints(c.name_at(1)), kBorder);
}

// Sees the last three axes as `split`, permutes those and merges them into `merged`.
Value shuffle(Value x, const Shape& split, const Ints& order, const Shape& merged) {
  const auto after_batch = [&](const Shape& sizes) {
    Shape shape(x.shape().begin(), x.shape().end() - 3);
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    return shape;
  };
  Ints dims = ir::identity_permutation(x.rank() - 3);
  for (const std::int64_t axis : order) dims.push_back(x.rank() - 3 + axis);
  return view(permute(view(x, after_batch(split)), dims), after_batch(merged));
}

Object pixel_shuffle(Call& c) {
  const Value x = c.self();
  const std::int64_t r = c.integer("upscale_factor");
  ensure(x.rank() >= 3, "the input needs channels, height and width");
  return shuffle(x, {-1, r, r, x.dim(-2), x.dim(-1)}, {0, 3, 1, 4, 2},
                 {-1, x.dim(-2) * r, x.dim(-1) * r});
}

Object pixel_unshuffle(Call& c) {
  const Value x = c.self();
  const std::int64_t r = c.integer("downscale_factor");
  ensure(x.rank() >= 3 && r > 0,
         "the input needs channels, height and width, and a positive factor");
  const std::int64_t height = x.dim(-2) / r;
  const std::int64_t width = x.dim(-1) / r;
  return shuffle(x, {-1, height, r, width, r}, {0, 2, 4, 1, 3}, {-1, height, width});
}

Object channel_shuffle(Call& c) {
  const Value x = c.self();
  const Value groups =
      view(x, {x.dim(0), c.integer("groups"), -1, span_of(x.shape(), 2, x.rank())});
  return view(transpose(groups, 1, 2), x.shape());
}

Object im2col(Call& c) {
  const Ints kernel = c.per_axis("kernel_size", 2);
  const Ints dilation = c.per_axis("dilation", 2);
  const Ints padding = c.per_axis("padding", 2);
  const Ints stride = c.per_axis("stride", 2);
  Value x = with_rank(c.self(), 4);
  for (const int i : {0, 1})
    x = unfold(pad(x, 2 + i, padding[i], padding[i]), 2 + i, kernel[i], stride[i], dilation[i]);
  const Value columns = view(permute(x, {0, 1, 4, 5, 2, 3}), {x.dim(0), -1, x.dim(2) * x.dim(3)});
  return c.self().rank() == 3 ? squeeze(columns, {0}) : columns;
}

Object scatter_slice(Call& c) {
  if (const auto moving = moving_slice_argument(c, "start"))
    return moving->written(c.promoted("src"));
  const auto [dim, start, length, step] = slice_arguments(c);
  return slice_scatter(c.self(), c.promoted("src"), dim, start, step);
}

Object scatter_select(Call& c) {
  const Value x = c.self();
  const std::int64_t dim = c.integer("dim");
  const Value row = unsqueeze(c.promoted("src"), dim);
  if (const std::optional<MovingSlice> moving = moving_slice_argument(c, "index"))
    return moving->written(row);
  const std::int64_t index = c.integer("index");
  return slice_scatter(x, row, dim, index < 0 ? index + x.dim(dim) : index, 1);
}

Object scatter_diagonal(Call& c) {
  const Value x = c.self();
  const Value positions = diagonal(c, view(arange(c.graph(), x.type().elements()), x.shape()));
  return view(index_put(view(x, {-1}), 0, view(positions, {-1}), view(c.promoted("src"), {-1})),
              x.shape());
}

constexpr std::array kRearrangementTable{
    Operator{"cat concat concatenate",
             [](Call& c) { return cat(parts_of(c), c.integer("dim", 0)); }},
    Operator{"stack", [](Call& c) { return stack(parts_of(c), c.integer("dim", 0)); }},
    Operator{"hstack", hstack},
    Operator{"vstack row_stack", [](Call& c) { return cat(parts_of(c, 2), 0); }},
    Operator{"broadcast_tensors", [](Call& c) { return broadcast_together(c.tensors("tensors")); },
             Aliasing::IfOnlyMoved},
    Operator{"meshgrid", meshgrid, Aliasing::IfOnlyMoved},
    Operator{"repeat tile", tile},
    Operator{"repeat_interleave", repeat_interleave},
    Operator{"flip", [](Call& c) { return flipped(c.self(), c.ints("dims")); }},
    Operator{"flipud", [](Call& c) { return flip(c.self(), 0); }},
    Operator{"fliplr", [](Call& c) { return flip(c.self(), 1); }},
    Operator{"roll", roll},
    Operator{"pad constant_pad_nd", pad_by_mode},
    Operator{"reflection_pad1d reflection_pad2d reflection_pad3d", pad_with<reflect>},
    Operator{"replication_pad1d replication_pad2d replication_pad3d", pad_with<replicate>},
    Operator{"_pad_circular", pad_with<wrap_around>},
    Operator{"pixel_shuffle", pixel_shuffle},
    Operator{"pixel_unshuffle", pixel_unshuffle},
    Operator{"channel_shuffle native_channel_shuffle", channel_shuffle},
    Operator{"im2col", im2col},
    Operator{"slice_scatter", scatter_slice},
    Operator{"select_scatter", scatter_select},
    Operator{"diagonal_scatter", scatter_diagonal},
};

}  // namespace

const Family kRearrangement{"Joining, padding and rearranging", kRearrangementTable};

}  // namespace paddock::aten
