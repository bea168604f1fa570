#pragma once

#include "core/ir/aten/build.h"

namespace paddock::aten {

// The axes of the shape `to` that an axis of `from` may be, when the same elements are seen in it.
// None if the axis is split or merged, and several only if its size is 1.
inline Ints axes_after_view(const Shape& from, std::int64_t axis, const Shape& to) {
  Ints axes;
  for (std::int64_t at = 0; at < std::ssize(to); ++at) {
    if (to[at] == from[axis] && span_of(to, 0, at) == span_of(from, 0, axis)) axes.push_back(at);
  }
  return axes;
}

}  // namespace paddock::aten
