// Decides whether and how to split a program's tensors, and plans its memory.
#pragma once

#include <vector>

#include "core/backends/cortex_m/split/tile_code.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "core/backends/program.h"
#include "core/memory/options.h"
#include "core/memory/schedule/planner.h"
#include "core/target/target.h"

namespace paddock::cortex_m {

struct ScheduledProgram {
  UnplannedProgram program;
  memory::Plan plan;  // If no schedule fits, it is the closest one's, and overfills a region.
  std::vector<ScheduleFacts> schedules;  // Empty if whole tensors left nothing to wish for.
  bool is_split_for_speed = false;       // Whole tensors would fit too.
  bool suits = false;                    // It fits the regions and meets the budgets.
};

// In all regions together.
std::uint64_t ram_of(const memory::Plan& plan);

// Of the schedules that fit the regions and meet the budgets, the fastest, or the smallest if the
// options ask for that. If none meets the budgets, the one that comes closest.
ScheduledProgram schedule_program(UnplannedProgram whole, const Target& target,
                                  const memory::Options& options, SelectKernels select,
                                  bool splits_to_fit = true);

}  // namespace paddock::cortex_m
