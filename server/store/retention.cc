#include "server/store/retention.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/support/sleep.h"
#include "server/common/log.h"
#include "server/store/queue.h"
#include "server/store/unnamed_blobs.h"

namespace paddock::server {
namespace {

constexpr int kJobsPerBatch = 200;
constexpr Duration kClockSkew = std::chrono::minutes(1);
constexpr Duration kLongestPause = std::chrono::hours(1);
constexpr Duration kShortestPause = std::chrono::seconds(1);
// How long a blob that no job names waits for one.
constexpr Duration kLongestWait = std::chrono::days(1);
constexpr Duration kWaitWhenPruning = std::chrono::minutes(10);

// $1 is the cutoff, and $2 the state SUCCEEDED. A success must have been replaced by the time $4.
// Each `+ 0` keeps planners on the index of series.
constexpr std::string_view kIsExpired = R"(
  finished > 0 AND finished < $1 AND accepted = 0 AND (state <> $2 OR finished <= $4 AND EXISTS (
    SELECT 1 FROM jobs AS later
    WHERE later.project = jobs.project AND later.model_name = jobs.model_name
      AND later.target = jobs.target AND later.branch = jobs.branch
      AND later.sequence > jobs.sequence AND later.action = jobs.action AND later.state + 0 = $2
      AND later.finished <= $4
      AND (later.commit_time + 0, later.first_sequence) >= (jobs.commit_time, jobs.first_sequence))))";

// When the oldest job was submitted whose acceptance may still apply, by model, target and action.
using Acceptances = std::map<std::tuple<std::string, std::string, std::int64_t>, WallTime>;

Acceptances::key_type subject_of(const Row& row) {
  return {row[1].text(), row[2].text(), row[3].integer()};
}

Acceptances live_acceptances(Sql& sql, const std::string& project, WallTime now) {
  Acceptances acceptances;
  for (const Row& row : sql.query("SELECT MIN(created), model_name, target, action FROM jobs "
                                  "WHERE project = $1 AND accepted = 1 AND created > $2 GROUP BY "
                                  "model_name, target, action",
                                  {project, now - kLifeOfAcceptance})) {
    acceptances[subject_of(row)] = row[0].time();
  }
  return acceptances;
}

// Below, an empty project stands for all.

std::size_t delete_expired_jobs(Database& database, const std::string& project, WallTime cutoff,
                                const Acceptances& spared, const std::stop_token& stop) {
  std::size_t deleted = 0;
  for (Value after = 0; !stop.stop_requested();) {
    const std::vector<Row> old = database.read([&](Sql& sql) {
      return sql.query(
          "SELECT sequence, model_name, target, action FROM jobs "
          "WHERE sequence > $1 AND created < $2 AND $3 IN ('', project) ORDER BY sequence LIMIT $4",
          {after, cutoff + kClockSkew, project, kJobsPerBatch});
    });
    if (old.empty()) break;
    deleted += database.write([&](Sql& sql) {
      return static_cast<std::size_t>(std::ranges::count_if(old, [&](const Row& row) {
        const auto acceptance = spared.find(subject_of(row));
        const Value replaced_by =
            acceptance == spared.end() ? Value(INT64_MAX) : acceptance->second;
        return sql.execute(fmt::format("DELETE FROM jobs WHERE sequence = $3 AND {}", kIsExpired),
                           {cutoff, v1::Job::SUCCEEDED, row[0], replaced_by}) == 1;
      }));
    });
    after = old.back()[0];
  }
  return deleted;
}

void drop_indexes(Sql& sql, const std::string& project, WallTime cutoff) {
  sql.execute("DELETE FROM results WHERE made < $1 AND $2 IN ('', project)", {cutoff, project});
  sql.execute(
      "DELETE FROM series WHERE last_used < $1 AND NOT EXISTS (SELECT 1 FROM jobs "
      "WHERE project = series.project AND model_name = series.model_name "
      "AND target = series.target AND branch = series.branch)",
      {cutoff});
  queue::forget_idle_turns(sql);
}

void apply_retention(Database& database, WallTime cutoff, const std::stop_token& stop) {
  database.write([&](Sql& sql) {
    sql.execute(
        "INSERT INTO counters VALUES ('retained_since', $1) "
        "ON CONFLICT (name) DO UPDATE SET value = $1 WHERE counters.value < $1",
        {cutoff});
  });
  if (const std::size_t deleted = delete_expired_jobs(database, {}, cutoff, {}, stop);
      deleted > 0) {
    log::info("retention: deleted {} jobs", deleted);
  }
  database.write([&](Sql& sql) { drop_indexes(sql, {}, cutoff); });
}

}  // namespace

void collect_garbage(Database& database, const ProjectBlobs& project_blobs, WallTime cutoff,
                     const std::stop_token& stop) {
  apply_retention(database, cutoff, stop);
  const WallTime unused_since = std::max<WallTime>(cutoff, project_blobs.now() - kLongestWait);
  release_unnamed_blobs(database, project_blobs, {}, unused_since, stop);
  project_blobs.remove_released(stop);
}

std::size_t prune_project(Database& database, const ProjectBlobs& project_blobs,
                          const std::string& project, WallTime cutoff) {
  ensure(!project.empty(), "no project is named");
  const Acceptances spared =
      database.read([&](Sql& sql) { return live_acceptances(sql, project, project_blobs.now()); });
  const std::size_t deleted = delete_expired_jobs(database, project, cutoff, spared, {});
  database.write([&](Sql& sql) { drop_indexes(sql, project, cutoff); });
  release_unnamed_blobs(database, project_blobs, project, project_blobs.now() - kWaitWhenPruning,
                        {});
  return deleted;
}

WallTime retained_since(Sql& sql) {
  return sql.query("SELECT MAX(value) FROM counters WHERE name = 'retained_since'")[0][0].time();
}

void Collector::collect(const std::stop_token& stop) {
  const WallTime now = project_blobs_.now();
  const WallTime cutoff = retention_ ? now - *retention_ : WallTime();
  if (now < next_search_) {
    apply_retention(database_, cutoff, stop);
    project_blobs_.remove_released(stop);
    return;
  }
  collect_garbage(database_, project_blobs_, cutoff, stop);
  next_search_ = now + std::min(retention_.value_or(kLongestWait), kLongestWait);
}

void Collector::keep_collecting(const std::stop_token& stop) {
  const Duration pause =
      std::clamp(retention_.value_or(kLongestPause), kShortestPause, kLongestPause);
  while (!stop.stop_requested()) {
    try {
      collect(stop);
    } catch (const std::exception& error) {
      log::error("retention: {}", error.what());
    }
    sleep_unless_stopped(pause, stop);
  }
}

}  // namespace paddock::server
