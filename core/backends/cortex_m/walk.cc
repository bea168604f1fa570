#include "core/backends/cortex_m/walk.h"

#include <algorithm>

#include "core/backends/cortex_m/task.h"

namespace paddock::cortex_m {

Walk::Walk(const ir::Shape& shape, const std::vector<ir::Shape>& sources) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const auto agrees = [&](const ir::Shape& source) {
      return (source[axis] == 1) == (source[axes_.back().last] == 1);
    };
    if (axes_.empty() || !std::ranges::all_of(sources, agrees)) axes_.emplace_back();
    axes_.back() = {.count = axes_.back().count * shape[axis], .last = axis};
  }
}

template <typename Figure>
Walk::Figures Walk::for_each_axis(std::int32_t otherwise, Figure figure) const {
  Figures figures;
  figures.fill(otherwise);
  std::ranges::transform(axes_, figures.end() - std::ssize(axes_), figure);
  return figures;
}

std::array<std::int32_t, 4> Walk::counts() const {
  return for_each_axis(1, [](const Axis& axis) { return axis.count; });
}

runtime::Source Walk::source_of(const ir::Shape& shape, ir::Dtype dtype) const {
  const ir::Ints strides = ir::contiguous_strides(shape);
  const std::int32_t width = int32(size_of(dtype));
  const auto [outer, middle, line, step] = for_each_axis(
      0, [&](const Axis& axis) { return shape[axis.last] == 1 ? 0 : strides[axis.last] * width; });
  return {.pitches = {outer, middle, line}, .step = step, .width = width};
}

}  // namespace paddock::cortex_m
