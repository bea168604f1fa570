// Flags that only some jobs can use, such as --memory-mode. Among several jobs, such a flag goes to
// those that can. One that none can use is refused.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/cli/job_flags.h"

namespace paddock::cli {

// In all of these, a job has at most one target.

// Throws BadInput if none of the jobs can use the option. `written` is how the user wrote it.
void refuse_if_idle(const JobOption& option, std::string_view written,
                    std::span<const JobFlags> jobs);

// Likewise for each flag of `given`.
void refuse_idle_flags(const JobFlags& given, std::span<const JobFlags> jobs);

JobFlags without_idle_flags(JobFlags job);

// One job for each target of `run` or `compile`, with the flags that it can use.
std::vector<JobFlags> jobs_by_target(const JobFlags& given);

}  // namespace paddock::cli
