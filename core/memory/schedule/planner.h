// Orders a program's steps and gives its tensors their addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory/memory_map.h"
#include "core/memory/options.h"
#include "core/memory/schedule/workload.h"
#include "core/target/target.h"

namespace paddock::memory {

struct Address {
  std::uint32_t mem_id = 1;
  std::uint64_t offset = 0;

  bool operator==(const Address&) const = default;
};

struct Plan {
  // The steps to run. Copies that the addresses make needless are left out.
  std::vector<StepId> order;
  // One for each tensor. Absent for constants, and for inputs and outputs that are not planned.
  std::vector<std::optional<Address>> addresses;
  memory::MemoryMap map;  // Its steps index `order`.
};

// Throws DoesNotFit if a region is too small, and BadInput if the options contradict each other or
// name what is not there.
Plan plan_memory(const Workload& workload, const std::vector<Region>& regions,
                 const memory::Options& options);

// Like plan_memory, but a region that is too small gets what it needs. It then uses more than its
// capacity.
Plan plan_closest(const Workload& workload, const std::vector<Region>& regions,
                  const memory::Options& options);

// Like plan_memory, but ignores options that match nothing. It is for one of several workloads that
// share their options.
Plan plan_leniently(const Workload& workload, const std::vector<Region>& regions,
                    const memory::Options& options);
// Likewise for plan_closest.
Plan plan_closest_leniently(const Workload& workload, const std::vector<Region>& regions,
                            const memory::Options& options);

}  // namespace paddock::memory
