// Says which way a call went through the branches and loops of a program.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "paddock/v1/report.pb.h"

namespace paddock::server {

// Sets `path` from the layers' runs. It stays empty for a program without control flow.
void describe_path(v1::Profile& profile);

// Makes the layers' macs and estimated cycles those of so many runs, and describes that path.
void follow_path(v1::Profile& profile, std::span<const std::uint64_t> layer_runs);

// The runs of each layer, from those of a .pte's instructions. A delegate's call has many layers.
std::vector<std::uint64_t> runs_by_layer(const v1::Profile& profile,
                                         std::span<const std::uint64_t> instruction_runs);

// Makes the cycles the sum of the estimates for the layers whose runs are known. That lacks at
// least the CPU's copies, so it is not complete.
void add_up_estimates(v1::Profile& profile);

}  // namespace paddock::server
