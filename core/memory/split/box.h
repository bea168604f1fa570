// A rectangular part of a tensor.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/ir/type.h"

namespace paddock::split {

// Tensors of a higher rank are never split.
inline constexpr std::size_t kMaxRank = 6;

// Half open.
struct Range {
  std::int32_t begin = 0;
  std::int32_t end = 0;

  std::int32_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// A range for each axis, and [0, 1) for those beyond the tensor's rank. The only empty box is
// Box{}.
struct Box : std::array<Range, kMaxRank> {
  static Box of(const ir::Shape& shape) {
    Box box;
    box.fill({0, 1});
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      box.at(axis).end = static_cast<std::int32_t>(shape[axis]);
    }
    return box;
  }

  bool is_empty() const { return front().end == 0; }

  std::int64_t elements() const {
    std::int64_t count = 1;
    for (const Range& range : *this) count *= range.size();
    return count;
  }

  ir::Shape shape(std::int64_t rank) const {
    ir::Shape sizes(rank);
    std::transform(begin(), begin() + rank, sizes.begin(), [](Range r) { return r.size(); });
    return sizes;
  }

  // The outermost axis with more than one element, or the last.
  std::size_t major_axis() const {
    return std::find_if(begin(), end() - 1, [](Range r) { return r.size() > 1; }) - begin();
  }

  Box with(std::size_t axis, Range range) const {
    Box box = *this;
    box[axis] = range;
    return range.size() > 0 ? box : Box{};
  }

  // Grows to the smallest box that holds the other too.
  void include(const Box& other) {
    if (other.is_empty()) return;
    if (is_empty()) *this = other;
    for (std::size_t axis = 0; axis < kMaxRank; ++axis) {
      Range& range = (*this)[axis];
      range = {std::min(range.begin, other[axis].begin), std::max(range.end, other[axis].end)};
    }
  }

  bool contains(const Box& other) const {
    Box both = *this;
    both.include(other);
    return both == *this;
  }

  // Among the elements of `outer` in row-major order: this box's first, and one past its last.
  std::int64_t start_in(const Box& outer) const {
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < kMaxRank; ++axis) {
      index = index * outer[axis].size() + (*this)[axis].begin - outer[axis].begin;
    }
    return index;
  }
  std::int64_t end_in(const Box& outer) const {
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < kMaxRank; ++axis) {
      index = index * outer[axis].size() + (*this)[axis].end - 1 - outer[axis].begin;
    }
    return index + 1;
  }

  bool is_contiguous_in(const Box& outer) const {
    return end_in(outer) - start_in(outer) == elements();
  }
};

}  // namespace paddock::split
