#include "core/transforms/decompose/sampling.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::aten {
namespace {

// In the order of PyTorch's numbers for them.
enum class GridMode : std::uint8_t { Linear, Nearest, Cubic };
enum class GridPadding : std::uint8_t { Zeros, Border, Reflection };

// Samples along one axis of an image. The image gets a margin that holds what its padding shows,
// and points are brought to within that, so that no tap needs a test of its own.
struct GridAxis {
  GridMode mode;
  GridPadding padding;
  bool aligns_corners;
  std::int64_t size;

  // How far beyond the outermost pixels a point may lie and still see them.
  std::int64_t reach() const { return mode == GridMode::Cubic ? 2 : 1; }
  std::int64_t before() const { return 2 * reach() - 1; }
  std::int64_t after() const { return 2 * reach(); }
  std::int64_t period() const { return aligns_corners ? 2 * (size - 1) : 2 * size; }

  std::int64_t pixel_at(std::int64_t position) const {
    if (padding == GridPadding::Border || period() == 0)
      return std::clamp<std::int64_t>(position, 0, size - 1);
    const std::int64_t phase = (position % period() + period()) % period();
    return phase < size ? phase : period() - phase - (aligns_corners ? 0 : 1);
  }

  Value with_margin(Value x, std::int64_t dim) const {
    if (padding == GridPadding::Zeros) return pad(x, dim, before(), after());
    Ints sources;
    for (std::int64_t at = -before(); at < size + after(); ++at) sources.push_back(pixel_at(at));
    return take(x, dim, sources);
  }

  // From -1..1 to pixels.
  Value point_of(Value grid) const {
    const auto span = static_cast<double>(aligns_corners ? size - 1 : size);
    const double start = aligns_corners ? 0 : -0.5;
    Value point = (grid + 1) * (span / 2) + start;
    if (padding == GridPadding::Reflection && span > 0) {
      const Value distance = abs(point - start);
      const Value phase =
          distance - cast(cast(distance / (2 * span), Dtype::Int32), grid.dtype()) * (2 * span);
      point = minimum(abs(phase), 2 * span - phase) + start;
    }
    return clamp(point, static_cast<double>(-reach()), static_cast<double>(size - 1 + reach()));
  }

  // As columns: the place in the margined image of the first tap, and how far the point lies beyond
  // a pixel. The latter follows from the integer, so that the two agree however they are quantized.
  std::pair<Value, Value> locate(Value points) const {
    const auto outside = static_cast<double>(reach());
    // Clamping again keeps a NaN inside the image.
    const Value tap = clamp(view(cast(points + outside, Dtype::Int32), {-1, 1}), 0,
                            static_cast<double>(size - 1) + 2 * outside);
    const Value beyond = view(points, {-1, 1}) - cast(tap - outside, points.dtype());
    if (mode != GridMode::Nearest) return {tap, beyond};
    const Value is_odd_pixel = eq(tap / 2 * 2, tap);
    const Value rounds_up = logical_or(gt(beyond, 0.5), logical_and(eq(beyond, 0.5), is_odd_pixel));
    return {tap + cast(rounds_up, Dtype::Int32), beyond};
  }

  // Null for the one tap of the nearest pixel.
  Values weights(Value t) const {
    if (mode == GridMode::Nearest) return {Value{}};
    if (mode == GridMode::Linear) return {1 - t, t};
    constexpr double kKeys = -0.75;
    const auto inner = [](Value d) { return (d * (kKeys + 2) - (kKeys + 3)) * d * d + 1; };
    const auto outer = [](Value d) {
      return ((d * kKeys - 5 * kKeys) * d + 8 * kKeys) * d - 4 * kKeys;
    };
    return {outer(t + 1), inner(t), inner(1 - t), outer(2 - t)};
  }
};

struct GridTaps {
  Values weights;
  std::int64_t pitch;  // In pixels of the margined image.
};

// `pixels` is [all pixels, channels], and `first` has each point's first tap among them.
Value weighted_taps(Value pixels, Value first, std::span<const GridTaps> axes,
                    std::int64_t offset) {
  if (axes.empty())
    return index_select(pixels, 0, offset == 0 ? first : first + static_cast<double>(offset));
  Value total;
  for (const Value weight : axes[0].weights) {
    Value term = weighted_taps(pixels, first, axes.subspan(1), offset);
    if (weight) term = term * weight;
    total = total ? total + term : term;
    offset += axes[0].pitch;
  }
  return total;
}

Object grid_sample(Call& c) {
  Value x = movedim(c.promoted("input"), 1, -1);
  const Value grid = c.promoted("grid");
  const std::int64_t mode = c.integer("interpolation_mode");
  const std::int64_t padding = c.integer("padding_mode");
  const std::int64_t rank = x.rank() - 2;
  ensure(mode >= 0 && mode <= 2 && padding >= 0 && padding <= 2, "the mode is unknown");
  ensure(rank >= 1 && rank <= 3 && grid.rank() == x.rank() && grid.dim(-1) == rank &&
             grid.dim(0) == x.dim(0),
         "the grid does not suit the image");

  // The grid has the last axis first.
  const Value points = view(grid, {x.dim(0), -1, rank});
  std::vector<GridTaps> taps(rank);
  Value first;
  std::int64_t pitch = 1;
  for (std::int64_t dim = rank; dim >= 1; --dim) {
    const GridAxis axis{static_cast<GridMode>(mode), static_cast<GridPadding>(padding),
                        c.flag("align_corners"), x.dim(dim)};
    const auto [tap, beyond] = axis.locate(axis.point_of(select(points, 2, rank - dim)));
    first = first ? first + tap * static_cast<double>(pitch) : tap;
    taps[dim - 1] = {axis.weights(beyond), pitch};
    x = axis.with_margin(x, dim);
    pitch *= x.dim(dim);
  }
  if (x.dim(0) > 1) {
    const Value image_starts = arange(c.graph(), x.dim(0)) * static_cast<double>(pitch);
    first = view(first, {x.dim(0), -1}) + unsqueeze(image_starts, 1);
  }
  Shape shape = grid.shape();
  shape.back() = x.dim(-1);
  const Value samples = weighted_taps(view(x, {-1, x.dim(-1)}), view(first, {-1}), taps, 0);
  return movedim(view(samples, shape), -1, 1);
}

// The last column of theta, plus each other column times the coordinates along its axis.
Object affine_grid(Call& c) {
  const Value theta = c.promoted("theta");
  const Ints size = c.ints("size");
  const std::int64_t rank = std::ssize(size) - 2;
  ensure(rank >= 1 && theta.shape() == Shape{size[0], rank, rank + 1},
         "theta does not suit the size");
  Shape column_shape(rank + 2, 1);
  column_shape.front() = size[0];
  column_shape.back() = rank;
  Value grid = view(select(theta, 2, rank), column_shape);
  for (std::int64_t dim = 1; dim <= rank; ++dim) {
    const std::int64_t count = table_size({size[dim + 1]});
    const std::int64_t span = std::max<std::int64_t>(count - (c.flag("align_corners") ? 1 : 0), 1);
    std::vector<double> places(count);
    for (std::int64_t i = 0; i < count; ++i)
      places[i] = static_cast<double>(2 * i + 1 - count) / static_cast<double>(span);
    const Value line = c.graph().constant(ir::Tensor::from_reals(theta.dtype(), {count}, places));
    grid = grid + view(select(theta, 2, rank - dim), column_shape) * along(line, dim, rank + 2);
  }
  return grid;
}

// `x` has [taps * places] along `dim`. Each pixel gathers the taps that fall on it, one a round.
Value overlap_add(Value x, std::int64_t dim, std::int64_t size, const Window& window,
                  std::size_t axis) {
  const std::int64_t none = table_size({x.dim(dim)});
  const std::int64_t places = none / window.kernel[axis];
  std::vector<Ints> rounds;
  std::vector<std::size_t> taps_seen(table_size({size}));
  for (std::int64_t source = 0; source < none; ++source) {
    const std::int64_t pixel = source / places * window.dilation[axis] +
                               source % places * window.stride[axis] - window.before[axis];
    if (pixel < 0 || pixel >= size) continue;
    if (taps_seen[pixel] == rounds.size()) {
      table_size({std::ssize(rounds) + 1, size});
      rounds.emplace_back(size, none);
    }
    rounds[taps_seen[pixel]++][pixel] = source;
  }
  if (rounds.empty()) rounds.emplace_back(size, none);
  Value total;
  for (const Ints& sources : rounds) {
    const bool has_gap = std::ranges::count(sources, none) != 0;
    const Value term = take(has_gap ? pad(x, dim, 0, 1) : x, dim, sources);
    total = total ? total + term : term;
  }
  return total;
}

Object col2im(Call& c) {
  const Ints padding = c.per_axis("padding", 2);
  const Value images = fold_blocks(with_rank(c.self(), 3), c.per_axis("output_size", 2),
                                   {c.per_axis("kernel_size", 2), c.per_axis("stride", 2),
                                    c.per_axis("dilation", 2), padding, padding});
  return c.self().rank() == 2 ? squeeze(images, {0}) : images;
}

constexpr std::array kSamplingTable{
    Operator{"grid_sampler grid_sampler_2d grid_sampler_3d", grid_sample},
    Operator{"affine_grid_generator", affine_grid},
    Operator{"col2im", col2im},
};

}  // namespace

const Family kSampling{"Sampling and folding", kSamplingTable};

Value fold_blocks(Value blocks, const Ints& size, const Window& window) {
  const std::int64_t rank = std::ssize(size);
  Ints places;
  for (std::size_t i = 0; i < size.size(); ++i) {
    const std::int64_t room = size[i] + window.before.at(i) + window.after.at(i);
    ensure(window.kernel.at(i) > 0 && window.stride.at(i) > 0 && window.dilation.at(i) > 0 &&
               size[i] > 0 && room >= window.extent(i),
           "the blocks do not fit the image");
    places.push_back((room - window.extent(i)) / window.stride[i] + 1);
  }
  ensure(blocks.rank() == 3 && blocks.dim(2) == ir::element_count(places),
         "the image has {} blocks", ir::element_count(places));

  // Each axis of the kernel comes next to the same axis of the places, and merges with it.
  Shape split{blocks.dim(0), -1};
  split.insert(split.end(), window.kernel.begin(), window.kernel.end());
  split.insert(split.end(), places.begin(), places.end());
  Ints order{0, 1};
  Shape merged{blocks.dim(0), -1};
  for (std::int64_t i = 0; i < rank; ++i) {
    order.insert(order.end(), {2 + i, 2 + rank + i});
    merged.push_back(window.kernel[i] * places[i]);
  }
  Value x = view(permute(view(blocks, split), order), merged);
  for (std::int64_t i = 0; i < rank; ++i) x = overlap_add(x, 2 + i, size[i], window, i);
  return x;
}

}  // namespace paddock::aten
