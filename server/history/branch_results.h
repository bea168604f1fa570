// The stored jobs that a job may be compared with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "paddock/v1/job.pb.h"
#include "server/history/commit_order.h"
#include "server/store/database.h"

namespace paddock::server {

struct PastJob {
  CommitPlace place;
  std::int64_t sequence = 0;
  WallTime finished;
  WallTime accepted;  // Zero unless its regression was accepted.
  v1::Report report;
};

// Of one model, target and action. A result is a job of the baseline's branch that passed or was
// accepted. Results are in the order of their commits, and within a commit of their submits.
class BranchResults {
 public:
  BranchResults(Sql& sql, const v1::JobSpec& spec, const v1::Report& report);

  std::optional<PastJob> newest() const;
  std::optional<PastJob> of_commit(const std::string& commit) const;
  // That of the first of them that has one.
  std::optional<PastJob> of_any_commit(const std::vector<std::string>& commits) const;
  std::optional<PastJob> before(const CommitPlace& place, std::int64_t sequence) const;

  // The newest jobs submitted after `time` whose acceptances apply to `branch`: its own, or for the
  // baseline's branch those of all others, so that their merges pass.
  std::vector<PastJob> accepted_since(WallTime time, const std::string& branch) const;

 private:
  // In a condition, $5 is the baseline's branch, and `more` follows.
  std::optional<PastJob> newest_result(std::string_view condition, Values more) const;
  std::vector<PastJob> select(std::string_view condition, const Values& more,
                              std::string_view order, int limit) const;

  Sql& sql_;
  Values series_;
};

}  // namespace paddock::server
