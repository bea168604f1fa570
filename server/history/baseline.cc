#include "server/history/baseline.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "proto/reports/compare.h"
#include "proto/reports/regression.h"
#include "server/common/refusal.h"
#include "server/store/retention.h"

namespace paddock::server {
namespace {

using google::protobuf::util::TimeUtil;

constexpr int kMostAcceptances = 20;
// From its job's submit. Bounds the results that must be read to see whether one has lapsed.
constexpr std::chrono::days kLifeOfAcceptance{30};
constexpr std::size_t kLongestReason = 4096;

struct PastJob {
  std::int64_t sequence = 0;
  v1::Report report;
};

// The finished jobs of one model, target and action.
class History {
 public:
  History(Sql& sql, const v1::JobSpec& spec, const v1::Report& report)
      : sql_(sql),
        series_{report.project(), report.model_name(), report.target(), spec.action(),
                spec.baseline().branch()} {}

  // The results of the baseline's branch, from the latest back.
  std::optional<PastJob> result_before(std::int64_t sequence) const {
    std::vector<PastJob> found =
        newest("branch = $5 AND sequence < $6 AND (state = $7 OR accepted = 1)",
               {sequence, v1::Job::SUCCEEDED}, 1);
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
  }

  // An acceptance holds on its own branch, and on the baseline's so that the merge passes too. It
  // ends once retention may have deleted a later result, by which it could have lapsed.
  std::vector<PastJob> accepted_since(WallTime time, const std::string& branch) const {
    return newest("accepted = 1 AND created > $6 AND $7 IN (branch, $5)",
                  {std::max(time, retained_since(sql_)), branch}, kMostAcceptances);
  }

 private:
  // In the condition, $5 is the baseline's branch, and `more` follows.
  std::vector<PastJob> newest(std::string_view condition, const Values& more, int limit) const {
    Values values = series_;
    values.insert(values.end(), more.begin(), more.end());
    const std::string statement = fmt::format(
        "SELECT sequence, report FROM jobs JOIN reports USING (sequence) "
        "WHERE project = $1 AND model_name = $2 AND target = $3 AND action = $4 AND {} "
        "ORDER BY sequence DESC LIMIT {}",
        condition, limit);
    std::vector<PastJob> found;
    for (const Row& row : sql_.query(statement, values)) {
      found.push_back({row[0].integer(), row[1].message<v1::Report>()});
    }
    return found;
  }

  Sql& sql_;
  Values series_;
};

using Changes = google::protobuf::RepeatedPtrField<v1::Change>;

bool has_moved(const Changes& then, const Changes& now, double margin) {
  return std::ranges::any_of(then, [&](const v1::Change& old) {
    if (!old.regressed()) return false;
    const auto current = std::ranges::find(now, old.name(), &v1::Change::name);
    if (current == now.end()) return true;
    const auto before = static_cast<double>(old.before());
    return std::abs(static_cast<double>(current->before()) - before) > margin * before;
  });
}

bool differs_from_its_baseline(const v1::Report& accepted, const v1::Report& result,
                               double margin) {
  const v1::Comparison& then = accepted.baseline().comparison();
  const v1::Comparison now = reports::compare(result, accepted);
  return has_moved(then.totals(), now.totals(), margin) ||
         has_moved(then.regions(), now.regions(), margin);
}

// A regression was accepted against the baseline of its day. Other commits may land meanwhile, but
// once one changes the figures concerned, it must be accepted anew, even if they change back.
bool has_lapsed(const PastJob& accepted, const PastJob& latest, const History& history,
                double margin) {
  std::optional<PastJob> result = latest;
  while (!differs_from_its_baseline(accepted.report, result->report, margin)) {
    result = history.result_before(result->sequence);
    if (!result || result->sequence < accepted.sequence) return false;
  }
  return true;
}

}  // namespace

v1::BaselineVerdict judge_against_branch(Sql& sql, const v1::JobSpec& spec,
                                         const v1::Report& report, WallTime now) {
  const v1::Baseline& rule = spec.baseline();
  const History history(sql, spec, report);
  const std::optional<PastJob> latest = history.result_before(INT64_MAX);
  v1::BaselineVerdict verdict =
      reports::judge_regression(report, latest ? &latest->report : nullptr, {}, rule);
  if (!latest || verdict.outcome() != v1::BaselineVerdict::REGRESSED) return verdict;

  std::vector<v1::Report> standing;
  for (PastJob& accepted :
       history.accepted_since(now - kLifeOfAcceptance, report.source().branch())) {
    if (has_lapsed(accepted, *latest, history, rule.max_regression())) continue;
    standing.push_back(std::move(accepted.report));
  }
  return reports::judge_regression(report, &latest->report, standing, rule);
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
  if (from_microseconds(TimeUtil::TimestampToMicroseconds(job.created())) + kLifeOfAcceptance <=
      wall_time()) {
    throw Refusal(Refusal::Reason::WrongState,
                  fmt::format("job {} is over {} days old, so accepting it would cover no other: "
                              "run it again, and accept that job",
                              job.id(), kLifeOfAcceptance.count()));
  }
  v1::Acceptance& acceptance = *job.mutable_acceptance();
  acceptance.set_by(by);
  acceptance.set_reason(reason);
  *acceptance.mutable_time() = TimeUtil::GetCurrentTime();
}

}  // namespace paddock::server
