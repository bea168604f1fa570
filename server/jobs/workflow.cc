#include "server/jobs/workflow.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/target/cores.h"
#include "report/figures.h"
#include "report/outcome.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "server/farm/devices.h"
#include "server/farm/leases.h"
#include "server/jobs/cache.h"
#include "server/jobs/state.h"
#include "server/jobs/verdicts.h"

namespace paddock::server {
namespace {

using v1::Job;

constexpr const char* kInstallQemu = "sudo apt-get install qemu-system-arm";

bool is_for_npu(const PendingRun& run) { return find_core(run.core()) == nullptr; }

void use_host_outputs(Result& result, bool lacks_qemu) {
  const PendingRun& run = result.pending_run();
  *result.add_artifacts() = run.host_outputs();
  v1::Report& report = *result.mutable_report();
  report.mutable_execution()->set_driver("host");
  report.mutable_execution()->set_calls(std::max(run.calls(), run.all_calls()));
  report.mutable_execution()->set_seeded_inputs(run.seeded_inputs());
  if (lacks_qemu && !is_for_npu(run)) report.mutable_execution()->set_install_command(kInstallQemu);
  if (is_for_npu(run)) {
    report.add_notes(fmt::format(
        "No connected worker runs {}, so the outputs are the host evaluator's, and any cycles "
        "are Vela's estimate.",
        run.core()));
  }
  result.clear_pending_run();
}

// A result is the same for every job of equal inputs. This makes its report the job's own.
void name_job_in_report(v1::Report& report, const Job& job) {
  report.set_job_id(job.id());
  report.set_model(job.spec().model().name());
  report.set_project(job.spec().project());
  report.set_model_name(job.spec().model_name());
  if (job.spec().has_source()) *report.mutable_source() = job.spec().source();
}

void move_result_to_job(Work& work, Job& job) {
  job.mutable_artifacts()->Swap(work.mutable_result()->mutable_artifacts());
  if (work.has_log()) *job.add_artifacts() = work.log();
  v1::Report& report = *job.mutable_report() = std::move(*work.mutable_result()->mutable_report());
  name_job_in_report(report, job);
  *report.mutable_stages() = work.stages();
  report.set_cached(!work.worked());
  reports::record_outcome(job, report);
  *job.mutable_summary() = reports::summarize(report);
}

}  // namespace

bool Workflow::change(const std::string& id, const Change& change) const {
  try {
    return apply(id, change);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    if (refusal != nullptr && refusal->is_transient()) throw;
    const v1::Failure failure = make_failure(v1::Failure::INTERNAL, public_message(error));
    apply(id, [&](Sql& sql, JobRecord& record) {
      record.work.clear_result();
      fail(sql, record, failure);
      return true;
    });
    return false;
  }
}

// If a power cut undoes a move between two unfinished states, the work is only done again.
bool Workflow::apply(const std::string& id, const Change& change) const {
  return database().write_disposable([&](Sql& sql) {
    std::optional<JobRecord> record = lock_unfinished(sql, id);
    if (!record || !change(sql, *record)) return false;
    if (is_final(record->job.state())) sql.set_durability(Durability::Durable);
    save_job(sql, *record);
    return true;
  });
}

bool Workflow::reuse_compile(Sql& sql, JobRecord& record, const Tools& tools) const {
  record.work.set_compile_key(compile_key(record.job.spec(), tools.versions));
  if (!take_from_cache(sql, record, record.work.compile_key(), "compile")) return false;
  proceed(sql, record);
  return true;
}

bool Workflow::reuse_run(Sql& sql, JobRecord& record, const v1::Device& device) const {
  if (!take_from_cache(sql, record, run_key(record.work.compile_key(), device), "run"))
    return false;
  judge_and_finish(sql, record);
  return true;
}

bool Workflow::take_from_cache(Sql& sql, JobRecord& record, const std::string& key,
                               const char* stage) const {
  const v1::JobSpec& spec = record.job.spec();
  if (spec.no_cache()) return false;
  std::optional<Result> result = find_result(sql, key, project_blobs(), spec.project());
  if (!result) return false;
  *record.work.mutable_result() = *std::move(result);
  sql.after_commit([this, stage] { metrics().count_cache_hit(stage); });
  return true;
}

void Workflow::proceed(Sql& sql, JobRecord& record) const {
  if (auto failure = find_impossible_request(record.job.spec(), record.work.result())) {
    fail(sql, record, *std::move(failure));
  } else if (record.work.result().has_pending_run()) {
    request_run(sql, record);
  } else {
    judge_and_finish(sql, record);
  }
}

void Workflow::request_run(Sql& sql, JobRecord& record) const {
  const DeviceRegistry registry(sql);
  const std::vector<const v1::Device*> capable = registry.capable(needs_of(record));
  if (capable.empty() && !parts_.has_local_worker && stand_in(sql, record)) return;
  if (parts_.lacks_qemu) {
    return fail(sql, record,
                make_failure(v1::Failure::NO_WORKER, "QEMU is not installed",
                             fmt::format("Install it with `{}`.", kInstallQemu)));
  }
  std::set<std::string> kinds;
  for (const v1::Device* device : capable) {
    if (kinds.insert(run_key({}, *device)).second && reuse_run(sql, record, *device)) return;
  }
  move(sql, record, Job::WAITING_FOR_WORKER);
  if (capable.empty()) record.unserved_since = now();
}

bool Workflow::stand_in(Sql& sql, JobRecord& record) const {
  const PendingRun& run = record.work.result().pending_run();
  // A farm that has lost its Cortex-M workers must fail its jobs, not pass them without cycles.
  const bool may_stand_in = is_for_npu(run) || parts_.lacks_qemu;
  if (!may_stand_in || !run.has_host_outputs() || requires_device(record.job.spec())) return false;
  use_host_outputs(*record.work.mutable_result(), parts_.lacks_qemu);
  judge_and_finish(sql, record);
  return true;
}

void Workflow::move(Sql& sql, JobRecord& record, Job::State state) const {
  Job& job = record.job;
  ensure(may_move(job.state(), state), "a job cannot move from {} to {}", name_of(job.state()),
         name_of(state));
  close_stage(sql, record);
  if (job.state() == Job::RUNNING) end_lease_of_job(sql, job.id());
  if (!std::exchange(record.claim, {}).empty()) sql.notify(kStepsTopic);
  record.unserved_since = {};
  if (state == Job::COMPILING || state == Job::RUNNING) record.work.set_worked(true);
  job.set_state(state);
  job.clear_note();
  job.clear_progress();
}

// Daemons' clocks differ a little, so time may seem to run backwards.
void Workflow::close_stage(Sql& sql, JobRecord& record) const {
  const std::string name = stage_of(record.job.state());
  const WallTime end = now();
  const double seconds = std::max(0.0, in_seconds(end - from_microseconds(record.work.since())));
  record.work.set_since(to_microseconds(end));
  sql.after_commit([this, name, seconds] { metrics().observe_stage(name, seconds); });

  auto& stages = *record.work.mutable_stages();
  const auto found = std::ranges::find(stages, name, &v1::StageTime::name);
  v1::StageTime& stage = found == stages.end() ? *stages.Add() : *found;
  stage.set_name(name);
  stage.set_seconds(stage.seconds() + seconds);
}

void Workflow::judge_and_finish(Sql& sql, JobRecord& record) const {
  record.work.clear_log();  // A finished result brings the log of its own run.
  name_job_in_report(*record.work.mutable_result()->mutable_report(), record.job);
  if (auto failure = judge(sql, record.job.spec(), record.work, now())) {
    fail(sql, record, *std::move(failure));
  } else {
    finish(sql, record, Job::SUCCEEDED);
  }
}

void Workflow::fail(Sql& sql, JobRecord& record, v1::Failure failure) const {
  *record.job.mutable_failure() = std::move(failure);
  finish(sql, record, Job::FAILED);
}

void Workflow::cancel(Sql& sql, JobRecord& record) const { finish(sql, record, Job::CANCELLED); }

void Workflow::finish(Sql& sql, JobRecord& record, Job::State state) const {
  move(sql, record, state);
  Job& job = record.job;
  *job.mutable_finished() = to_timestamp(from_microseconds(record.work.since()));
  if (record.work.has_result()) move_result_to_job(record.work, job);
  if (state == Job::SUCCEEDED && job.spec().baseline().accept() &&
      job.report().baseline().outcome() == v1::BaselineVerdict::ACCEPTED) {
    job.mutable_acceptance()->set_by(job.submitter());
    *job.mutable_acceptance()->mutable_time() = job.finished();
  }
  record.work.Clear();

  const std::string cause = job.has_failure() ? ", " + job.failure().cause() : "";
  sql.after_commit([this, id = job.id(), name = name_of(state), cause] {
    metrics().count_finished(name);
    log::write(log::Level::Info, name + cause, id);
  });
}

}  // namespace paddock::server
