// A program in which each chain is one step for the planner, and many calls for the runtime.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/backends/cortex_m/split/tile_code.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "core/memory/schedule/planner.h"
#include "core/memory/split/search.h"
#include "core/memory/split/workspace.h"

namespace paddock::cortex_m {

struct CompiledChain {
  split::Chain chain;
  std::vector<split::Action> actions;
  std::vector<const TileCode*> codes;     // One for each action.
  std::vector<split::KernelNeeds> needs;  // One for each step.
  std::vector<split::Slot> slots;
};

// Declines if some tile has no code.
std::optional<CompiledChain> compile_chain(const split::Network& network,
                                           const split::Segment& segment, TileCompiler& compiler);

struct SplitProgram {
  UnplannedProgram program;
  // For each tensor of the whole program and each Network::scratch_of, the tensor that it lies in.
  std::vector<std::optional<memory::TensorId>> homes;

  std::optional<memory::Address> address_of(memory::TensorId id, const memory::Plan& plan) const {
    return plan.addresses[homes[id].value()];
  }
};

// The chains are in order, and the other steps stay whole.
SplitProgram split_program(const UnplannedProgram& whole,
                           std::span<const CompiledChain* const> chains);

// Replays one of the program's chains at the plan's addresses.
std::optional<std::string> find_fault(const CompiledChain& compiled, const SplitProgram& split,
                                      const memory::Plan& plan);

}  // namespace paddock::cortex_m
