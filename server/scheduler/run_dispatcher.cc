#include "server/scheduler/run_dispatcher.h"

#include <algorithm>
#include <utility>

#include <google/protobuf/util/time_util.h>

#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "server/farm/devices.h"
#include "server/farm/leases.h"
#include "server/jobs/verdicts.h"
#include "server/store/queue.h"

namespace paddock::server {
namespace {

using v1::Job;

constexpr std::uint32_t kDefaultRepeats = 5;
constexpr std::chrono::seconds kDefaultProfileTime{60};
// The worker enforces the time limit. This much more covers its transfers.
constexpr auto kGraceAfterTimeLimit = std::chrono::minutes(2);

google::protobuf::Duration to_duration_message(Duration duration) {
  return google::protobuf::util::TimeUtil::MillisecondsToDuration(duration.count());
}

bool serves_every_project_of(const Offer& offer, const Offer& other) {
  const auto is_served = [&](const std::string& project) {
    return std::ranges::count(offer.projects(), project) > 0;
  };
  return offer.projects().empty() ||
         (!other.projects().empty() && std::ranges::all_of(other.projects(), is_served));
}

// Workers choose their own names, and one must not displace a device that serves other projects.
void check_right_to_name(Sql& sql, const Offer& offer) {
  const DeviceRegistry registry(sql);
  const Member* namesake = registry.find(offer.device());
  if (namesake == nullptr || serves_every_project_of(offer, namesake->offer())) return;
  throw Refusal(Refusal::Reason::AlreadyExists,
                fmt::format("a worker of other projects is connected as {}; choose another --name",
                            offer.device().worker()));
}

struct NextRun {
  bool is_due_for_self_test = false;
  std::optional<std::string> job_id;
};

NextRun find_next_run(Sql& sql, const Offer& offer, WallTime now) {
  const DeviceRegistry registry(sql);
  const Member* member = registry.find(offer.device());
  if (member == nullptr) return {};
  if (member->health() != v1::WorkerDevice::READY) {
    return {.is_due_for_self_test = from_microseconds(member->next_trial()) <= now};
  }
  std::vector<Needs> servable = queue::waiting_needs(sql);
  std::erase_if(servable, [&](const Needs& needs) { return !registry.suits(offer, needs); });
  return {.job_id = queue::next_run(sql, servable)};
}

// The known-answer job's outputs are integers, so comparing their hashes is enough.
std::optional<std::string> find_fault_in_self_test(const Lease& lease,
                                                   const v1::RunResult& result) {
  if (result.has_fault()) return result.fault().cause();
  if (result.measurements().output().sha256() == lease.expected().sha256()) return std::nullopt;
  return "it gave wrong outputs for the known-answer job";
}

v1::RunResult farm_fault(const std::string& cause) {
  v1::RunResult result;
  result.mutable_fault()->set_kind(v1::Fault::FARM);
  result.mutable_fault()->set_cause(cause);
  return result;
}

}  // namespace

// Handing out leases.

void RunDispatcher::register_device(const Offer& offer) const {
  workflow_.database().write_disposable([&](Sql& sql) {
    check_right_to_name(sql, offer);
    save_device(sql, offer, workflow_.now());
  });
}

void RunDispatcher::forget(const v1::Device& device) const {
  workflow_.database().write_disposable([&](Sql& sql) { forget_device(sql, device); });
}

std::optional<v1::Lease> RunDispatcher::grant(const Offer& offer) const {
  for (;;) {
    const NextRun next = workflow_.database().read(
        [&](Sql& sql) { return find_next_run(sql, offer, workflow_.now()); });
    if (next.is_due_for_self_test) return grant_self_test(offer);
    if (!next.job_id) return std::nullopt;
    if (auto lease = grant_run(offer, *next.job_id)) return lease;
  }
}

std::optional<v1::Lease> RunDispatcher::grant_self_test(const Offer& offer) const {
  const StepResponse known = steps_.known_answer(offer.device().cores(0));
  if (known.has_failure()) {
    workflow_.database().write_disposable([&](Sql& sql) {
      record_self_test(sql, offer.device(),
                       "the known-answer job does not compile: " + known.failure().cause(),
                       workflow_.now(), settings_.lease_duration);
    });
  }
  if (!known.has_result()) return std::nullopt;
  Lease lease;
  *lease.mutable_holder() = offer;
  return workflow_.database().write_disposable(
      [&](Sql& sql) { return create_lease(sql, lease, known.result().pending_run()); });
}

std::optional<v1::Lease> RunDispatcher::grant_run(const Offer& offer,
                                                  const std::string& job_id) const {
  std::optional<v1::Lease> granted;
  const bool changed = workflow_.change(job_id, [&](Sql& sql, JobRecord& record) {
    granted.reset();
    Job& job = record.job;
    if (job.state() != Job::WAITING_FOR_WORKER) return false;
    queue::take_turn(sql, record.job);
    if (workflow_.reuse_run(sql, record, offer.device())) return true;

    workflow_.move(sql, record, Job::RUNNING);
    job.set_attempts(job.attempts() + 1);
    job.set_worker(offer.device().worker());
    Lease lease;
    lease.set_job_id(job_id);
    lease.set_project(job.spec().project());
    *lease.mutable_holder() = offer;
    granted = create_lease(sql, std::move(lease), record.work.result().pending_run());
    const std::uint32_t repeats = job.spec().run().repeats();
    granted->set_repeats(repeats == 0 ? kDefaultRepeats : repeats);
    if (job.spec().action() == v1::JobSpec::PROFILE) {
      const std::chrono::seconds asked(job.spec().time_limit_seconds());
      *granted->mutable_time_limit() = to_duration_message(std::min<Duration>(
          asked.count() == 0 ? kDefaultProfileTime : asked, settings_.run_time_limit));
    }
    return true;
  });
  return changed ? granted : std::nullopt;
}

v1::Lease RunDispatcher::create_lease(Sql& sql, Lease lease, const PendingRun& run) const {
  const WallTime now = workflow_.now();
  lease.set_id(random_id());
  *lease.mutable_input() = run.input();
  *lease.mutable_expected() = run.expected();
  lease.set_deadline(to_microseconds(now + settings_.run_time_limit + kGraceAfterTimeLimit));
  add_lease(sql, lease, now + settings_.lease_duration);

  v1::Lease message;
  message.set_id(lease.id());
  message.set_job_id(lease.job_id());
  message.set_core(run.core());
  *message.mutable_input() = run.input();
  *message.mutable_time_limit() = to_duration_message(settings_.run_time_limit);
  *message.mutable_duration() = to_duration_message(settings_.lease_duration);
  message.set_repeats(1);
  return message;
}

std::optional<Lease> RunDispatcher::renew(const std::string& lease_id) const {
  return workflow_.database().write_disposable([&](Sql& sql) {
    std::optional<Lease> lease = read_lease(sql, lease_id);
    if (lease) {
      const WallTime now = workflow_.now();
      extend_lease(sql, lease_id,
                   std::min(now + settings_.lease_duration, from_microseconds(lease->deadline())));
      save_device(sql, lease->holder(), now);
    }
    return lease;
  });
}

std::optional<Lease> RunDispatcher::find(const std::string& lease_id) const {
  return workflow_.database().read([&](Sql& sql) { return read_lease(sql, lease_id); });
}

// Ending them.

void RunDispatcher::complete(const std::string& lease_id, const v1::RunResult& result) const {
  const std::optional<Lease> lease = find(lease_id);
  if (!lease) return;
  if (lease->job_id().empty()) {
    end_self_test(*lease, find_fault_in_self_test(*lease, result));
    return;
  }
  const ProjectBlobs& project_blobs = workflow_.project_blobs();
  if (const v1::Blob& output = result.measurements().output();
      result.has_measurements() && !project_blobs.has(lease->project(), output)) {
    throw Refusal(Refusal::Reason::NotFound, "the run's output has not been uploaded");
  }
  std::optional<v1::File> log;
  if (!result.log().empty()) {
    Blobs::Writer writer(project_blobs.blobs());
    writer.append(result.log());
    log = make_file("target.log", project_blobs.commit(writer, {.project = lease->project()}));
  }
  end_run(*lease, result, log);
}

void RunDispatcher::end_self_test(const Lease& lease,
                                  const std::optional<std::string>& fault) const {
  workflow_.database().write_disposable([&](Sql& sql) {
    if (!end_lease(sql, lease.id())) return;
    record_self_test(sql, lease.holder().device(), fault, workflow_.now(),
                     settings_.lease_duration);
  });
}

void RunDispatcher::end_run(const Lease& lease, const v1::RunResult& result,
                            const std::optional<v1::File>& log) const {
  const v1::Device& device = lease.holder().device();
  const v1::Fault& fault = result.fault();
  workflow_.change(lease.job_id(), [&](Sql& sql, JobRecord& record) {
    if (!end_lease(sql, lease.id())) return false;
    record.work.clear_log();
    if (log) *record.work.mutable_log() = *log;
    if (result.has_measurements()) {
      workflow_.move(sql, record, Job::CHECKING);
      *record.work.mutable_device() = device;
      *record.work.mutable_measurements() = result.measurements();
    } else if (fault.kind() == v1::Fault::FARM) {
      lose_run(sql, record, device, fault.cause());
    } else if (record.job.spec().action() == v1::JobSpec::PROFILE) {
      // A user's program that crashes says nothing of the device's health.
      workflow_.fail(sql, record, explain_program_fault(fault));
    } else {
      if (fault.kind() != v1::Fault::NO_ROOM && fault.kind() != v1::Fault::UNSUPPORTED)
        record_job(sql, device, fault.cause());
      workflow_.fail(sql, record, explain_fault(fault, record.work.result().report()));
    }
    return true;
  });
}

void RunDispatcher::lose_run(Sql& sql, JobRecord& record, const v1::Device& device,
                             const std::string& cause) const {
  const std::string fault = fmt::format("attempt {} failed on worker {}: {}", record.job.attempts(),
                                        device.worker(), cause);
  sql.after_commit([this, id = record.job.id(), fault] {
    log::write(log::Level::Warning, fault, id);
    workflow_.metrics().count_farm_fault();
  });
  record_job(sql, device, cause);
  *record.work.add_lost_by() = name_of(device);
  if (std::cmp_less(record.work.lost_by_size(), settings_.max_attempts)) {
    workflow_.move(sql, record, Job::WAITING_FOR_WORKER);
    record.job.set_note(fault);
  } else {
    workflow_.fail(
        sql, record,
        make_failure(v1::Failure::FARM_FAULT, fault, "Mend the worker, and submit again."));
  }
}

// Its devices go first, so that a call that it has left waiting is granted nothing. The signal ends
// such calls.
void RunDispatcher::lose_worker(const std::string& worker, const std::string& cause) const {
  for (const Lease& lease : workflow_.database().write_disposable([&](Sql& sql) {
         forget_worker(sql, worker);
         sql.notify(kRunsTopic);
         return all_leases(sql);
       })) {
    if (lease.holder().device().worker() == worker) complete(lease.id(), farm_fault(cause));
  }
}

// Deadlines.

void RunDispatcher::expire_leases() const {
  const WallTime now = workflow_.now();
  for (const Lease& lease :
       workflow_.database().read([&](Sql& sql) { return leases_expired_at(sql, now); })) {
    const bool overdue = from_microseconds(lease.deadline()) <= now;
    complete(lease.id(), farm_fault(overdue ? "it ignored the time limit" : "it fell silent"));
  }
}

void RunDispatcher::sweep() const {
  const auto [registry, waiting] = workflow_.database().write_disposable([&](Sql& sql) {
    forget_devices_silent_since(sql, workflow_.now() - settings_.lease_duration);
    return std::pair(DeviceRegistry(sql), queue::waiting_needs(sql));
  });
  const bool no_more_devices =
      no_more_devices_ || (settings_.all_devices && registry.size() >= *settings_.all_devices);
  for (const Needs& needs : waiting) {
    if (registry.capable(needs).empty()) {
      mark_unserved(needs, registry.explain_no_device(needs),
                    no_more_devices ? Duration() : settings_.give_up_after);
    } else {
      mark_served(needs);
    }
  }
}

void RunDispatcher::mark_served(const Needs& needs) const {
  const auto unserved = [&](Sql& sql) { return queue::unserved_runs(sql, needs); };
  for (const std::string& id : workflow_.database().read(unserved)) {
    workflow_.change(id, [](Sql&, JobRecord& record) {
      if (std::exchange(record.unserved_since, {}) == WallTime()) return false;
      record.job.clear_note();
      return true;
    });
  }
}

void RunDispatcher::mark_unserved(const Needs& needs, const std::string& lack,
                                  Duration timeout) const {
  const WallTime now = workflow_.now();
  const std::vector<std::string> due = workflow_.database().write_disposable([&](Sql& sql) {
    queue::mark_unserved(sql, needs, now);
    return queue::overdue_runs(sql, needs, now - timeout, now - settings_.notice_after);
  });
  for (const std::string& id : due) {
    workflow_.change(id, [&](Sql& sql, JobRecord& record) {
      if (record.unserved_since == WallTime()) return false;
      record.job.set_note(lack);
      if (now - record.unserved_since < timeout || workflow_.stand_in(sql, record)) return true;
      // A finished program cannot be compiled.
      const bool is_compiled_here = record.work.result().pending_run().has_expected();
      workflow_.fail(
          sql, record,
          make_failure(v1::Failure::NO_WORKER, lack,
                       fmt::format("Start a paddock-worker with such a device{}.",
                                   is_compiled_here ? ", or only compile the model" : "")));
      return true;
    });
  }
}

}  // namespace paddock::server
