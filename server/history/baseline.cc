#include "server/history/baseline.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "report/regression.h"
#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "server/history/branch_results.h"
#include "server/store/retention.h"

namespace paddock::server {
namespace {

constexpr std::size_t kLongestReason = 4096;
// Time to merge the pull request that first sets up the check.
constexpr std::chrono::days kTimeToSetUp{7};
constexpr int kBranchesNamed = 5;

bool has_jobs(Sql& sql, const std::string& project, std::string_view branch) {
  return sql
      .first("SELECT 1 FROM jobs WHERE project = $1 AND branch = $2 LIMIT 1", {project, branch})
      .has_value();
}

// Whether a baseline's branch that has no job at all is about to get its first: the project is new,
// the name is a real one, and no other trunk is being checked in its place.
bool is_being_set_up(Sql& sql, const v1::JobSpec& spec, const v1::Lineage& lineage, WallTime now) {
  bool is_real = lineage.has_baseline_branch();
  for (const std::string_view trunk : {"main", "master"}) {
    if (spec.source().branch() == trunk || has_jobs(sql, spec.project(), trunk)) return false;
    is_real = is_real || spec.baseline().branch() == trunk;
  }
  const std::optional<Row> first = sql.first(
      "SELECT created FROM jobs WHERE project = $1 ORDER BY sequence LIMIT 1", {spec.project()});
  return is_real && (!first || now < first->front().time() + kTimeToSetUp);
}

// A branch that nobody checks would let every job pass for ever.
bool is_mistaken(Sql& sql, const v1::JobSpec& spec, const v1::Lineage& lineage, WallTime now) {
  const std::string& branch = spec.baseline().branch();
  return branch != spec.source().branch() && !has_jobs(sql, spec.project(), branch) &&
         !is_being_set_up(sql, spec, lineage, now);
}

std::string describe_mistake(Sql& sql, const v1::JobSpec& spec) {
  std::vector<std::string> branches;
  for (const Row& row : sql.query("SELECT branch FROM series WHERE project = $1 AND branch <> '' "
                                  "GROUP BY branch ORDER BY MAX(last_used) DESC LIMIT $2",
                                  {spec.project(), kBranchesNamed})) {
    branches.push_back(row[0].text());
  }
  return fmt::format("the baseline's branch '{}' has never had a job in the project {}{}{}",
                     spec.baseline().branch(), spec.project(),
                     branches.empty() ? "" : ", whose latest branches are ",
                     fmt::join(branches, ", "));
}

// That of the job's own commit, or else of its nearest ancestor that has one: on another branch,
// the merge base.
std::optional<PastJob> nearest_result(const BranchResults& results, const v1::Source& source,
                                      const v1::Lineage& lineage) {
  if (!source.commit().empty()) {
    if (auto result = results.of_commit(source.commit())) return result;
  }
  return results.of_any_commit({lineage.ancestors().begin(), lineage.ancestors().end()});
}

// An acceptance lets its regression onto the baseline's branch once. Other commits may land
// meanwhile, but one that worsens the same figures may have been its merge.
bool is_used_up(const PastJob& accepted, PastJob result, const BranchResults& results,
                double margin) {
  while (result.finished > accepted.accepted) {
    std::optional<PastJob> earlier = results.before(result.place, result.sequence);
    if (!earlier) break;
    if (reports::repeats_regression(earlier->report, result.report, accepted.report, margin)) {
      return true;
    }
    result = *std::move(earlier);
  }
  return false;
}

v1::BaselineVerdict judge_against(const PastJob& baseline, const BranchResults& results,
                                  const v1::Baseline& rule, const v1::Report& report,
                                  WallTime now) {
  v1::BaselineVerdict verdict = reports::judge_regression(report, &baseline.report, {}, rule);
  if (verdict.outcome() != v1::BaselineVerdict::REGRESSED) return verdict;

  std::vector<v1::Report> standing;
  for (PastJob& accepted :
       results.accepted_since(now - kLifeOfAcceptance, report.source().branch())) {
    if (reports::is_same_code(accepted.report.source(), report.source()) ||
        !is_used_up(accepted, baseline, results, rule.max_regression())) {
      standing.push_back(std::move(accepted.report));
    }
  }
  return reports::judge_regression(report, &baseline.report, standing, rule);
}

}  // namespace

v1::BaselineVerdict judge_against_branch(Sql& sql, const v1::JobSpec& spec,
                                         const v1::Lineage& lineage, const v1::Report& report,
                                         WallTime now) {
  const v1::Baseline& rule = spec.baseline();
  const BranchResults results(sql, spec, report);
  const std::optional<PastJob> newest = results.newest();
  if (!newest) {
    v1::BaselineVerdict verdict = reports::judge_regression(report, nullptr, {}, rule);
    if (is_mistaken(sql, spec, lineage, now)) {
      verdict.clear_outcome();
      verdict.set_reason(describe_mistake(sql, spec));
    }
    return verdict;
  }
  if (const auto nearest = nearest_result(results, spec.source(), lineage)) {
    return judge_against(*nearest, results, rule, report, now);
  }

  if (spec.source().branch() == rule.branch() && !spec.source().commit().empty()) {
    const auto earlier =
        results.before(place_commit(sql, spec, lineage, INT64_MAX, now), INT64_MAX);
    if (earlier) return judge_against(*earlier, results, rule, report, now);
    v1::BaselineVerdict verdict = reports::judge_regression(report, nullptr, {}, rule);
    verdict.set_reason(fmt::format("there is no baseline: every result of {} is of a later commit",
                                   rule.branch()));
    return verdict;
  }
  v1::BaselineVerdict verdict = judge_against(*newest, results, rule, report, now);
  if (!lineage.ancestors().empty()) {
    reports::add_caveat(
        verdict, fmt::format("{0} has no result for a commit that this code is known to contain, "
                             "so its newest stands in: merge {0}, or fetch more history",
                             rule.branch()));
  }
  return verdict;
}

void accept_regression(v1::Job& job, const std::string& by, const std::string& reason) {
  if (reason.size() > kLongestReason) {
    throw Refusal(Refusal::Reason::Invalid,
                  fmt::format("a reason may have at most {} bytes", kLongestReason));
  }
  if (job.has_acceptance()) return;
  if (job.failure().kind() != v1::Failure::REGRESSED) {
    throw Refusal(Refusal::Reason::WrongState,
                  fmt::format("job {} did not fail for a regression, so there is nothing to accept",
                              job.id()));
  }
  if (job.spec().baseline().has_report()) {
    throw Refusal(Refusal::Reason::WrongState,
                  fmt::format("job {} was held against the file {}: to accept its regression, "
                              "replace that file with this job's report",
                              job.id(), job.spec().baseline().report().name()));
  }
  if (from_timestamp(job.created()) + kLifeOfAcceptance <= wall_time()) {
    throw Refusal(Refusal::Reason::WrongState,
                  fmt::format("job {} is over {} days old, so accepting it would cover no other: "
                              "run it again, and accept that job",
                              job.id(), kLifeOfAcceptance.count()));
  }
  v1::Acceptance& acceptance = *job.mutable_acceptance();
  acceptance.set_by(by);
  acceptance.set_reason(reason);
  *acceptance.mutable_time() = to_timestamp(wall_time());
}

void confirm_acceptance(Sql& sql, const v1::Job& job, WallTime now) {
  const v1::BaselineVerdict again = judge_against_branch(sql, job.spec(), {}, job.report(), now);
  if (again.outcome() != v1::BaselineVerdict::REGRESSED) return;
  throw Refusal(Refusal::Reason::WrongState,
                fmt::format("{} has moved since job {}, so accepting it would not let it pass: run "
                            "it again, and accept that job",
                            job.spec().baseline().branch(), job.id()));
}

}  // namespace paddock::server
