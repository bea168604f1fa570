#include "server/scheduler/scheduler.h"

#include <algorithm>
#include <utility>

#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/farm/leases.h"
#include "server/jobs/cache.h"
#include "server/jobs/state.h"
#include "server/scheduler/request_checks.h"
#include "server/store/queue.h"

namespace paddock::server {
namespace {

using v1::Job;

constexpr Duration kLongestSweepPeriod{500};

Time deadline_after(Duration timeout) { return std::chrono::steady_clock::now() + timeout; }

JobRecord new_job_record(v1::JobSpec spec, const Submitter& submitter, WallTime now) {
  JobRecord record;
  record.job.set_id(random_id());
  *record.job.mutable_spec() = std::move(spec);
  record.job.set_state(Job::QUEUED);
  record.job.set_revision(1);
  record.job.set_submitter(submitter.name);
  *record.job.mutable_created() = to_timestamp(now);
  record.work.set_since(to_microseconds(now));
  return record;
}

std::optional<Job> find_earlier_submit(Sql& sql, const v1::JobSpec& spec,
                                       const std::string& request_id) {
  if (request_id.empty()) return std::nullopt;
  std::optional<Job> earlier = find_request(sql, spec.project(), request_id);
  if (earlier && earlier->spec().SerializeAsString() != spec.SerializeAsString()) {
    throw Refusal(Refusal::Reason::AlreadyExists,
                  fmt::format("job {} has that request id and another spec", earlier->id()));
  }
  return earlier;
}

}  // namespace

Scheduler::Scheduler(const SchedulerSettings& settings, Workflow::Parts parts, Pool& pool)
    : settings_(settings),
      workflow_(std::move(parts)),
      steps_(settings.steps, settings.farm.lease_duration, workflow_, pool),
      dispatcher_(settings.farm, workflow_, steps_) {
  if (settings_.alone) recover();
}

// No attempt is counted against a run, and a job that another build compiled starts again, as this
// build's firmware may not take its program.
void Scheduler::recover() const {
  const Tools tools = workflow_.tools();
  const std::vector<std::string> started = database().write([](Sql& sql) {
    forget_all_devices(sql);
    end_all_leases(sql);
    return queue::started_jobs(sql);
  });
  for (const std::string& id : started) {
    workflow_.change(id, [&](Sql& sql, JobRecord& record) {
      const Job::State state = record.job.state();
      if (state == Job::COMPILING ||
          record.work.compile_key() != compile_key(record.job.spec(), tools.versions)) {
        record.work.clear_result();
        workflow_.move(sql, record, Job::QUEUED);
      } else if (state == Job::RUNNING) {
        workflow_.move(sql, record, Job::WAITING_FOR_WORKER);
      }
      record.job.clear_note();
      record.claim.clear();
      record.unserved_since = {};
      return true;
    });
  }
}

// Clients.

Job Scheduler::submit(v1::JobSpec spec, const std::string& request_id, const Submitter& submitter,
                      const v1::Lineage& lineage) {
  refuse_from(Phase::Draining);
  fill_in_defaults(spec);
  check_spec(spec, request_id);
  check_lineage(lineage);
  JobRecord fresh = new_job_record(std::move(spec), submitter, workflow_.now());
  const v1::JobSpec& asked = fresh.job.spec();
  if (asked.baseline().has_report()) {
    *fresh.work.mutable_baseline() = read_baseline_file(asked, workflow_.project_blobs());
  }
  if (asked.baseline().has_branch()) *fresh.work.mutable_lineage() = lineage;
  JobKeys keys{submitter.token_id, request_id, share_key(fresh.job)};
  const Tools tools = workflow_.tools();

  return database().write([&](Sql& sql) {
    JobRecord record = fresh;
    record.sequence = take_sequence(sql);
    if (auto earlier = find_earlier_submit(sql, asked, request_id)) return *std::move(earlier);
    check_files(sql, asked, workflow_.project_blobs());
    sql.after_commit([&] {
      workflow_.metrics().count_submitted();
      log::write(log::Level::Info, "submitted, " + asked.model().name(), fresh.job.id());
    });
    workflow_.reuse_compile(sql, record, tools);
    if (!is_final(record.job.state())) check_limits(sql, submitter, asked.project());
    keys.place = place_commit(sql, asked, lineage, record.sequence, workflow_.now());
    add_job(sql, record, keys);
    return std::move(record.job);
  });
}

void Scheduler::check_limits(Sql& sql, const Submitter& submitter,
                             const std::string& project) const {
  const v1::Project storage = workflow_.project_blobs().quotas().read(sql, project);
  try {
    require_room_for_job(storage);
  } catch (const Refusal&) {
    workflow_.metrics().count_refusal("storage");
    throw;
  }
  const auto refuse = [&](const char* limit, const std::string& cause) {
    workflow_.metrics().count_refusal(limit);
    throw Refusal(Refusal::Reason::OverLimit, cause + "; submit again when some have finished");
  };
  if (const std::size_t jobs = queue::count_unfinished(sql);
      jobs >= settings_.max_unfinished_jobs) {
    refuse("queue", fmt::format("the queue is full, with {} unfinished jobs", jobs));
  }
  if (submitter.token_id.empty()) return;
  const std::size_t quota = submitter.max_unfinished_jobs != 0
                                ? submitter.max_unfinished_jobs
                                : settings_.max_unfinished_jobs_per_token;
  if (queue::count_unfinished(sql, submitter.token_id) >= quota) {
    refuse("token", fmt::format("the token has its quota of {} unfinished jobs", quota));
  }
}

Job Scheduler::get(const std::string& id) const {
  return database().read([&](Sql& sql) { return read_job(sql, id); });
}

Job Scheduler::wait(const std::string& id, std::uint64_t seen, Duration timeout) const {
  const Time deadline = deadline_after(timeout);
  Signals::Subscription changes(database().signals(), job_topic(id));
  for (;;) {
    Job job = get(id);
    if (job.revision() > seen || is_final(job.state())) return job;
    refuse_from(Phase::Stopped);
    if (changes.wait_until(deadline)) continue;
    const std::scoped_lock lock(mutex_);
    if (outage_) throw Refusal(*outage_);
    return job;
  }
}

Job Scheduler::cancel(const std::string& id) {
  workflow_.change(id, [&](Sql& sql, JobRecord& record) {
    workflow_.cancel(sql, record);
    return true;
  });
  return get(id);
}

Job Scheduler::edit_finished(const std::string& id, const std::function<void(Job&)>& edit,
                             const std::function<void(Sql&, const Job&)>& confirm) {
  return database().write([&](Sql& sql) {
    JobRecord record = lock_finished(sql, id);
    edit(record.job);
    save_job(sql, record);
    confirm(sql, record.job);
    return std::move(record.job);
  });
}

// Workers.

std::optional<v1::Lease> Scheduler::acquire(const v1::Device& device,
                                            const std::vector<std::string>& projects,
                                            Duration timeout, const std::function<bool()>& gone) {
  check_device(device);
  refuse_from(Phase::Draining);
  Offer offer;
  *offer.mutable_device() = device;
  offer.mutable_projects()->Assign(projects.begin(), projects.end());
  const Time deadline = deadline_after(std::min(timeout, settings_.farm.heartbeat()));
  Signals::Subscription runs(database().signals(), kRunsTopic);
  dispatcher_.register_device(offer);
  for (bool patient = true; !gone(); patient = runs.wait_until(deadline)) {
    refuse_from(Phase::Draining);
    if (!patient) return std::nullopt;
    if (auto lease = dispatcher_.grant(offer)) return lease;
    if (deadline <= deadline_after({})) return std::nullopt;
  }
  dispatcher_.forget(device);
  return std::nullopt;
}

bool Scheduler::renew(const std::string& lease_id, Duration timeout) {
  const Time deadline = deadline_after(std::min(timeout, settings_.farm.heartbeat()));
  const std::optional<Lease> lease = dispatcher_.renew(lease_id);
  if (!lease) return false;
  Signals::Subscription changes(database().signals(), job_topic(lease->job_id()));
  do {
    refuse_from(Phase::Stopped);
    if (!dispatcher_.find(lease_id)) return false;
  } while (changes.wait_until(deadline));
  return true;
}

void Scheduler::complete(const std::string& lease_id, const v1::RunResult& result) {
  check_run_result(result);
  // A worker that this daemon has stopped is not at fault, and the next start retries its run.
  if (settings_.alone) refuse_from(Phase::Stopped);
  dispatcher_.complete(lease_id, result);
}

void Scheduler::lose_worker(const std::string& worker, const std::string& cause) {
  try {
    dispatcher_.lose_worker(worker, cause);
  } catch (const std::exception& error) {
    log::error("cannot end the leases of worker {}: {}", worker, error.what());
  }
}

// Operators.

std::vector<DeviceStatus> Scheduler::devices() const { return database().read(list_devices); }

std::vector<v1::QueueDepth> Scheduler::queue_depths() const {
  return database().read(queue::count_by_state_and_target);
}

std::optional<std::string> Scheduler::why_not_ready() const {
  try {
    refuse_from(Phase::Draining);
    database().read([](Sql& sql) { sql.query("SELECT value FROM counters"); });
    workflow_.project_blobs().blobs().check_reach();
  } catch (const std::exception& error) {
    return error.what();
  }
  const std::scoped_lock lock(mutex_);
  if (outage_) return outage_->what();
  return std::nullopt;
}

std::string Scheduler::metrics_text() const {
  Metrics::Snapshot snapshot{.ready = !why_not_ready()};
  try {
    database().read([&](Sql& sql) {
      snapshot.queue = queue::count_by_state_and_target(sql);
      snapshot.devices = list_devices(sql);
      if (const auto oldest = queue::oldest_unfinished(sql))
        snapshot.oldest = workflow_.now() - *oldest;
    });
    snapshot.counted = true;
  } catch (const Refusal&) {
    snapshot.ready = false;
  }
  return workflow_.metrics().text(snapshot);
}

// The daemon's own work.

void Scheduler::work(const std::stop_token& stop) {
  Signals::Subscription steps(database().signals(), kStepsTopic);
  const std::stop_callback wake(stop, [&] { database().signals().raise(kStepsTopic); });
  const Duration period = std::min(kLongestSweepPeriod, settings_.farm.heartbeat());
  for (Time next_sweep = deadline_after(period); !stop.stop_requested();) {
    attempt([&] {
      if (next_sweep <= deadline_after({})) {
        next_sweep = deadline_after(period);
        sweep();
      }
      advance();
    });
    steps.wait_until(next_sweep);
  }
  attempt([&] { steps_.release_own_claims(); });
}

void Scheduler::attempt(const std::function<void()>& action) {
  std::optional<Refusal> outage;
  try {
    action();
  } catch (const Refusal& refusal) {
    outage = refusal;
  } catch (const std::exception& error) {
    outage.emplace(Refusal::Reason::Unavailable, "the daemon has a fault", error.what());
  }
  if (outage) grace_until_ = workflow_.now() + settings_.farm.lease_duration;
  const std::scoped_lock lock(mutex_);
  if (outage && !outage_) log::error("jobs cannot go on: {}", outage->what());
  if (!outage && outage_) log::info("jobs go on again");
  outage_ = std::move(outage);
}

// While it drains, a lone daemon still checks the runs in flight. In a cluster, the others do.
void Scheduler::advance() {
  using enum StepRunner::Intake;
  const Phase phase = phase_;
  const bool finishes_runs = phase == Phase::Draining && settings_.alone;
  steps_.advance(phase == Phase::Serving ? Everything : finishes_runs ? Checks : Nothing);
  drained_ = phase != Phase::Serving && steps_.idle() &&
             !(finishes_runs && database().read(queue::has_started_runs));
}

void Scheduler::sweep() {
  steps_.renew_claims();
  steps_.publish_progress();
  if (workflow_.now() < grace_until_) return;
  steps_.release_expired_claims();
  dispatcher_.expire_leases();
  // Devices fall silent when a draining daemon turns them away.
  if (phase_ == Phase::Serving) dispatcher_.sweep();
}

void Scheduler::drain() {
  phase_ = Phase::Draining;
  database().signals().raise_all();
}

void Scheduler::stop() {
  phase_ = Phase::Stopped;
  database().signals().raise_all();
}

void Scheduler::refuse_from(Phase phase) const {
  if (phase_ >= phase) throw Refusal(Refusal::Reason::Unavailable, "the daemon is stopping");
}

}  // namespace paddock::server
