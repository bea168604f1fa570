// Turns a user's placements, pins and bars into a rule for each tensor.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/memory/options.h"
#include "core/memory/schedule/workload.h"
#include "core/target/target.h"

namespace paddock::memory {

using RegionSet = std::bitset<kMaxMemId>;  // By position among the target's regions.

struct Rule {
  RegionSet regions;  // Where the tensor may lie; nowhere if it is not planned.
  std::optional<std::uint64_t> offset;
  const memory::Placement* placement = nullptr;  // The option that says so, if one does.

  bool planned() const { return regions.any(); }
};

// For messages: [option place=conv=fast@64].
std::string ref_to(const memory::Placement& placement);

bool matches(const memory::Bar& bar, const Step& step);

// Refuses a placement or a bar that applies to nothing in any of the workloads: it is a slip.
void check_options_apply(std::span<const Workload> workloads, const memory::Options& options);

// Of two placements that match a tensor, the later counts. Contradictions are refused.
std::vector<Rule> resolve_rules(const Workload& workload, const std::vector<Region>& regions,
                                const memory::Options& options);

}  // namespace paddock::memory
