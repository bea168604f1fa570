#include "server/history/branch_results.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "core/support/strings.h"
#include "server/common/messages.h"
#include "server/store/retention.h"

namespace paddock::server {
namespace {

constexpr int kMostAcceptances = 20;
constexpr std::size_t kCommitsPerQuery = 50;

PastJob past_job_of(const Row& row) {
  const auto job = row[4].message<v1::Job>();
  return {.place = {row[0].time(), row[1].integer()},
          .sequence = row[2].integer(),
          .finished = row[3].time(),
          .accepted = from_timestamp(job.acceptance().time()),
          .report = row[5].message<v1::Report>()};
}

}  // namespace

BranchResults::BranchResults(Sql& sql, const v1::JobSpec& spec, const v1::Report& report)
    : sql_(sql),
      series_{report.project(), report.model_name(), report.target(), spec.action(),
              spec.baseline().branch()} {}

std::optional<PastJob> BranchResults::newest() const { return newest_result("1 = 1", {}); }

std::optional<PastJob> BranchResults::of_commit(const std::string& commit) const {
  // All jobs of a commit have one place, and only the index of places suits the rest of the query.
  return newest_result(
      "(commit_time, first_sequence) = (SELECT commit_time, first_sequence FROM jobs "
      "WHERE lower(commit_id) = lower($7) AND project || '' = $1 AND branch = $5 LIMIT 1)",
      {commit});
}

// A job brings up to a thousand ancestors, and a query for each would take too long. The
// concatenations keep planners on the index of commits.
std::optional<PastJob> BranchResults::of_any_commit(const std::vector<std::string>& commits) const {
  for (std::span rest(commits); !rest.empty();) {
    const std::span batch = rest.first(std::min(rest.size(), kCommitsPerQuery));
    rest = rest.subspan(batch.size());
    Values values = series_;
    std::vector<std::string> names;
    for (const std::string& commit : batch)
      names.push_back(placeholder(values, lower_case(commit)));
    std::set<std::string> known;
    for (const Row& row : sql_.query(
             fmt::format("SELECT lower(commit_id) FROM jobs WHERE lower(commit_id) IN ({}) AND "
                         "project || '' = $1 AND model_name || '' = $2 AND target || '' = $3 AND "
                         "action = $4 AND branch || '' = $5",
                         fmt::join(names, ", ")),
             values)) {
      known.insert(row[0].text());
    }
    for (const std::string& commit : batch) {
      if (!known.contains(lower_case(commit))) continue;
      if (auto result = of_commit(commit)) return result;
    }
  }
  return std::nullopt;
}

std::optional<PastJob> BranchResults::before(const CommitPlace& place,
                                             std::int64_t sequence) const {
  return newest_result("(commit_time, first_sequence, sequence) < ($7, $8, $9)",
                       {place.time, place.first_sequence, sequence});
}

// An acceptance ends once retention may have deleted a later result, which could have used it up.
std::vector<PastJob> BranchResults::accepted_since(WallTime time, const std::string& branch) const {
  return select("accepted = 1 AND created > $6 AND branch <> $5 AND $7 IN (branch, $5)",
                {std::max(time, retained_since(sql_)), branch}, "sequence DESC", kMostAcceptances);
}

std::optional<PastJob> BranchResults::newest_result(std::string_view condition, Values more) const {
  more.insert(more.begin(), v1::Job::SUCCEEDED);
  std::vector<PastJob> found =
      select(fmt::format("branch = $5 AND (state = $6 OR accepted = 1) AND {}", condition), more,
             "commit_time DESC, first_sequence DESC, sequence DESC", 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<PastJob> BranchResults::select(std::string_view condition, const Values& more,
                                           std::string_view order, int limit) const {
  Values values = series_;
  values.insert(values.end(), more.begin(), more.end());
  const std::string statement = fmt::format(
      "SELECT commit_time, first_sequence, sequence, finished, job, report "
      "FROM jobs JOIN job_bodies USING (sequence) JOIN reports USING (sequence) "
      "WHERE project = $1 AND model_name = $2 AND target = $3 AND action = $4 AND {} "
      "ORDER BY {} LIMIT {}",
      condition, order, limit);
  std::vector<PastJob> found;
  for (const Row& row : sql_.query(statement, values)) found.push_back(past_job_of(row));
  return found;
}

}  // namespace paddock::server
