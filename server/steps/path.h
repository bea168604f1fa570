// Says which way a call went through the branches and loops of a program.
#pragma once

#include <cstdint>
#include <span>

#include "paddock/v1/report.pb.h"

namespace paddock::server {

// Sets `path` from the layers' runs. It stays empty for a program without control flow.
void describe_path(v1::Profile& profile);

// Makes the layers' macs and estimated cycles those of so many runs, and describes that path.
void follow_path(v1::Profile& profile, std::span<const std::uint64_t> layer_runs);

}  // namespace paddock::server
