// What the API asks of the service. It keeps no job in memory, so any number of daemons may each
// have one over the same database.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "server/common/refusal.h"
#include "server/farm/devices.h"
#include "server/jobs/workflow.h"
#include "server/scheduler/run_dispatcher.h"
#include "server/scheduler/step_runner.h"

namespace paddock::server {

struct SchedulerSettings {
  FarmSettings farm;
  StepSettings steps;
  std::size_t max_unfinished_jobs = 10'000;
  std::size_t max_unfinished_jobs_per_token = 1000;
  // No other daemon uses the database, so whatever was claimed before this one started is free.
  bool alone = true;
};

// Empty without tokens.
struct Submitter {
  std::string token_id;
  std::string name;
  std::uint32_t max_unfinished_jobs = 0;  // The default, if zero.
};

// Any thread may call it. A request that cannot be taken is a Refusal. It does not check access
// rights; the Service does.
class Scheduler {
 public:
  Scheduler(const SchedulerSettings& settings, Workflow::Parts parts, Pool& pool);

  // Fills in the spec's defaults, and returns once the job is safely stored.
  v1::Job submit(v1::JobSpec spec, const std::string& request_id = {},
                 const Submitter& submitter = {}, const v1::Lineage& lineage = {});
  v1::Job get(const std::string& id) const;
  // The job, once it has finished or its revision is past `seen`, or after the timeout.
  v1::Job wait(const std::string& id, std::uint64_t seen, Duration timeout) const;
  v1::Job cancel(const std::string& id);
  // `confirm` sees the database with the edit in it, and undoes the edit by throwing.
  v1::Job edit_finished(const std::string& id, const std::function<void(v1::Job&)>& edit,
                        const std::function<void(Sql&, const v1::Job&)>& confirm);

  // The calls of worker.proto. A device serves the projects given, or all if none is. One whose
  // caller has `gone` gets no lease. No call waits so long that a lease could expire meanwhile.
  std::optional<v1::Lease> acquire(const v1::Device& device,
                                   const std::vector<std::string>& projects, Duration timeout,
                                   const std::function<bool()>& gone);
  bool renew(const std::string& lease_id, Duration timeout);
  void complete(const std::string& lease_id, const v1::RunResult& result);
  std::optional<Lease> find_lease(const std::string& id) const { return dispatcher_.find(id); }

  std::vector<DeviceStatus> devices() const;
  std::vector<v1::QueueDepth> queue_depths() const;
  // Why this daemon should be sent no new work. Nothing if it is ready.
  std::optional<std::string> why_not_ready() const;
  // In Prometheus's text format.
  std::string metrics_text() const;

  // The daemon's own share of the work, for one thread: calls the two below as they are needed.
  void work(const std::stop_token& stop);
  void advance();
  // Renews this daemon's claims, and acts on the deadlines that have passed.
  void sweep();

  // The worker has died. Its runs are tried again at once, or else when their leases expire.
  void lose_worker(const std::string& worker, const std::string& cause);
  void expect_no_workers() { dispatcher_.expect_no_devices(); }
  // Takes no more jobs, compiles or runs, and lets those that have started end.
  void drain();
  bool drained() const { return drained_; }
  // Refuses every call that would wait or start something. Unfinished jobs stay in the database.
  void stop();

 private:
  enum class Phase : std::uint8_t { Serving, Draining, Stopped };

  Database& database() const { return workflow_.database(); }
  void refuse_from(Phase phase) const;
  void recover() const;
  void check_limits(Sql& sql, const Submitter& submitter, const std::string& project) const;
  void attempt(const std::function<void()>& action);

  SchedulerSettings settings_;
  Workflow workflow_;
  StepRunner steps_;
  RunDispatcher dispatcher_;
  std::atomic<Phase> phase_ = Phase::Serving;
  std::atomic<bool> drained_ = false;
  // After a database outage, no lease or claim expires until its holder has had time to renew it.
  WallTime grace_until_;
  mutable std::mutex mutex_;
  std::optional<Refusal> outage_;  // Why jobs cannot go on at present.
};

}  // namespace paddock::server
