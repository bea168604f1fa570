#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/ir/type.h"
#include "core/runtime/formula.h"

namespace paddock::cortex_m {

// A result's shape as few axes, along each of which every source is whole or is broadcast.
class Walk {
 public:
  Walk(const ir::Shape& shape, const std::vector<ir::Shape>& sources);

  bool fits() const { return axes_.size() <= kLoops; }
  std::array<std::int32_t, 4> counts() const;
  runtime::Source source_of(const ir::Shape& shape, ir::Dtype dtype) const;

 private:
  static constexpr std::size_t kLoops = 4;
  using Figures = std::array<std::int32_t, kLoops>;

  struct Axis {
    std::int64_t count = 1;
    std::size_t last = 0;  // The innermost of the shape's axes that it stands for.
  };

  template <typename Figure>
  Figures for_each_axis(std::int32_t otherwise, Figure figure) const;

  std::vector<Axis> axes_;
};

}  // namespace paddock::cortex_m
