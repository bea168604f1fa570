#include "core/backends/cortex_m/codegen/candidates.h"

#include <algorithm>
#include <utility>

namespace paddock::cortex_m::codegen {
namespace {

using runtime::Instructions;
using runtime::Kernel;
using runtime::PatchFormat;
using runtime::WeightFormat;

// The sizes of strip to aim for where there is a choice. Cores without vectors have more to repay
// in each row.
constexpr std::int64_t kScalarStripBytes = 3584;
constexpr std::int64_t kSmallStripBytes = 1024;
// The largest group of filters that a routine copies to the stack.
constexpr int kMostCopiedBytes = 960;
// The most scratch that Winograd's method may add.
constexpr std::int64_t kMostPanelBytes = 8192;

Candidate with_tile(runtime::Routine routine, const Window& window, TileShape tile, Goal goal) {
  // Helium's strips are the size of the library's.
  const std::int64_t budget = routine.instructions == Instructions::Helium
                                  ? window.x.output_size * window.channels
                              : goal != Goal::Speed ? kSmallStripBytes
                                                    : kScalarStripBytes;
  const int rows = window.depthwise ? most_rows(window, budget) : 1;
  const StripPlan strip = window.depthwise
                              ? depthwise_strip(window, rows)
                              : dense_strip(window, routine.patch_format, tile.pixels, budget);
  routine.packing.group_filters = static_cast<std::uint8_t>(tile.filters);
  routine.tile_pixels = std::min(tile.pixels, int32(strip.window.x.output_size));
  if (window.depthwise) {
    const runtime::Strip& lines = strip.convolution.strip;
    routine.rows = {rows, int32(window.y.stride * lines.row_step)};
    routine.columns = {int32(window.x.taps), int32(window.x.dilation * lines.blank.target_pitch)};
    routine.column = {int32(window.y.taps), int32(window.y.dilation * lines.row_step)};
  }
  return {{routine, strip.convolution.row, strip.convolution.last_pixels}, strip};
}

}  // namespace

Method method_of(Instructions instructions, bool is_depthwise) {
  using enum WeightFormat;
  switch (instructions) {
    case Instructions::Baseline:
      if (is_depthwise) return {.weights = {Bytes}, .tiles = {{3, 1}, {2, 1}, {1, 1}}};
      return {.kernel = Kernel::GeneratedPairs,
              .patches = PatchFormat::Pairs,
              .weights = {Crossed},
              .block = 4,
              .tiles = {{3, 1}},
              .unrolled_steps = {6, 12}};
    case Instructions::Dsp:
      if (is_depthwise) {
        return {.weights = {Halves}, .block = 2, .tiles = {{4, 1}, {6, 1}, {5, 1}, {3, 1}}};
      }
      return {.kernel = Kernel::GeneratedHalves,
              .patches = PatchFormat::Halves,
              .weights = {Overlaid, Stacked},
              .block = 2,
              .tiles = {{4, 2}, {3, 2}, {2, 4}, {1, 8}, {1, 6}, {1, 4}},
              .unrolled_steps = {8, 11, 14, 17, 33}};
    case Instructions::Helium:
      if (is_depthwise) return {.weights = {Bytes}, .tiles = {{2, 8}, {4, 8}}};
      return {.weights = {Bytes},
              .block = runtime::kBlockWeights,
              .tiles = {{4, 4}, {2, 4}, {6, 4}},
              .unrolled_steps = {6, 10, 20}};
  }
  std::unreachable();
}

Method winograd_method() {
  return {.kernel = Kernel::GeneratedHalves,
          .patches = PatchFormat::Halves,
          .weights = {WeightFormat::Winograd},
          .block = 2,
          .tiles = {{8, 2}, {6, 2}},
          .unrolled_steps = {6, 12, 24}};
}

bool suits_winograd(const Window& window) {
  const WindowAxis& x = window.x;
  const std::int64_t panel_bytes = 4 * x.output_size * window.y.extent() * window.channels;
  return !window.depthwise && x.extent() == 3 && x.stride == 1 && x.output_size % 2 == 0 &&
         panel_bytes <= kMostPanelBytes;
}

std::vector<Candidate> candidates_for(const runtime::Routine& routine, const Window& window,
                                      const Method& method, Goal goal) {
  std::vector<Candidate> candidates;
  for (const TileShape tile : method.tiles) {
    // Many filters at a time are for layers that have no pixels to share the weights.
    const bool is_for_one_pixel = tile.pixels == 1 && tile.filters > 1;
    if (tile.filters > window.filters || (is_for_one_pixel && window.pixels() > 1)) continue;
    Candidate candidate = with_tile(routine, window, tile, goal);
    RowPlan& plan = candidate.plan;
    const bool may_copy = routine.instructions == Instructions::Dsp && !window.depthwise &&
                          goal == Goal::Speed &&
                          plan.routine.packing.group_size() <= kMostCopiedBytes;
    if (goal == Goal::Tiles) {
      plan.unrolled_steps = method.unrolled_steps.at(method.unrolled_steps.size() > 1 ? 1 : 0);
      candidates.push_back(candidate);
      continue;
    }
    for (const int steps : method.unrolled_steps) {
      plan.unrolled_steps = steps;
      candidates.push_back(candidate);
      if (may_copy) candidates.emplace_back(candidate).plan.copies_groups = true;
      if (steps * method.block >= routine.packing.depth) break;
    }
  }
  return candidates;
}

}  // namespace paddock::cortex_m::codegen
