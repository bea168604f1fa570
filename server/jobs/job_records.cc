#include "server/jobs/job_records.h"

#include "core/target/target.h"
#include "server/common/limits.h"
#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "server/jobs/state.h"

namespace paddock::server {
namespace {

// Only a child process reads a target file, so its target is unknown until there is a report.
// That file may give a name of any length.
std::string target_of(const v1::Job& job) {
  const v1::CompileOptions& options = job.spec().options();
  const std::string& reported = job.report().target();
  if (!reported.empty() && reported.size() <= kMaxNameBytes) return reported;
  if (!options.target().empty() || !options.target_file().empty()) return options.target();
  return select_target({}, {}).name;
}

v1::Job without_report(v1::Job job) {
  job.clear_report();
  return job;
}

void save_result(Sql& sql, const JobRecord& record) {
  const v1::Job& job = record.job;
  if (!is_final(job.state())) return;
  if (job.has_report()) {
    sql.execute(
        "INSERT INTO reports VALUES ($1, $2) ON CONFLICT (sequence) DO UPDATE SET report = $2",
        {record.sequence, job.report()});
  }
  sql.execute(
      "INSERT INTO series VALUES ($1, $2, $3, $4, $5) "
      "ON CONFLICT (project, model_name, target, branch) DO UPDATE SET last_used = $5 "
      "WHERE series.last_used < $5",
      {job.spec().project(), job.spec().model_name(), target_of(job), job.spec().source().branch(),
       from_timestamp(job.finished())});
}

void announce(Sql& sql, const JobRecord& record) {
  const v1::Job::State state = record.job.state();
  if (state == v1::Job::WAITING_FOR_WORKER) sql.notify(kRunsTopic);
  if ((state == v1::Job::QUEUED || state == v1::Job::CHECKING) && record.claim.empty()) {
    sql.notify(kStepsTopic);
  }
}

}  // namespace

v1::Job read_job(Sql& sql, const std::string& id) {
  const std::optional<Row> row = sql.first(
      "SELECT job, report FROM jobs JOIN job_bodies USING (sequence) "
      "LEFT JOIN reports USING (sequence) WHERE id = $1",
      {id});
  if (!row) throw Refusal(Refusal::Reason::NotFound, "there is no job with that id");
  auto job = row->at(0).message<v1::Job>();
  if (row->at(1).type() == Value::Type::Bytes) {
    *job.mutable_report() = row->at(1).message<v1::Report>();
  }
  return job;
}

std::optional<v1::Job> find_request(Sql& sql, const std::string& project,
                                    const std::string& request_id) {
  // The last condition lets the partial index serve.
  const std::optional<Row> row =
      sql.first("SELECT id FROM jobs WHERE project = $1 AND request_id = $2 AND request_id <> ''",
                {project, request_id});
  return row ? std::optional(read_job(sql, row->front().text())) : std::nullopt;
}

std::int64_t take_sequence(Sql& sql) {
  return sql
      .query(
          "INSERT INTO counters VALUES ('jobs', 1) "
          "ON CONFLICT (name) DO UPDATE SET value = counters.value + 1 RETURNING value")[0][0]
      .integer();
}

void add_job(Sql& sql, const JobRecord& record, const JobKeys& keys) {
  const v1::Job& job = record.job;
  const v1::JobSpec& spec = job.spec();
  sql.execute(
      "INSERT INTO jobs (sequence, id, project, model_name, target, branch, commit_id, action, "
      "state, accepted, token_id, request_id, created, finished, commit_time, first_sequence) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
      {record.sequence, job.id(), spec.project(), spec.model_name(), target_of(job),
       spec.source().branch(), spec.source().commit(), spec.action(), job.state(),
       job.has_acceptance(), keys.token_id, keys.request_id, from_timestamp(job.created()),
       from_timestamp(job.finished()), keys.place.time, keys.place.first_sequence});
  sql.execute("INSERT INTO job_bodies VALUES ($1, $2, $3)",
              {record.sequence, without_report(job), record.work});
  save_result(sql, record);
  if (is_final(job.state())) return;
  queue::add(sql, record, job, needs_of(record), keys.token_id, keys.share_key);
  announce(sql, record);
}

// The body is read by a statement of its own, which sees what the lock's last holder wrote.
std::optional<JobRecord> lock_unfinished(Sql& sql, const std::string& id) {
  const std::optional<queue::Entry> queued = queue::lock(sql, id);
  if (!queued) return std::nullopt;
  const Row body =
      sql.query("SELECT job, work FROM job_bodies WHERE sequence = $1", {queued->sequence}).at(0);
  return JobRecord{*queued, body[0].message<v1::Job>(), body[1].message<Work>()};
}

JobRecord lock_finished(Sql& sql, const std::string& id) {
  const std::optional<Row> row =
      sql.first("SELECT sequence FROM jobs WHERE id = $1 FOR UPDATE", {id});
  JobRecord record{{.sequence = row ? row->front().integer() : 0}, read_job(sql, id)};
  if (!is_final(record.job.state())) {
    throw Refusal(Refusal::Reason::WrongState, "the job has not finished");
  }
  return record;
}

void save_job(Sql& sql, JobRecord& record) {
  v1::Job& job = record.job;
  job.set_revision(job.revision() + 1);
  sql.execute(
      "UPDATE jobs SET target = $2, state = $3, accepted = $4, finished = $5 WHERE sequence = $1",
      {record.sequence, target_of(job), job.state(), job.has_acceptance(),
       from_timestamp(job.finished())});
  sql.execute("UPDATE job_bodies SET job = $2, work = $3 WHERE sequence = $1",
              {record.sequence, without_report(job), record.work});
  save_result(sql, record);
  if (is_final(job.state())) {
    queue::remove(sql, record);
  } else {
    queue::update(sql, record, job, needs_of(record));
  }
  sql.notify(job_topic(job.id()));
  announce(sql, record);
}

Needs needs_of(const JobRecord& record) {
  Needs needs;
  needs.set_project(record.job.spec().project());
  needs.set_core(record.work.result().pending_run().core());
  *needs.mutable_labels() = record.job.spec().run().labels();
  if (record.job.spec().action() == v1::JobSpec::PROFILE) needs.add_labels("qemu");
  needs.mutable_labels()->MergeFrom(record.work.result().pending_run().labels());
  *needs.mutable_lost_by() = record.work.lost_by();
  return needs;
}

}  // namespace paddock::server
