// What `run`, `compile` and `check` do once their flags are read.
#pragma once

#include <functional>
#include <vector>

#include "client/cli/exit_status.h"
#include "client/cli/job_flags.h"

namespace paddock::cli {

enum class Presentation {
  Reports,   // Of one model: each target's report, as it comes.
  Boards,    // Of one model on every preset: one table at the end.
  Overview,  // Of a project: one table at the end.
};

// Submits a job for each target of each model, and presents them in that order. The JUnit and
// Markdown files are written whatever happens, even if `read_models` throws.
ExitStatus run_jobs(const std::function<std::vector<JobFlags>()>& read_models,
                    const CallFlags& call, Presentation presentation);

}  // namespace paddock::cli
