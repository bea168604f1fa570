#include "server/scheduler/scheduler.h"

#include <thread>

#include "server/history/listing.h"
#include "tests/server/scheduler_fixture.h"

namespace paddock::server {
namespace {

using SchedulerTest = SchedulerFixture;

TEST_F(SchedulerTest, CarriesARunThroughEveryState) {
  const std::string id = submit();
  EXPECT_EQ(job(id).state(), Job::QUEUED);
  answer_step();
  EXPECT_EQ(job(id).state(), Job::WAITING_FOR_WORKER);
  const v1::Lease lease = acquire().value();
  EXPECT_EQ(job(id).state(), Job::RUNNING);
  EXPECT_TRUE(scheduler->renew(lease.id(), 0s));
  pass(3s);
  measure(lease);
  EXPECT_EQ(job(id).state(), Job::CHECKING);
  answer_step();

  const Job done = job(id);
  EXPECT_EQ(done.state(), Job::SUCCEEDED);
  EXPECT_EQ(done.report().model(), "net.pt2");
  EXPECT_FALSE(done.report().cached());
  ASSERT_EQ(done.artifacts_size(), 2);
  EXPECT_EQ(done.artifacts(1).name(), "target.log");
  std::string stages;
  for (const auto& stage : done.report().stages()) {
    stages += fmt::format("{}={:.0f} ", stage.name(), stage.seconds());
  }
  EXPECT_EQ(stages, "queue=0 compile=1 wait_for_worker=0 run=3 check=1 ");
  EXPECT_TRUE(
      scheduler->metrics_text().contains("paddock_jobs_finished_total{state=\"succeeded\"} 1"));
  EXPECT_TRUE(scheduler->metrics_text().contains("paddock_jobs_unfinished{state=\"running\"} 0"));
}

TEST_F(SchedulerTest, AnswersFromTheCacheWithTheNewJobsNameAndBudgets) {
  run_to_the_end();
  spec.mutable_model()->set_name("copy.pt2");
  spec.add_budgets()->set_name("instructions");
  const Job again = scheduler->submit(spec);
  EXPECT_EQ(again.failure().kind(), v1::Failure::OVER_BUDGET);
  EXPECT_TRUE(again.report().cached());
  EXPECT_EQ(again.report().model(), "copy.pt2");
  EXPECT_EQ(again.artifacts_size(), 2);

  spec.set_no_cache(true);
  EXPECT_FALSE(run_to_the_end().report().cached());
}

TEST_F(SchedulerTest, TheCacheFollowsTheCompilerAndTheFirmware) {
  run_to_the_end();
  restart();
  const std::string same = submit();
  EXPECT_FALSE(acquire());
  EXPECT_TRUE(job(same).report().cached());

  restart();
  submit();
  scheduler->advance();
  EXPECT_TRUE(pool.tasks.empty());
  EXPECT_TRUE(acquire(device_of("w", "cortex-m55", "newer firmware")));

  restart("newer compiler");
  scheduler->advance();
  EXPECT_EQ(pool.tasks.size(), 1);
}

TEST_F(SchedulerTest, AResultThatLostABlobIsAMiss) {
  const v1::Blob program = run_to_the_end().artifacts(0).blob();
  storage.database().write(
      [&](Sql& sql) { sql.execute("DELETE FROM holdings WHERE sha256 = $1", {program.sha256()}); });
  EXPECT_EQ(job(submit()).state(), Job::QUEUED);
}

TEST_F(SchedulerTest, WrongOutputsFailTheJobAndAreNotCached) {
  const Job wrong = run_to_the_end(false);
  EXPECT_EQ(wrong.failure().kind(), v1::Failure::OUTPUT_MISMATCH);
  EXPECT_TRUE(wrong.has_report());
  EXPECT_EQ(job(submit()).state(), Job::WAITING_FOR_WORKER);
}

TEST_F(SchedulerTest, AnUnknownBudgetFailsBeforeTheRun) {
  spec.add_budgets()->set_name("sram");
  EXPECT_EQ(job(submit_and_compile()).failure().kind(), v1::Failure::BAD_INPUT);
  EXPECT_FALSE(acquire());
}

TEST_F(SchedulerTest, RetriesAFaultOfTheFarmThreeTimes) {
  const std::string id = submit_and_compile();
  fault(acquire().value(), v1::Fault::FARM);
  EXPECT_EQ(job(id).note(), "attempt 1 failed on worker w: it broke");
  fault(acquire().value(), v1::Fault::FARM);
  fault(acquire().value(), v1::Fault::FARM);
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::FARM_FAULT);
  EXPECT_EQ(job(id).attempts(), 3);
}

TEST_F(SchedulerTest, DoesNotRetryAFaultOfTheJob) {
  const std::string id = submit_and_compile();
  fault(acquire().value(), v1::Fault::JOB);
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::TARGET_FAULT);
  EXPECT_EQ(job(id).failure().place(), "conv");
  EXPECT_EQ(job(id).artifacts(1).name(), "target.log");
}

TEST_F(SchedulerTest, AJobTooBigForTheDeviceDoesNotFit) {
  const std::string id = submit_and_compile();
  fault(acquire().value(), v1::Fault::NO_ROOM);
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::DOES_NOT_FIT);
}

TEST_F(SchedulerTest, IgnoresTheLateResultOfAnExpiredLease) {
  const std::string id = submit_and_compile();
  const v1::Lease lost = acquire(device_of("slow")).value();
  pass(10s);
  const v1::Lease second = acquire(device_of("quick")).value();
  EXPECT_FALSE(scheduler->renew(lost.id(), 0s));
  fault(lost, v1::Fault::JOB);
  measure(second);
  measure(second);
  answer_step();
  EXPECT_TRUE(pool.tasks.empty());
  EXPECT_EQ(job(id).state(), Job::SUCCEEDED);
  EXPECT_EQ(job(id).worker(), "quick");
}

TEST_F(SchedulerTest, SaysWhenNoWorkerCanServeARun) {
  const std::string id = submit_and_compile();
  EXPECT_FALSE(scheduler->acquire(device_of("dead"), {}, 0s, [] { return true; }));
  pass(1s);
  EXPECT_EQ(job(id).note(), "no connected worker runs cortex-m55");
  pass(30s);
  EXPECT_EQ(job(id).failure().kind(), v1::Failure::NO_WORKER);

  const std::string no_more_devices = submit();
  scheduler->expect_no_workers();
  pass(0s);
  EXPECT_EQ(job(no_more_devices).failure().kind(), v1::Failure::NO_WORKER);
}

TEST_F(SchedulerTest, ANewDeviceWorksOnlyAfterGivingTheKnownAnswer) {
  v1::Device device = device_of("w");
  device.set_trusted(false);
  const std::string id = submit_and_compile();
  EXPECT_FALSE(acquire(device));
  answer_step();
  const v1::Lease self_test = acquire(device).value();
  EXPECT_EQ(self_test.job_id(), "");
  measure(self_test, "wrong");
  EXPECT_FALSE(acquire(device));
  EXPECT_EQ(scheduler->devices().at(0).health, v1::WorkerDevice::OUT_OF_SERVICE);
  pass(5s);
  EXPECT_TRUE(job(id).note().contains("qemu-0 of w is out of service: it gave wrong outputs"));

  EXPECT_FALSE(acquire(device));
  pass(5s);
  measure(acquire(device).value());
  EXPECT_EQ(acquire(device).value().job_id(), id);
  EXPECT_EQ(list_jobs(storage.database(), {}, {}).jobs_size(), 1);
}

TEST_F(SchedulerTest, ADeviceThatKeepsFailingIsTriedLessAndLessOften) {
  v1::Device device = device_of("w");
  device.set_trusted(false);
  EXPECT_FALSE(acquire(device));
  answer_step();
  measure(acquire(device).value(), "wrong");
  for (const int expected_seconds : {10, 20, 40, 80, 160, 320, 320}) {
    int seconds = 0;
    std::optional<v1::Lease> self_test;
    for (; !self_test && seconds < 1000; seconds += 5) {
      pass(5s);
      self_test = acquire(device);
    }
    EXPECT_EQ(seconds, expected_seconds);
    measure(self_test.value(), "wrong");
  }
}

TEST_F(SchedulerTest, ThreeFaultsInARowPutADeviceOnTrialAgain) {
  spec.set_no_cache(true);
  const auto fail_a_job = [&] {
    submit_and_compile();
    fault(acquire().value(), v1::Fault::JOB);
  };
  fail_a_job();
  fail_a_job();
  run_to_the_end();
  fail_a_job();
  run_to_the_end(false);
  EXPECT_EQ(scheduler->devices().at(0).health, v1::WorkerDevice::READY);
  fail_a_job();
  EXPECT_EQ(scheduler->devices().at(0).fault, "3 jobs in a row have gone wrong on it");

  const std::string id = submit_and_compile();
  EXPECT_FALSE(acquire());
  answer_step();
  measure(acquire().value());
  EXPECT_EQ(acquire().value().job_id(), id);
}

TEST_F(SchedulerTest, ABoardsMeasurementIsNeverCached) {
  v1::Device board = device_of("w");
  board.set_repeatable(false);
  board.add_labels("h743");
  spec.mutable_run()->add_labels("h743");
  spec.mutable_run()->set_repeats(9);
  submit_and_compile();
  const v1::Lease lease = acquire(board).value();
  EXPECT_EQ(lease.repeats(), 9);
  measure(lease);
  answer_step();
  submit();
  EXPECT_TRUE(acquire(board));
}

TEST_F(SchedulerTest, WithoutAnNpuTheHostStandsInUnlessTheJobInsists) {
  core = "ethos-u55-128";
  const Job estimated = job(submit_and_compile());
  EXPECT_EQ(estimated.state(), Job::SUCCEEDED);
  EXPECT_EQ(estimated.report().execution().driver(), "host");
  EXPECT_TRUE(estimated.report().notes(0).starts_with("No connected worker runs"));
  EXPECT_EQ(estimated.artifacts(1).name(), "outputs.npz");

  spec.mutable_run()->set_require_target(true);
  EXPECT_EQ(job(submit()).state(), Job::WAITING_FOR_WORKER);
  v1::Device npu = device_of("w");
  npu.set_cores(0, core);
  EXPECT_TRUE(acquire(npu));
  spec.clear_run();
  EXPECT_EQ(job(submit()).state(), Job::WAITING_FOR_WORKER);
}

TEST_F(SchedulerTest, TheHostStandsInOnlyAfterWaitingForTheDaemonsOwnEmulator) {
  core = "ethos-u55-128";
  has_local_worker = true;
  restart();
  const std::string id = submit_and_compile();
  EXPECT_EQ(job(id).state(), Job::WAITING_FOR_WORKER);
  pass(settings.farm.give_up_after + 1s);
  EXPECT_EQ(job(id).report().execution().driver(), "host");
}

TEST_F(SchedulerTest, TheNpuEmulatorLeavesAJobToAnyOtherDevice) {
  v1::Device emulator = device_of("e");
  emulator.set_driver(kNpuEmulatorDriver);
  acquire();
  submit_and_compile();
  EXPECT_FALSE(acquire(emulator));
  EXPECT_TRUE(acquire());
  spec.mutable_run()->add_labels(kNpuEmulatorDriver);
  spec.set_no_cache(true);
  submit_and_compile();
  EXPECT_TRUE(acquire(emulator));
}

TEST_F(SchedulerTest, CancelsInAnyState) {
  spec.set_no_cache(true);
  const std::string queued = submit();
  EXPECT_EQ(scheduler->cancel(queued).state(), Job::CANCELLED);

  const std::string compiling = submit();
  const Task task = take_task();
  scheduler->cancel(compiling);
  scheduler->advance();
  EXPECT_EQ(pool.killed, std::vector{task.id});
  end_task(task, work_on(task));
  EXPECT_EQ(job(compiling).state(), Job::CANCELLED);

  scheduler->cancel(submit_and_compile());
  EXPECT_FALSE(acquire());

  const std::string running = submit_and_compile();
  const v1::Lease lease = acquire().value();
  const std::jthread owner([&] { scheduler->cancel(running); });
  while (scheduler->renew(lease.id(), 1h)) {
  }

  EXPECT_EQ(scheduler->cancel(run_to_the_end().id()).state(), Job::SUCCEEDED);
  EXPECT_EQ(refusal_of([&] { scheduler->cancel("nobody"); }), Refusal::Reason::NotFound);
}

TEST_F(SchedulerTest, FinishesAfterARestartWhatItHadAcknowledged) {
  const std::string running = submit_and_compile();
  const v1::Lease stale = acquire().value();
  const std::uint64_t seen = job(running).revision();
  spec.set_action(v1::JobSpec::COMPILE);
  const std::string queued = submit();

  restart();
  EXPECT_GT(job(running).revision(), seen);
  EXPECT_FALSE(scheduler->renew(stale.id(), 0s));
  measure(acquire().value());
  answer_step();
  answer_step();
  EXPECT_EQ(job(running).state(), Job::SUCCEEDED);
  EXPECT_EQ(job(queued).state(), Job::SUCCEEDED);
}

TEST_F(SchedulerTest, WakesWaitersOnChangeAndOnStop) {
  settings.farm.lease_duration = 5h;
  restart();
  const Job first = scheduler->submit(spec);
  const auto wait_for_work = [&] {
    return scheduler->acquire(device_of("w"), {}, 1h, [] { return false; });
  };
  {
    const std::jthread child([&] { answer_step(); });
    EXPECT_NE(scheduler->wait(first.id(), first.revision(), 1h).state(), Job::QUEUED);
    EXPECT_TRUE(wait_for_work());
  }
  const std::uint64_t seen = job(first.id()).revision();
  const std::jthread signal([&] { scheduler->stop(); });
  EXPECT_EQ(refusal_of(wait_for_work), Refusal::Reason::Unavailable);
  EXPECT_EQ(refusal_of([&] { scheduler->wait(first.id(), seen, 1h); }),
            Refusal::Reason::Unavailable);
  EXPECT_EQ(scheduler->queue_depths().at(0).jobs(), 1);
}

TEST_F(SchedulerTest, RefusesWhatItCannotTake) {
  settings.max_unfinished_jobs = 3;
  restart();
  const auto refusal_after = [&](const std::function<void(v1::JobSpec&)>& change) {
    v1::JobSpec changed = spec;
    change(changed);
    return refusal_of([&] { scheduler->submit(changed); });
  };
  using enum Refusal::Reason;
  EXPECT_EQ(refusal_after([](auto& s) { s.clear_action(); }), Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.clear_model(); }), Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_model()->mutable_blob()->set_size_bytes(1); }),
            NotFound);
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_model()->set_name(std::string(1 << 20, 'x')); }),
            Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.MergeFromString("\xf8\x01\x01"); }),
            Invalid);  // Field 31.
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_source()->set_branch(std::string(257, 'x')); }),
            Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_calibration(); }), Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_baseline()->set_max_regression(1); }), Invalid);
  EXPECT_EQ(refusal_after([](auto& s) { s.mutable_baseline()->set_branch(""); }), Invalid);
  EXPECT_EQ(refusal_after([&](auto& s) { *s.mutable_expected() = make_file("", upload("", "x")); }),
            NotFound);
  for (int i = 0; i < 3; ++i) submit();
  EXPECT_EQ(refusal_of([&] { submit(); }), OverLimit);
}

TEST_F(SchedulerTest, ASearchMatchesWithinNamesAndAtTheStartOfIds) {
  spec.set_model_name("Wake_Word");
  spec.mutable_source()->set_commit("c0FFee-1");
  const std::string id = submit();
  const auto finds = [&](const std::string& text) {
    v1::ListJobsRequest request;
    request.set_search(text);
    return list_jobs(storage.database(), request, {}).jobs_size() == 1;
  };
  for (const char* text : {"e_wORD", "M55", "C0FFEE-", "c0ffee-1"})
    EXPECT_TRUE(finds(text)) << text;
  for (const char* text : {"w_ke", "%", "ffee-", "c0ffee-12"}) EXPECT_FALSE(finds(text)) << text;
  EXPECT_TRUE(finds(id.substr(0, 8)));
  for (const char* text : {"m55  wake", "wake_word.TFLite"}) EXPECT_TRUE(finds(text)) << text;
  EXPECT_FALSE(finds("wake m7"));
}

TEST_F(SchedulerTest, PagesDoNotShiftWhenJobsArrive) {
  const std::string oldest = submit();
  const std::string newest = submit();
  v1::ListJobsRequest request;
  request.set_page_size(1);
  const v1::ListJobsResponse first = list_jobs(storage.database(), request, {});
  EXPECT_EQ(first.jobs(0).id(), newest);

  submit();
  request.set_page_token(first.next_page_token());
  const v1::ListJobsResponse second = list_jobs(storage.database(), request, {});
  EXPECT_EQ(second.jobs(0).id(), oldest);
  EXPECT_EQ(second.next_page_token(), "");

  request.set_page_token("made up");
  EXPECT_EQ(refusal_of([&] { list_jobs(storage.database(), request, {}); }),
            Refusal::Reason::Invalid);
}

}  // namespace
}  // namespace paddock::server
