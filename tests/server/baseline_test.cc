// Which job of a branch is the baseline, and what an acceptance covers once that branch has moved.
#include "server/history/baseline.h"

#include <google/protobuf/util/time_util.h>

#include "server/store/backup.h"
#include "server/store/retention.h"
#include "tests/server/scheduler_fixture.h"
#include "tests/support/expectations.h"

namespace paddock::server {
namespace {

using Outcome = v1::BaselineVerdict;

struct Code {
  std::string branch;
  std::string commit;
  std::uint64_t instructions = 1000;
  std::vector<std::string> ancestors;
  std::optional<std::chrono::hours> age;  // Of the commit.
};

struct BaselineTest : SchedulerFixture {
  BaselineTest() {
    spec.set_no_cache(true);
    spec.mutable_baseline()->set_branch("main");
    spec.mutable_baseline()->set_max_regression(0.02);
  }

  Job check(const Code& code) {
    spec.mutable_source()->set_branch(code.branch);
    spec.mutable_source()->set_commit(code.commit);
    instructions = code.instructions;
    v1::Lineage lineage;
    lineage.set_has_baseline_branch(repository_has_the_branch);
    lineage.mutable_ancestors()->Assign(code.ancestors.begin(), code.ancestors.end());
    if (code.age) *lineage.mutable_commit_time() = timestamp_of(now.load() - *code.age);
    const std::string id = scheduler->submit(spec, {}, {}, lineage).id();
    answer_step();
    measure(acquire().value());
    answer_step();
    return job(id);
  }

  Outcome::Outcome outcome(const Code& code) { return check(code).report().baseline().outcome(); }

  std::string baseline_of(const Code& code) {
    return check(code).report().baseline().comparison().before().source().commit();
  }

  void accept(const Job& regressed) {
    const auto mark = [&](Job& edited) {
      accept_regression(edited, "", "");
      *edited.mutable_acceptance()->mutable_time() = timestamp_of(now);
    };
    scheduler->edit_finished(regressed.id(), mark, [&](Sql& sql, const Job& edited) {
      confirm_acceptance(sql, edited, now);
    });
  }

  static google::protobuf::Timestamp timestamp_of(WallTime time) {
    return google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(to_microseconds(time));
  }

  bool repository_has_the_branch = false;
};

TEST_F(BaselineTest, IsTheNearestAncestorWithAResult) {
  check({"main", "m1", 1000});
  check({"main", "m2", 900, {"m1"}});
  EXPECT_EQ(outcome({"main", "m3", 2000, {"m2", "m1"}}), Outcome::REGRESSED);
  check({"main", "m4", 500, {"m3", "m2", "m1"}});

  EXPECT_EQ(baseline_of({"topic", "t1", 900, {"m1"}}), "m1");
  EXPECT_EQ(baseline_of({"topic", "t2", 900, {"t1", "m3", "m2", "m1"}}), "m2");
  EXPECT_EQ(outcome({"topic", "t3", 900, {"m2", "m1"}}), Outcome::PASSED);
  EXPECT_EQ(outcome({"topic", "t4", 950, {"m2", "m1"}}), Outcome::REGRESSED);
}

TEST_F(BaselineTest, IsTheNewestAndSaysSoIfNoAncestorHasAResult) {
  check({"main", "m1"});
  check({"main", "m2"});
  const Outcome verdict = check({"topic", "t2", 2000, {"t1"}}).report().baseline();
  EXPECT_EQ(verdict.outcome(), Outcome::REGRESSED);
  EXPECT_EQ(verdict.comparison().before().source().commit(), "m2");
  EXPECT_TRUE(verdict.reason().contains("its newest stands in")) << verdict.reason();
}

TEST_F(BaselineTest, IsNotMovedByRunningAnOldCommitAgain) {
  check({"main", "m1", 1000});
  check({"main", "m2", 500});
  EXPECT_EQ(outcome({"main", "m1", 1000}), Outcome::PASSED);
  EXPECT_EQ(outcome({"topic", "t1", 1000}), Outcome::REGRESSED);
  EXPECT_EQ(baseline_of({"main", "m3", 500}), "m2");
}

TEST_F(BaselineTest, IsNotMovedByAnOldCommitThatComesLate) {
  check({.branch = "main", .commit = "m1", .instructions = 1000, .age = 3h});
  check({.branch = "main", .commit = "m3", .instructions = 500, .age = 1h});
  EXPECT_EQ(baseline_of({.branch = "main", .commit = "m2", .age = 2h}), "m1");
  EXPECT_EQ(outcome({.branch = "main", .commit = "m0", .age = 4h}), Outcome::NO_BASELINE);
  EXPECT_EQ(baseline_of({"topic", "t1"}), "m3");
}

TEST_F(BaselineTest, IsTheNearestAncestorHoweverFarBack) {
  for (const char* commit : {"m1", "m2", "m3"}) check({"main", commit});
  std::vector<std::string> ancestors;
  for (int n = 0; n < 149; ++n) ancestors.push_back(fmt::format("t{}", n));
  ancestors.insert(ancestors.end(), {"M2", "m1"});
  EXPECT_EQ(baseline_of({"topic", "t", 1000, ancestors}), "m2");
}

TEST_F(BaselineTest, IsNotHeldByACommitFromTheFuture) {
  check({.branch = "main", .commit = "m1", .age = -1000h});
  check({.branch = "main", .commit = "m2", .age = 0h});
  EXPECT_EQ(baseline_of({"topic", "t1"}), "m2");
}

TEST_F(BaselineTest, OutlivesALaterJobOfAnOlderCommit) {
  for (const char* commit : {"m1", "m2", "m1"}) check({"main", commit});
  now = now.load() + std::chrono::days(100);
  collect_garbage(storage.database(), project_blobs, now.load() - std::chrono::days(90));
  EXPECT_EQ(baseline_of({"topic", "t1"}), "m2");
}

TEST_F(BaselineTest, PruningNeitherEndsNorRevivesAnAcceptance) {
  const auto prune = [&] {
    now = now.load() + 1min;
    return prune_project(storage.database(), project_blobs, "default", now);
  };
  for (const char* commit : {"m0", "m1"}) check({"main", commit});
  now = now.load() + 1min;
  accept(check({"topic", "t1", 1100}));
  EXPECT_EQ(prune(), 1);
  check({"main", "m2"});
  EXPECT_EQ(prune(), 0);
  EXPECT_EQ(check({"main", "merge", 1100}).state(), Job::SUCCEEDED);
  check({"main", "revert"});
  EXPECT_EQ(prune(), 0);
  EXPECT_EQ(outcome({"main", "again", 1100}), Outcome::REGRESSED);

  now = now.load() + kLifeOfAcceptance;
  EXPECT_EQ(prune(), 4);
}

TEST_F(BaselineTest, ABranchThatNobodyChecksIsRefused) {
  for (const char* name : {"mian", "master"}) {
    spec.mutable_baseline()->set_branch(name);
    for (const char* branch : {"main", "topic"}) {
      const v1::Failure failure = check({branch, "c"}).failure();
      EXPECT_EQ(failure.kind(), v1::Failure::BAD_INPUT);
      EXPECT_TRUE(failure.cause().contains(fmt::format("'{}' has never had a job", name)));
    }
  }
  EXPECT_TRUE(check({"topic", "c"}).failure().cause().ends_with("branches are topic, main"));

  spec.mutable_baseline()->set_branch("main");
  spec.set_model_name("new");
  EXPECT_EQ(outcome({"topic", "c"}), Outcome::NO_BASELINE);
}

TEST_F(BaselineTest, ANewProjectHasAWeekToCheckItsBranch) {
  EXPECT_EQ(outcome({"topic", "c"}), Outcome::NO_BASELINE);
  spec.mutable_baseline()->set_branch("develop");
  EXPECT_EQ(check({"topic", "c"}).failure().kind(), v1::Failure::BAD_INPUT);
  repository_has_the_branch = true;
  EXPECT_EQ(outcome({"topic", "c"}), Outcome::NO_BASELINE);
  now = now.load() + std::chrono::days(8);
  EXPECT_EQ(check({"topic", "c"}).failure().kind(), v1::Failure::BAD_INPUT);
  EXPECT_EQ(outcome({"develop", "c"}), Outcome::NO_BASELINE);
}

TEST_F(BaselineTest, AnAcceptedCommitPassesHoweverTheBranchMoves) {
  check({"main", "m1", 1000});
  const Job regressed = check({"topic", "t1", 1200});
  check({"main", "m2", 500});
  accept(regressed);
  EXPECT_EQ(outcome({"topic", "t1", 1200}), Outcome::ACCEPTED);
  EXPECT_EQ(outcome({"topic", "t1", 1300}), Outcome::REGRESSED);
  EXPECT_EQ(outcome({"main", "merge", 700}), Outcome::ACCEPTED);
  EXPECT_EQ(outcome({"topic", "t1", 1200}), Outcome::ACCEPTED);
}

TEST_F(BaselineTest, AMergeMayAddWhatWasAcceptedOnce) {
  check({"main", "m1", 1000});
  const Job regressed = check({"topic", "t1", 1200, {"m1"}});
  spec.mutable_baseline()->set_accept(true);
  check({"main", "m2", 3000, {"m1"}});
  spec.mutable_baseline()->set_accept(false);
  accept(regressed);
  check({"main", "m3", 2000, {"m2"}});

  EXPECT_EQ(outcome({"main", "too-much", 2300, {"m3"}}), Outcome::REGRESSED);
  EXPECT_EQ(outcome({"main", "merge", 2200, {"m3", "t1"}}), Outcome::ACCEPTED);
  EXPECT_EQ(outcome({"main", "twice", 2400, {"merge"}}), Outcome::REGRESSED);
}

TEST_F(BaselineTest, AnAcceptanceThatWouldNotHelpIsRefused) {
  check({"main", "", 1000});
  const Job regressed = check({"topic", "", 1200});
  check({"main", "", 500});
  EXPECT_EQ(refusal_of([&] { accept(regressed); }), Refusal::Reason::WrongState);
  EXPECT_FALSE(job(regressed.id()).has_acceptance());
  accept(check({"topic", "", 1200}));
  EXPECT_EQ(outcome({"topic", "", 1200}), Outcome::ACCEPTED);
}

TEST_F(BaselineTest, AVersion1DatabaseGetsTheOrderOfItsCommits) {
  std::vector<Job> jobs;
  for (const char* commit : {"", "m1", "m2", "m1"}) jobs.push_back(check({"main", commit}));
  const auto places = [&] {
    std::vector<std::int64_t> cells;
    for (const Row& row : storage.database().read([](Sql& sql) {
           return sql.query("SELECT commit_time, first_sequence FROM jobs ORDER BY sequence");
         })) {
      for (const Value& cell : row) cells.push_back(cell.integer());
    }
    return cells;
  };
  const auto stored_bytes = [&] {
    return storage.database().read(
        [](Sql& sql) { return Quotas().read(sql, "default").stored_bytes(); });
  };
  const std::vector<std::int64_t> expected = places();
  const std::uint64_t expected_bytes = stored_bytes();
  storage.database().write([&](Sql& sql) {
    sql.execute("DROP TABLE projects");
    sql.execute("ALTER TABLE results DROP COLUMN project");
    sql.execute("DROP INDEX jobs_by_place");
    sql.execute("ALTER TABLE jobs DROP COLUMN commit_time");
    sql.execute("ALTER TABLE jobs DROP COLUMN first_sequence");
    sql.execute(place.is_shared() ? "DELETE FROM migrations WHERE version > 1"
                                  : "PRAGMA user_version = 1");
  });

  const ScratchFolder backup;
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"older Paddock"},
                               [&] { back_up(place, backup.path); }));
  const auto count_results = [&] {
    return storage.database().read(
        [](Sql& sql) { return sql.query("SELECT key FROM results").size(); });
  };
  EXPECT_GT(count_results(), 0);

  const auto migrated = place.is_shared() ? open_postgres(place.postgres_url)
                                          : open_sqlite(place.folder.value_or("") / kDatabaseFile,
                                                        Durability::Disposable);
  EXPECT_EQ(count_results(), 0);
  EXPECT_EQ(places(), expected);
  EXPECT_EQ(stored_bytes(), expected_bytes);
  for (const Job& stored : jobs) EXPECT_EQ(job(stored.id()).DebugString(), stored.DebugString());
  EXPECT_EQ(baseline_of({"topic", "t1"}), "m2");
  EXPECT_EQ(baseline_of({"topic", "t1", 1000, {"m1"}}), "m1");
}

}  // namespace
}  // namespace paddock::server
