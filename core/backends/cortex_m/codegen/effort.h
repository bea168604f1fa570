// How much flash and RAM generated code may spend. That depends on the whole graph.
#pragma once

#include <cstdint>
#include <set>

#include "core/ir/graph.h"

namespace paddock::cortex_m::codegen {

enum class Goal : std::uint8_t {
  Speed,
  LittleRam,
  // Little RAM too, and no search. The constants do not depend on the size of the image, so the
  // tiles of a split layer share them.
  Tiles,
};

struct Effort {
  Goal goal = Goal::Speed;
  // Winograd's method takes 8/3 of the flash, so it is only for layers with this many pixels.
  std::int64_t winograd_pixels = INT64_MAX;
  // Those that layers share with different biases or scales, as the steps of a recurrent layer may.
  // The library stores them once, and routines would each have a copy.
  std::set<const std::byte*> library_weights;

  // For speed, Winograd's method may add a third to the graph's weights, where it saves most.
  static Effort of(const ir::Graph& graph, Goal goal);

  bool leaves_to_library(ir::Value convolution) const;
};

}  // namespace paddock::cortex_m::codegen
