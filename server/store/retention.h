// Deletes old jobs and cached results, and the blobs that none of the rest names. Unfinished jobs
// and baselines stay for ever: a baseline is an accepted job, or one that succeeded in its series
// and action and that no later success, of a commit at least as new, has replaced.
//
// It all happens in short transactions, so any number of daemons may do it while they serve.
#pragma once

#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>

#include "server/store/project_blobs.h"

namespace paddock::server {

// Jobs and cached results from before the cutoff go. A blob that nothing names goes once it has not
// been used since then, or for a day.
void collect_garbage(Database& database, const ProjectBlobs& project_blobs, WallTime cutoff,
                     const std::stop_token& stop = {});

// The same for one project, whose blobs stop counting at once and are removed at the next
// collection. Those of the last ten minutes stay. Returns how many jobs it deleted.
std::size_t prune_project(Database& database, const ProjectBlobs& project_blobs,
                          const std::string& project, WallTime cutoff);

// No job that was submitted to the project after this has been deleted.
WallTime retained_since(Sql& sql, const std::string& project);

// Collects at once, and then from time to time until it is stopped. Without a time of retention,
// every job stays.
void keep_collecting(Database& database, const ProjectBlobs& project_blobs,
                     std::optional<Duration> retention, const std::stop_token& stop);

}  // namespace paddock::server
