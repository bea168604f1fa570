// What a team relies on: nothing is lost or done twice, limits hold, and several daemons agree.
#include <set>
#include <thread>

#include "server/access/call_rate.h"
#include "server/common/ids.h"
#include "server/history/baseline.h"
#include "server/history/listing.h"
#include "server/store/backup.h"
#include "server/store/retention.h"
#include "tests/server/scheduler_fixture.h"
#include "tests/support/expectations.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

using enum Refusal::Reason;

struct ServiceTest : SchedulerFixture {
  void share_the_database() {
    settings.alone = false;
    restart();
  }
  void collect_after(std::chrono::days time) {
    now = now.load() + time;
    collect_garbage(storage.database(), project_blobs, now.load() - std::chrono::days(30));
  }
  bool exists(const std::string& id) const {
    return !refusal_of([&] { job(id); });
  }
};

TEST_F(ServiceTest, ARepeatedSubmitGivesTheFirstJob) {
  const std::string id = scheduler->submit(spec, "once").id();
  restart();
  EXPECT_EQ(scheduler->submit(spec, "once").id(), id);
  spec.set_priority(1);
  EXPECT_EQ(refusal_of([&] { scheduler->submit(spec, "once"); }), AlreadyExists);
  use_project("other");
  EXPECT_NE(scheduler->submit(spec, "once").id(), id);
}

TEST_F(ServiceTest, AQuotaCountsATokensUnfinishedJobs) {
  settings.max_unfinished_jobs_per_token = 1;
  restart();
  const auto refusal = [&](const Submitter& by) {
    return refusal_of([&] { scheduler->submit(spec, {}, by); });
  };
  const Job first = scheduler->submit(spec, "first", {"a", "CI"});
  EXPECT_EQ(first.submitter(), "CI");
  EXPECT_EQ(refusal({"a"}), OverLimit);
  EXPECT_EQ(scheduler->submit(spec, "first", {"a"}).id(), first.id());
  EXPECT_FALSE(refusal({"b", "", 2}));
  EXPECT_FALSE(refusal({"b", "", 2}));
  EXPECT_EQ(refusal({"b", "", 2}), OverLimit);
  scheduler->cancel(first.id());
  EXPECT_FALSE(refusal({"a"}));
}

TEST(CallRate, HoldsOneTokenForAPeriodAndNoWorker) {
  CallRate rate;
  const auto refusal = [&](const char* id, v1::Token::Role role, Time now = {}) {
    v1::Token token;
    token.set_id(id);
    token.set_role(role);
    return refusal_of([&] { rate.count(token, now); });
  };
  for (std::size_t call = 0; call < CallRate::kCallsPerPeriod; ++call) {
    ASSERT_FALSE(refusal("wild", v1::Token::VIEWER) || refusal("farm", v1::Token::WORKER));
  }
  EXPECT_EQ(refusal("wild", v1::Token::VIEWER), OverLimit);
  EXPECT_FALSE(refusal("farm", v1::Token::WORKER));
  EXPECT_FALSE(refusal("other", v1::Token::VIEWER));
  EXPECT_FALSE(refusal("wild", v1::Token::VIEWER, Time(CallRate::kPeriod)));
}

TEST_F(ServiceTest, IdenticalJobsShareOneCompile) {
  settings.steps.slots = 4;
  restart();
  const std::string first = submit();
  const Task task = take_task();
  spec.mutable_model()->set_name("copy.pt2");
  const std::string second = submit();
  end_task(task, work_on(task));
  EXPECT_TRUE(pool.tasks.empty());
  EXPECT_EQ(job(first).state(), Job::WAITING_FOR_WORKER);
  EXPECT_EQ(job(second).state(), Job::WAITING_FOR_WORKER);
  EXPECT_TRUE(scheduler->metrics_text().contains("paddock_compiles_shared_total 1"));
}

TEST_F(ServiceTest, ASharedFailureNeverNamesAnotherJobsFile) {
  submit();
  const std::string twin = submit();
  spec.mutable_model()->set_name("copy.pt2");
  const std::string renamed = submit();
  StepResponse response;
  *response.mutable_failure() = make_failure(v1::Failure::BAD_INPUT, "net.pt2 is empty");
  end_task(take_task(), response);
  EXPECT_EQ(job(twin).failure().cause(), "net.pt2 is empty");
  EXPECT_EQ(job(renamed).state(), Job::COMPILING);
}

TEST_F(ServiceTest, CancellingOneOfTwoIdenticalJobsSparesTheOther) {
  const std::string first = submit();
  const std::string second = submit();
  const Task task = take_task();
  scheduler->cancel(first);
  task.on_exit({.signal = 9});
  answer_step();
  EXPECT_EQ(job(second).state(), Job::WAITING_FOR_WORKER);
}

TEST_F(ServiceTest, NoBlobResultOrCompileCrossesProjects) {
  settings.steps.slots = 4;
  restart();
  const v1::Blob artifact = run_to_the_end().artifacts(0).blob();
  EXPECT_TRUE(project_blobs.has("default", artifact));
  spec.set_project("other");
  EXPECT_EQ(refusal_of([&] { submit(); }), NotFound);
  EXPECT_FALSE(project_blobs.has("other", artifact));

  for (const char* project : {"other", "third"}) {
    use_project(project);
    EXPECT_EQ(job(submit()).state(), Job::QUEUED);
  }
  scheduler->advance();
  EXPECT_EQ(pool.tasks.size(), 2);
}

TEST_F(ServiceTest, AFullDiskIsAClearErrorAndLosesNothing) {
  FillableDatabase database(storage.database());
  scheduler = make_scheduler(pool, database);
  spec.set_action(v1::JobSpec::COMPILE);
  const std::string id = submit();
  const Task task = take_task();
  database.full = true;
  EXPECT_EQ(refusal_of([&] { submit(); }), OverLimit);
  task.on_exit({.status = 0, .output = work_on(task).SerializeAsString()});

  const std::jthread daemon([&](const std::stop_token& stop) { scheduler->work(stop); });
  const std::uint64_t seen = job(id).revision();
  std::optional<Refusal::Reason> told;
  while (!told) told = refusal_of([&] { scheduler->wait(id, seen, 10ms); });
  EXPECT_EQ(told, OverLimit);
  EXPECT_EQ(scheduler->why_not_ready(), "the disk is full");
  database.full = false;
  while (!job(id).has_finished()) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(job(id).state(), Job::SUCCEEDED);
}

TEST_F(ServiceTest, AStepWhoseBlobsWereOutOfReachIsTakenAgain) {
  const std::string id = submit();
  StepResponse response;
  response.set_postponed("cannot reach the bucket");
  end_task(take_task(), response);
  EXPECT_EQ(job(id).note(), "cannot reach the bucket");
  pass(10s);
  answer_step();
  EXPECT_EQ(job(id).state(), Job::WAITING_FOR_WORKER);
}

TEST_F(ServiceTest, AJobThatCannotBeStoredFailsAlone) {
  spec.set_action(v1::JobSpec::COMPILE);
  const std::string id = submit();
  const Task task = take_task();
  StepResponse response = work_on(task);
  response.mutable_result()->mutable_report()->set_target(std::string("a\0b", 3));
  end_task(task, response);
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::INTERNAL);
  EXPECT_EQ(job(submit_and_compile()).state(), Job::SUCCEEDED);
}

TEST_F(ServiceTest, DrainingEndsWhatHasStartedAndStartsNoMore) {
  spec.set_no_cache(true);
  const std::string running = submit_and_compile();
  const v1::Lease lease = acquire().value();
  const std::string queued = submit();
  scheduler->drain();
  EXPECT_EQ(scheduler->why_not_ready(), "the daemon is stopping");
  EXPECT_EQ(refusal_of([&] { submit(); }), Unavailable);
  EXPECT_EQ(refusal_of([&] { acquire(); }), Unavailable);
  scheduler->advance();
  EXPECT_FALSE(scheduler->drained());

  measure(lease);
  answer_step();
  EXPECT_TRUE(scheduler->drained());
  EXPECT_EQ(job(running).state(), Job::SUCCEEDED);
  EXPECT_EQ(job(queued).state(), Job::QUEUED);
}

TEST_F(ServiceTest, ADaemonTakesOverFromOneThatFellSilent) {
  share_the_database();
  spec.set_action(v1::JobSpec::COMPILE);
  const std::string id = submit();
  HandPool its_pool;
  const auto frozen = make_scheduler(its_pool, storage.database());
  frozen->advance();
  pass(9s);
  frozen->sweep();
  pass(9s);
  EXPECT_EQ(job(id).state(), Job::COMPILING);

  pass(1s);
  answer_step();
  const Job done = job(id);
  EXPECT_EQ(done.state(), Job::SUCCEEDED);
  its_pool.tasks.at(0).on_exit({.signal = 11});
  frozen->advance();
  EXPECT_EQ(job(id).DebugString(), done.DebugString());
}

TEST_F(ServiceTest, ALeaseOutlivesTheDaemonThatGaveIt) {
  share_the_database();
  const std::string id = submit_and_compile();
  const v1::Lease lease = acquire().value();
  restart();
  EXPECT_TRUE(scheduler->renew(lease.id(), 0s));
  measure(lease);
  answer_step();
  EXPECT_EQ(job(id).state(), Job::SUCCEEDED);
  EXPECT_EQ(job(id).attempts(), 1);
}

TEST_F(ServiceTest, ThreadsOfTwoDaemonsFinishEachJobOnce) {
  struct InstantPool final : Pool {
    explicit InstantPool(const SchedulerFixture& test) : test(test) {}
    void start(Task task) override {
      task.on_exit({.status = 0, .output = test.work_on(task).SerializeAsString()});
    }
    void kill(const std::string& /*id*/) override {}
    const SchedulerFixture& test;
  } children(*this);
  constexpr int kJobs = 24;
  settings.alone = false;
  spec.set_no_cache(true);
  const auto own_connection = place.is_shared() ? open_postgres(place.postgres_url) : nullptr;
  const std::array daemons = {
      make_scheduler(children, storage.database()),
      make_scheduler(children, own_connection ? *own_connection : storage.database())};

  std::vector<std::jthread> servers;
  for (const auto& daemon : daemons) {
    servers.emplace_back([&](const std::stop_token& stop) { daemon->work(stop); });
    for (int slot = 0; slot < 2; ++slot) {
      servers.emplace_back([&, device = device_of(random_id())](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          if (auto lease = daemon->acquire(device, {}, 50ms, [] { return false; })) measure(*lease);
        }
      });
    }
  }
  std::array<std::set<std::string>, 2> ids;
  const auto be_client = [&](std::size_t own) {
    for (int n = 0; n < kJobs; ++n)
      ids.at(own).insert(daemons.at(own)->submit(spec, std::to_string(n)).id());
    for (const std::string& id : ids.at(own)) {
      Job seen;
      while (!seen.has_finished()) seen = daemons.at(1 - own)->wait(id, seen.revision(), 1h);
      EXPECT_EQ(seen.state(), Job::SUCCEEDED);
      EXPECT_EQ(seen.attempts(), 1);
    }
  };
  {
    const std::jthread first(be_client, 0);
    const std::jthread second(be_client, 1);
  }
  servers.clear();
  EXPECT_EQ(ids[0], ids[1]);
  EXPECT_TRUE(
      scheduler->metrics_text().contains(fmt::format("{{state=\"succeeded\"}} {}\n", kJobs)));
}

TEST_F(ServiceTest, JudgesAgainstABranchOrAFile) {
  spec.set_no_cache(true);
  spec.mutable_source()->set_branch("main");
  EXPECT_EQ(run_to_the_end().report().model_name(), "net");
  spec.mutable_source()->set_branch("topic");
  spec.mutable_baseline()->set_branch("main");
  instructions = 2000;
  EXPECT_EQ(run_to_the_end().failure().kind(), v1::Failure::REGRESSED);
  spec.mutable_baseline()->set_accept(true);
  EXPECT_TRUE(run_to_the_end().has_acceptance());

  spec.clear_baseline();
  v1::File& file = *spec.mutable_baseline()->mutable_report();
  file = make_file("base.json",
                   upload(R"({"target": "cortex-m55", "memory": {}, "outcome": "SUCCEEDED",
                                           "profile": {"instructions": 1000}})"));
  EXPECT_EQ(run_to_the_end().failure().kind(), v1::Failure::REGRESSED);
  file = make_file("base.json", upload("not a report"));
  EXPECT_EQ(refusal_of([&] { submit(); }), Invalid);
}

struct AcceptanceTest : ServiceTest {
  AcceptanceTest() {
    spec.set_no_cache(true);
    spec.mutable_baseline()->set_branch("main");
    spec.mutable_baseline()->set_max_regression(0.02);
    passes("main", 1000);
    spec.mutable_baseline()->set_accept(true);
    passes("topic", 2000);
    spec.mutable_baseline()->set_accept(false);
  }
  bool passes(const std::string& branch, std::uint64_t figure) {
    spec.mutable_source()->set_branch(branch);
    instructions = figure;
    return run_to_the_end().state() == Job::SUCCEEDED;
  }
};

TEST_F(AcceptanceTest, OutlastsOtherCommitsForAMonth) {
  for (const std::uint64_t figure : {1010, 1000}) EXPECT_TRUE(passes("main", figure));
  EXPECT_TRUE(passes("topic", 2000));
  EXPECT_FALSE(passes("topic", 2100));
  EXPECT_FALSE(passes("other", 2000));
  now = now.load() + std::chrono::days(31);
  EXPECT_FALSE(passes("topic", 2000));
}

TEST_F(AcceptanceTest, StaysLapsedWhenTheBaselineReturnsToItsOldFigure) {
  EXPECT_TRUE(passes("main", 1000));
  spec.mutable_baseline()->set_accept(true);
  EXPECT_TRUE(passes("main", 2000));
  spec.mutable_baseline()->set_accept(false);
  EXPECT_TRUE(passes("main", 1000));
  EXPECT_FALSE(passes("topic", 2000));
  EXPECT_FALSE(passes("main", 2000));
}

TEST_F(AcceptanceTest, CoversItsMergeOnce) {
  EXPECT_TRUE(passes("main", 2000));
  EXPECT_TRUE(passes("main", 1000));
  EXPECT_FALSE(passes("main", 2000));
}

TEST_F(AcceptanceTest, StaysLapsedWhenRetentionDeletesItsMerge) {
  EXPECT_TRUE(passes("main", 2000));
  EXPECT_TRUE(passes("main", 1000));
  now = now.load() + std::chrono::days(8);
  collect_garbage(storage.database(), project_blobs, now.load() - std::chrono::days(7));
  EXPECT_FALSE(passes("main", 2000));
}

TEST_F(AcceptanceTest, IsRefusedForAJobTooOldToCoverAnother) {
  instructions = 3000;
  Job regressed = run_to_the_end();
  Job old = regressed;
  old.mutable_created()->set_seconds(old.created().seconds() -
                                     std::chrono::seconds(31 * 24h).count());
  EXPECT_EQ(refusal_of([&] { accept_regression(old, "", ""); }), WrongState);
  accept_regression(regressed, "", "");
  EXPECT_TRUE(regressed.has_acceptance());
}

TEST_F(ServiceTest, WhatAKilledCompileStoredIsCollected) {
  const std::string id = submit();
  const Task task = take_task();
  StepResponse notices;
  const v1::Blob stored = *notices.add_written() = storage.blobs().put("pte");
  notices.add_written()->set_sha256(sha256("killed before it was stored"));
  task.on_exit({.signal = 9, .timed_out = true, .output = notices.SerializeAsString()});
  scheduler->advance();
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::LIMIT_EXCEEDED);
  collect_after(std::chrono::days(31));
  EXPECT_FALSE(storage.blobs().contains(stored));
}

TEST_F(ServiceTest, RetentionSparesLiveJobsAndBaselinesWithTheirFiles) {
  const auto run_model = [&](const std::string& contents, bool passes) {
    *spec.mutable_model() = make_file("net.pt2", upload(contents));
    return run_to_the_end(passes);
  };
  const Job superseded = run_model("superseded", true);
  const Job accepted = run_model("accepted", false);
  scheduler->edit_finished(
      accepted.id(), [](Job& edited) { edited.mutable_acceptance(); }, [](Sql&, const Job&) {});
  const Job baseline = run_model("baseline", true);
  const Job failed = run_model("failed", false);
  *spec.mutable_model() = make_file("net.pt2", upload("live"));
  const Job live = job(submit_and_compile());
  const v1::Blob of_two_projects = upload("shared");
  v1::JobSpec theirs = spec;
  theirs.set_project("other");
  *theirs.mutable_model() = make_file("net.pt2", upload("shared", "other"));
  scheduler->submit(theirs);
  const v1::Blob mark = upload(std::string(kMarkerBlob));

  collect_after(std::chrono::days(29));
  EXPECT_TRUE(exists(superseded.id()));
  collect_after(std::chrono::days(2));
  for (const Job& gone : {superseded, failed}) {
    EXPECT_FALSE(exists(gone.id()));
    EXPECT_FALSE(storage.blobs().contains(gone.spec().model().blob()));
  }
  EXPECT_FALSE(project_blobs.has("default", of_two_projects));
  EXPECT_TRUE(project_blobs.has("other", of_two_projects));
  EXPECT_TRUE(storage.blobs().contains(mark));

  collect_after(std::chrono::days(1000));
  for (const Job& kept : {accepted, baseline, live}) {
    for (const v1::Blob& blob : blobs_in(job(kept.id())))
      EXPECT_TRUE(project_blobs.has("default", blob));
  }
  EXPECT_TRUE(project_blobs.has("default", acquire().value().input()));
  EXPECT_EQ(list_series(storage.database(), {}, {}).series_size(), 1);
}

TEST_F(ServiceTest, ARestoredBackupHasEveryJobAndFile) {
  const Job finished = run_to_the_end();
  for (int n = 0; n < 120; ++n) submit();  // More than a page of rows.
  spec.set_no_cache(true);
  const std::string queued = submit();
  const ScratchFolder backup;
  EXPECT_EQ(back_up(place, backup.path).jobs, 122);
  EXPECT_TRUE(
      test::fails_with(ErrorKind::BadInput, {"exists"}, [&] { back_up(place, backup.path); }));

  const ScratchFolder home;
  const StorageSettings new_place = fresh_storage(home.path);
  restore(backup.path, new_place);
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"not empty"},
                               [&] { restore(backup.path, new_place); }));
  const Storage restored(new_place);
  Scheduler successor(settings, {restored.database(), restored.project_blobs(), metrics}, pool);
  EXPECT_EQ(successor.get(finished.id()).DebugString(), finished.DebugString());
  EXPECT_EQ(text_of(restored.blobs().read(finished.artifacts(0).blob())), "pte");
  successor.submit(spec);
  successor.advance();
  EXPECT_EQ(successor.get(queued).state(), Job::COMPILING);
}

}  // namespace
}  // namespace paddock::server
