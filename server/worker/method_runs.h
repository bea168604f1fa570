#pragma once

#include "server/worker/driver.h"

namespace paddock::server {

// Makes the request's calls. A driver times the first call of a run, so each timed call of a
// program with several methods then gets a run of its own.
RunReply run_and_time_methods(const Driver& driver, RunRequest request,
                              const std::stop_token& stop);

}  // namespace paddock::server
