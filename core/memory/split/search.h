// Chooses which steps run as chains, and in what tiles.
//
// Every chain that the search tries is an edge from its first step to its last, with the bytes
// alive and the cycles, as is every whole step. A schedule is a path through the program, and the
// cheapest one within a limit is a shortest path. The figures are estimates: the planner has the
// last word.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory/split/chain.h"
#include "core/memory/split/network.h"

namespace paddock::split {

// Splitting costs flash, so it must promise more than the estimate can be wrong by.
inline constexpr double kChainSurcharge = 1.03;

struct Segment {
  StepId first = 0;
  StepId last = 0;
  std::optional<Tiling> tiling;  // Absent for one whole step.
  Load peak;
  double cycles = 0;
  bool is_exact = false;
};

using Schedule = std::vector<Segment*>;  // They lie in the search.

class Search {
 public:
  // Its budget counts work, not time, so schedules repeat.
  explicit Search(const Network& network);

  // The lowest total that a schedule stays within.
  std::int64_t least_bytes() const;
  // Empty if there is none within the limit.
  Schedule cheapest(Load limit);

  // Takes the true peak of a chain whose kernels have been chosen, or none if it has no kernels.
  // Longer chains with the same tiles are assumed to be as far off.
  void correct(Segment& segment, std::optional<Load> peak);

 private:
  // Returns the work that it took.
  std::int64_t add_chains(StepId last, const Tiling& tiling, std::int64_t threshold_bytes);

  const Network& network_;
  std::vector<std::vector<Segment>> segments_;  // By last step.
};

// The tilings that are tried for a result of this shape.
std::vector<Tiling> tilings_of(const Box& whole);

}  // namespace paddock::split
