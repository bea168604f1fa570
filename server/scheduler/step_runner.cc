#include "server/scheduler/step_runner.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "report/verdicts.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/farm/devices.h"
#include "server/jobs/cache.h"
#include "server/jobs/step_protocol.h"
#include "server/store/queue.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

using v1::Job;

constexpr auto kKnownAnswerProject = "";

std::string known_answer_key(const std::string& core, const Tools& tools) {
  return sha256(sha256(tools.versions) + core);
}

CheckRequest check_request(const Work& work) {
  CheckRequest check;
  *check.mutable_compiled() = work.result();
  if (work.has_log()) *check.mutable_compiled()->add_artifacts() = work.log();
  *check.mutable_device() = work.device();
  *check.mutable_measurements() = work.measurements();
  return check;
}

// A failure quotes these names, so it is of no use to a job with others.
bool names_files_alike(const v1::JobSpec& a, const v1::JobSpec& b) {
  return a.model().name() == b.model().name() && a.inputs().name() == b.inputs().name() &&
         a.calibration().name() == b.calibration().name() &&
         a.expected().name() == b.expected().name() &&
         a.expected_classes().name() == b.expected_classes().name();
}

}  // namespace

void StepRunner::advance(Intake intake) {
  collect_exits();
  for (auto step = steps_.begin(); step != steps_.end();) {
    if (step->second.response) {
      store(step->first, step->second);  // If this throws, the next call tries again.
      step = steps_.erase(step);
    } else {
      ++step;
    }
  }
  drop_unclaimed();
  while (intake != Intake::Nothing && steps_.size() < settings_.slots) {
    if (!start_known_answer() && !start_job(intake)) return;
  }
}

// Starting.

StepRequest StepRunner::make_request(const Tools& tools) const {
  StepRequest request = make_step_request(workflow_.project_blobs().blobs(), tools);
  if (settings_.bucket) *request.mutable_bucket() = *settings_.bucket;
  return request;
}

void StepRunner::launch(const std::string& claim, Step step) {
  step.request.set_scratch_folder(workflow_.project_blobs().blobs().new_draft_path().string());
  pool_.start(
      {.id = claim, .input = step.request.SerializeAsString(), .on_exit = [this, claim](Exit exit) {
         const std::scoped_lock lock(mutex_);
         exits_[claim] = std::move(exit);
         workflow_.database().signals().raise(kStepsTopic);
       }});
  steps_[claim] = std::move(step);
}

StepResponse StepRunner::known_answer(const std::string& core) {
  const std::string key = known_answer_key(core, workflow_.tools());
  std::optional<Result> result = workflow_.database().write_disposable([&](Sql& sql) {
    return find_result(sql, key, workflow_.project_blobs(), kKnownAnswerProject);
  });
  StepResponse response;
  const std::scoped_lock lock(mutex_);
  if (result) {
    *response.mutable_result() = *std::move(result);
  } else if (const auto failed = failed_cores_.extract(core)) {
    *response.mutable_failure() = failed.mapped();
  } else if (wanted_cores_.insert(core).second) {
    workflow_.database().signals().raise(kStepsTopic);
  }
  return response;
}

bool StepRunner::start_known_answer() {
  std::unique_lock lock(mutex_);
  const auto is_idle = [&](const std::string& core) { return !steps_.contains("core " + core); };
  const auto wanted = std::ranges::find_if(wanted_cores_, is_idle);
  if (wanted == wanted_cores_.end()) return false;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlives the lock.
  const std::string core = *wanted;
  lock.unlock();

  const Tools tools = workflow_.tools();
  Step step{.cache_key = known_answer_key(core, tools), .request = make_request(tools)};
  step.request.set_known_answer(core);
  launch("core " + core, std::move(step));
  return true;
}

// Returns false if no job waits.
bool StepRunner::start_job(Intake intake) {
  const std::optional<std::string> id = workflow_.database().read([&](Sql& sql) {
    // A check is short and ends a job, so it does not wait behind compiles.
    const std::optional<std::string> check = queue::next_check(sql);
    return check || intake == Intake::Checks ? check : queue::next_compile(sql);
  });
  if (!id) return false;

  const Tools tools = workflow_.tools();
  const std::string claim = random_id();
  std::optional<Step> step;
  const bool changed = workflow_.change(*id, [&](Sql& sql, JobRecord& record) {
    step.reset();
    StepRequest request = make_request(tools);
    if (record.job.state() == Job::CHECKING && record.claim.empty()) {
      *request.mutable_check() = check_request(record.work);
    } else if (record.job.state() == Job::QUEUED) {
      if (workflow_.reuse_compile(sql, record, tools)) return true;
      queue::take_turn(sql, record.job);
      workflow_.move(sql, record, Job::COMPILING);
      *request.mutable_compile() = record.job.spec();
    } else {
      return false;
    }
    record.claim = claim;
    record.claim_expires = workflow_.now() + claim_duration_;
    step = {.job_id = *id,
            .project = record.job.spec().project(),
            .share_key = share_key(record.job),
            .cache_key = record.work.compile_key(),
            .request = std::move(request)};
    return true;
  });
  if (changed && step) launch(claim, *std::move(step));
  return true;
}

void StepRunner::publish_progress() const {
  for (const auto& [claim, step] : steps_) {
    const std::optional<v1::Progress> progress = read_progress(step.request.scratch_folder());
    if (!progress || step.job_id.empty()) continue;
    workflow_.change(step.job_id, [&](Sql&, JobRecord& record) {
      if (record.claim != claim || record.job.progress().done() == progress->done()) return false;
      *record.job.mutable_progress() = *progress;
      return true;
    });
  }
}

// Ending.

void StepRunner::collect_exits() {
  std::unique_lock lock(mutex_);
  const std::map<std::string, Exit> exits = std::exchange(exits_, {});
  lock.unlock();
  for (const auto& [claim, exit] : exits) {
    Step& step = steps_.at(claim);
    step.response = read_step_response(exit);
    if (!step.response->detail().empty()) {
      log::write(log::Level::Error, step.response->detail(), step.job_id);
    }
    std::error_code ignored;
    std::filesystem::remove_all(step.request.scratch_folder(), ignored);
  }
}

void StepRunner::hold_blobs(const std::string& project, StepResponse& response) const {
  const std::vector<v1::Blob> blobs(response.written().begin(), response.written().end());
  try {
    if (response.has_result()) {
      workflow_.project_blobs().add(project, blobs, Durability::Disposable);
    } else {
      workflow_.project_blobs().add_leftovers(project, blobs);
    }
  } catch (const BlobCollected& error) {
    response.set_postponed(error.what());
  }
  response.clear_written();
}

void StepRunner::store(const std::string& claim, Step& step) {
  StepResponse& response = *step.response;
  hold_blobs(step.project, response);
  if (step.job_id.empty()) {
    store_known_answer(step);
    return;
  }

  const bool counted = workflow_.change(step.job_id, [&](Sql& sql, JobRecord& record) {
    if (record.claim != claim) return false;
    if (response.has_postponed()) {  // Its claim will expire, which gives the trouble time to pass.
      record.job.set_note(response.postponed());
      return true;
    }
    if (step.request.has_check()) {
      record_check(sql, record, response);
    } else if (response.has_result()) {
      keep_result(sql, step.cache_key, step.project, response.result(), workflow_.now());
    }
    conclude(sql, record, response);
    return true;
  });
  if (counted && step.request.has_compile() && !response.has_postponed()) share(step);
}

void StepRunner::store_known_answer(const Step& step) {
  if (step.response->has_result()) {
    workflow_.database().write([&](Sql& sql) {
      keep_result(sql, step.cache_key, step.project, step.response->result(), workflow_.now());
    });
  }
  const std::string& core = step.request.known_answer();
  const std::scoped_lock lock(mutex_);
  wanted_cores_.erase(core);
  if (step.response->has_failure()) failed_cores_[core] = step.response->failure();
  if (!step.response->has_postponed()) workflow_.database().signals().raise(kRunsTopic);
}

void StepRunner::record_check(Sql& sql, const JobRecord& record,
                              const StepResponse& response) const {
  const v1::Device& device = record.work.device();
  const std::optional<v1::Failure> failure =
      response.has_failure() ? response.failure()
                             : reports::find_failed_check({}, response.result().report());
  record_job(sql, device, failure ? std::optional(failure->cause()) : std::nullopt);
  if (!failure && device.repeatable()) {
    keep_result(sql, run_key(record.work.compile_key(), device), record.job.spec().project(),
                response.result(), workflow_.now());
  }
}

// Gives a compile's outcome to the jobs that have waited for it. One that is missed here finds the
// result in the cache when its turn comes.
void StepRunner::share(const Step& step) const {
  const StepResponse& response = *step.response;
  for (const std::string& id : workflow_.database().read(
           [&](Sql& sql) { return queue::jobs_sharing(sql, step.share_key); })) {
    workflow_.change(id, [&](Sql& sql, JobRecord& record) {
      if (record.job.state() != Job::QUEUED) return false;
      if (response.has_failure() && !names_files_alike(record.job.spec(), step.request.compile())) {
        return false;
      }
      record.work.set_compile_key(step.cache_key);
      sql.after_commit([this] { workflow_.metrics().count_shared_compile(); });
      conclude(sql, record, response);
      return true;
    });
  }
}

void StepRunner::conclude(Sql& sql, JobRecord& record, const StepResponse& response) const {
  if (response.has_failure()) {
    workflow_.fail(sql, record, response.failure());
  } else {
    *record.work.mutable_result() = response.result();
    workflow_.proceed(sql, record);
  }
}

// Claims.

void StepRunner::drop_unclaimed() const {
  for (const auto& [claim, step] : steps_) {
    if (step.job_id.empty()) continue;
    const auto is_held = [&](Sql& sql) { return queue::is_held(sql, {step.job_id, claim}); };
    if (!workflow_.database().read(is_held)) pool_.kill(claim);
  }
}

void StepRunner::renew_claims() const {
  if (steps_.empty()) return;
  workflow_.database().write_disposable([&](Sql& sql) {
    for (const auto& [claim, step] : steps_) {
      queue::extend(sql, {step.job_id, claim}, workflow_.now() + claim_duration_);
    }
  });
}

void StepRunner::release_expired_claims() const {
  const auto expired = [&](Sql& sql) { return queue::claims_expired_at(sql, workflow_.now()); };
  for (const auto& [job_id, claim] : workflow_.database().read(expired)) release(job_id, claim);
}

void StepRunner::release_own_claims() const {
  for (const auto& [claim, step] : steps_) release(step.job_id, claim);
}

void StepRunner::release(const std::string& job_id, const std::string& claim) const {
  workflow_.change(job_id, [&](Sql& sql, JobRecord& record) {
    if (record.claim != claim) return false;
    if (record.job.state() == Job::COMPILING) workflow_.move(sql, record, Job::QUEUED);
    record.claim.clear();
    return true;
  });
}

}  // namespace paddock::server
