// Deletes old jobs and cached results, and the blobs that none of the rest names. Unfinished jobs
// and baselines stay for ever: a baseline is an accepted job, or one that succeeded in its series
// and action and that no later success, of a commit at least as new, has replaced.
//
// It all happens in short transactions, so any number of daemons may do it while they serve.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>

#include "server/store/project_blobs.h"

namespace paddock::server {

// Counted from the job's submit. It bounds how many later results have to be kept and read.
inline constexpr std::chrono::days kLifeOfAcceptance{30};

// Jobs and cached results from before the cutoff go. A blob that nothing names goes once it has not
// been used since then, or for a day.
void collect_garbage(Database& database, const ProjectBlobs& project_blobs, WallTime cutoff,
                     const std::stop_token& stop = {});

// The same for one project, whose blobs stop counting at once and are removed at the next
// collection. Those of the last ten minutes stay, and so do the results that show whether an
// acceptance has been used up. Returns how many jobs it deleted.
std::size_t prune_project(Database& database, const ProjectBlobs& project_blobs,
                          const std::string& project, WallTime cutoff);

// `collect_garbage` has deleted no job that was submitted after this.
WallTime retained_since(Sql& sql);

// A daemon's collections. Without a time of retention, every job stays.
class Collector {
 public:
  Collector(Database& database, const ProjectBlobs& project_blobs,
            std::optional<Duration> retention)
      : database_(database), project_blobs_(project_blobs), retention_(retention) {}

  // Finding the blobs that nothing names means reading every job, so it does that once a day.
  void collect(const std::stop_token& stop = {});
  // Collects at once, and then from time to time until it is stopped.
  void keep_collecting(const std::stop_token& stop);

 private:
  Database& database_;
  const ProjectBlobs& project_blobs_;
  std::optional<Duration> retention_;
  WallTime next_search_;
};

}  // namespace paddock::server
