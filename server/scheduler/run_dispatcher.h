// Leases runs to devices, takes their results, and enforces their deadlines. All state is in the
// database, so a worker may make each call on any daemon.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "server/jobs/workflow.h"
#include "server/scheduler/step_runner.h"

namespace paddock::server {

struct FarmSettings {
  // After this long, a lease that was not renewed expires, a silent device is forgotten, and a
  // device that is out of service is tested again.
  Duration lease_duration = std::chrono::seconds(10);
  Duration run_time_limit = std::chrono::minutes(10);
  // A run that no device can serve gets a note after the first, and fails after the second.
  Duration notice_after = std::chrono::seconds(1);
  Duration give_up_after = std::chrono::seconds(30);
  std::uint32_t max_attempts = 3;
  // How many devices there will ever be, if that is known. Once they have connected, a run that
  // they cannot serve fails at once.
  std::optional<std::size_t> all_devices;

  // Several of these fit in a lease.
  Duration heartbeat() const { return lease_duration / 5; }
};

// Any thread may call it. Nothing here waits.
class RunDispatcher {
 public:
  RunDispatcher(FarmSettings settings, const Workflow& workflow, StepRunner& steps)
      : settings_(settings), workflow_(workflow), steps_(steps) {}

  void register_device(const Offer& offer) const;
  void forget(const v1::Device& device) const;
  // The known-answer job if the device is due for it, or else the run whose turn it is.
  std::optional<v1::Lease> grant(const Offer& offer) const;
  // Nothing if the lease has ended, here and below.
  std::optional<Lease> renew(const std::string& lease_id) const;
  std::optional<Lease> find(const std::string& lease_id) const;
  void complete(const std::string& lease_id, const v1::RunResult& result) const;

  // Forgets a worker that is known to be dead, and ends its leases as faults of the farm.
  void lose_worker(const std::string& worker, const std::string& cause) const;
  void expire_leases() const;
  // Forgets silent devices. Adds a note to the runs that no device serves, and later fails them.
  void sweep() const;
  // From now on, a sweep fails every run that no device serves.
  void expect_no_devices() { no_more_devices_ = true; }

 private:
  std::optional<v1::Lease> grant_self_test(const Offer& offer) const;
  std::optional<v1::Lease> grant_run(const Offer& offer, const std::string& job_id) const;
  v1::Lease create_lease(Sql& sql, Lease lease, const PendingRun& run) const;
  void end_self_test(const Lease& lease, const std::optional<std::string>& fault) const;
  void end_run(const Lease& lease, const v1::RunResult& result,
               const std::optional<v1::File>& log) const;
  void lose_run(Sql& sql, JobRecord& record, const v1::Device& device,
                const std::string& cause) const;
  void mark_served(const Needs& needs) const;
  void mark_unserved(const Needs& needs, const std::string& lack, Duration timeout) const;

  FarmSettings settings_;
  const Workflow& workflow_;
  StepRunner& steps_;
  std::atomic<bool> no_more_devices_ = false;
};

}  // namespace paddock::server
