// The ways in which a layer's routine could be written.
#pragma once

#include <vector>

#include "core/backends/cortex_m/codegen/effort.h"
#include "core/backends/cortex_m/codegen/strips.h"
#include "core/backends/cortex_m/codegen/tile.h"
#include "core/runtime/kernel.h"

namespace paddock::cortex_m::codegen {

struct TileShape {
  int pixels;
  int filters;
};

// How one instruction set computes one kind of layer, and the choices that this leaves.
struct Method {
  runtime::Kernel kernel = runtime::Kernel::Generated;
  runtime::PatchFormat patches = runtime::PatchFormat::Bytes;
  std::vector<runtime::WeightFormat> weights;  // The first that suits the filters is the fastest.
  int block = 1;
  std::vector<TileShape> tiles;           // A split layer has the first that can be written.
  std::vector<int> unrolled_steps = {1};  // Rising. A split layer has the second, if there is one.
};

Method method_of(runtime::Instructions instructions, bool is_depthwise);
Method winograd_method();
bool suits_winograd(const Window& window);

struct Candidate {
  RowPlan plan;
  StripPlan strip;
};

// `routine` lacks only what depends on the tile.
std::vector<Candidate> candidates_for(const runtime::Routine& routine, const Window& window,
                                      const Method& method, Goal goal);

}  // namespace paddock::cortex_m::codegen
