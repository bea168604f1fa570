// What happens to a job, whichever daemon, worker or client causes it. All state is in the
// database: each change locks one job, moves it as far as it can go, and stores it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/jobs/job_records.h"
#include "server/jobs/metrics.h"
#include "server/jobs/tools.h"
#include "server/store/project_blobs.h"

namespace paddock::server {

// Any thread may call it.
class Workflow {
 public:
  struct Parts {
    Database& database;
    const ProjectBlobs& project_blobs;
    Metrics& metrics;
    Clock clock = wall_time;
    std::function<Tools()> find_tools = installed_tools;
    // The daemon starts a worker itself, so a run waits for that even before it has connected.
    bool has_local_worker = false;
    // It is a private daemon on a machine without QEMU, so no device will ever connect.
    bool lacks_qemu = false;
  };
  // Returns whether it has changed the record.
  using Change = std::function<bool(Sql&, JobRecord&)>;

  explicit Workflow(Parts parts) : parts_(std::move(parts)) {}

  Database& database() const { return parts_.database; }
  const ProjectBlobs& project_blobs() const { return parts_.project_blobs; }
  Metrics& metrics() const { return parts_.metrics; }
  WallTime now() const { return parts_.clock(); }
  Tools tools() const { return parts_.find_tools(); }

  // In a transaction of its own, unless the job has finished. Returns whether it changed. Only a
  // transient error is thrown. Any other fails the job, so that it cannot block the queue.
  bool change(const std::string& id, const Change& change) const;

  // The rest are for use inside a change.

  // Each goes on from the cache if that holds the result, and returns whether it did.
  bool reuse_compile(Sql& sql, JobRecord& record, const Tools& tools) const;
  bool reuse_run(Sql& sql, JobRecord& record, const v1::Device& device) const;
  // Goes on from the record's result: to the verdict, or to a run.
  void proceed(Sql& sql, JobRecord& record) const;
  // For a run that no device serves. Returns whether the host's outputs could take its place.
  bool stand_in(Sql& sql, JobRecord& record) const;
  // Clears the note, and ends whatever claim or lease the old state had.
  void move(Sql& sql, JobRecord& record, v1::Job::State state) const;
  void fail(Sql& sql, JobRecord& record, v1::Failure failure) const;
  void cancel(Sql& sql, JobRecord& record) const;

 private:
  bool apply(const std::string& id, const Change& change) const;
  bool take_from_cache(Sql& sql, JobRecord& record, const std::string& key,
                       const char* stage) const;
  void request_run(Sql& sql, JobRecord& record) const;
  void close_stage(Sql& sql, JobRecord& record) const;
  void judge_and_finish(Sql& sql, JobRecord& record) const;
  void finish(Sql& sql, JobRecord& record, v1::Job::State state) const;

  Parts parts_;
};

}  // namespace paddock::server
