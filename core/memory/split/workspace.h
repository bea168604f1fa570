// The buffers of a chain's tiles and scratch, and what the chain costs with them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/memory/split/chain.h"

namespace paddock::split {

inline constexpr std::size_t kMaxInPlaceSources = 64;

// What the kernels of one step ask and allow, over all of its tiles.
struct KernelNeeds {
  std::int64_t scratch_bytes = 0;
  std::uint64_t in_place = 0;  // A bit for each source at whose address the result may start.

  bool may_overwrite(std::size_t source) const {
    return source < kMaxInPlaceSources && (in_place >> source & 1) != 0;
  }
};

// What the whole steps suggest, for each step of the chain from its first.
std::vector<KernelNeeds> likely_needs(const Chain& chain);

// Bytes that tiles and scratch use in turn within a pass. The planner gives it an address.
struct Slot {
  struct Occupant {
    TensorId tensor = 0;  // Or Network::scratch_of a step.
    std::int64_t bytes = 0;
    StepId first = 0;
    StepId last = 0;
  };

  std::int64_t bytes = 0;
  double traffic = 0;
  std::vector<Occupant> occupants;
};

std::vector<Slot> assign_slots(const Chain& chain, std::span<const KernelNeeds> needs);

// Without waiting for memory.
double cycles_of(const Chain& chain);
// Of the sources, the whole results and the slots. A slot goes by its first occupant.
std::vector<Traffic> traffic_of(const Chain& chain, std::span<const Slot> slots);
// All that is alive while the chain runs.
Load peak_of(const Chain& chain, std::span<const Slot> slots);

}  // namespace paddock::split
