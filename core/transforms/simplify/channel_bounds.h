// Interval analysis: what values each channel of an integer tensor can have, for any input.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::channels {

struct Interval {
  bool is_constant() const { return min == max; }

  std::int64_t min = 0;
  std::int64_t max = 0;
};

using Intervals = std::vector<Interval>;  // One for each channel.

// It follows the results of `Filters` through the operators that keep channels apart.
class Bounds {
 public:
  explicit Bounds(const ir::Graph& graph);

  bool follows(ir::Value value) const { return !intervals_[value.id()].empty(); }
  // A value that is neither followed nor a constant has the whole range of its dtype.
  Intervals of(ir::Value value) const;

 private:
  std::vector<Intervals> intervals_;  // By id.
};

}  // namespace paddock::channels
