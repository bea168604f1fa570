// What projects store: quotas, pruning, and the collection of blobs that nothing names.
#include "server/store/retention.h"
#include "tests/server/scheduler_fixture.h"

namespace paddock::server {
namespace {

using std::chrono::days;

struct QuotaTest : SchedulerFixture {
  std::uint64_t stored_bytes(const std::string& project = "default") const {
    return storage.database().read(
        [&](Sql& sql) { return project_blobs.quotas().read(sql, project).stored_bytes(); });
  }
  void set_quota(std::optional<std::uint64_t> bytes) const {
    storage.database().write([&](Sql& sql) { Quotas::set(sql, "default", bytes); });
  }
  std::optional<Refusal::Reason> refusal_of_upload(std::string_view contents) const {
    Blobs::Writer writer(storage.blobs());
    writer.append(contents);
    return refusal_of([&] {
      project_blobs.commit(writer, {.project = "default"}, ProjectBlobs::Quota::Enforced);
    });
  }
  // With no time of retention.
  void collect_after(Duration time) {
    now = now.load() + time;
    collect_garbage(storage.database(), project_blobs, WallTime());
  }
};

TEST_F(QuotaTest, CountsEachBlobOnceAndHoldsToTheByte) {
  set_quota(10);
  EXPECT_EQ(stored_bytes(), 5);
  EXPECT_EQ(refusal_of_upload("123456"), Refusal::Reason::OverLimit);
  EXPECT_EQ(refusal_of([&] { storage.blobs().open(sha256("123456")); }), Refusal::Reason::NotFound);
  upload("123456", "other");
  EXPECT_FALSE(refusal_of_upload("12345"));
  EXPECT_FALSE(refusal_of_upload("12345"));
  EXPECT_EQ(stored_bytes(), 10);
  EXPECT_EQ(stored_bytes("other"), 6);
}

TEST_F(QuotaTest, AFullProjectEndsItsJobsAndTakesOnlyCachedOnes) {
  set_quota(6);
  EXPECT_EQ(run_to_the_end().state(), Job::SUCCEEDED);
  EXPECT_TRUE(job(submit()).report().cached());
  spec.set_no_cache(true);
  EXPECT_EQ(refusal_of([&] { submit(); }), Refusal::Reason::OverLimit);
  EXPECT_TRUE(scheduler->metrics_text().contains("{limit=\"storage\"} 1"));
  set_quota(std::nullopt);
  EXPECT_EQ(job(submit()).state(), Job::QUEUED);
}

TEST_F(QuotaTest, ABlobThatNothingNamesGoesAfterADay) {
  const Job finished = run_to_the_end();
  const std::uint64_t named_bytes = stored_bytes();
  const v1::Blob stray = upload("stray");
  const v1::Blob asked_for = upload("asked for");
  upload("model", "other");
  collect_after(23h);
  EXPECT_TRUE(storage.blobs().contains(stray));
  EXPECT_TRUE(project_blobs.has("default", asked_for));

  collect_after(2h);
  EXPECT_FALSE(storage.blobs().contains(stray));
  EXPECT_TRUE(storage.blobs().contains(asked_for));
  EXPECT_EQ(stored_bytes("other"), 0);

  collect_after(days(1000));
  EXPECT_EQ(stored_bytes(), named_bytes);
  for (const v1::Blob& blob : blobs_in(finished)) EXPECT_TRUE(project_blobs.has("default", blob));
  EXPECT_TRUE(job(submit()).report().cached());
}

TEST_F(QuotaTest, CollectionReachesEveryPage) {
  for (int n = 0; n < 510; ++n) {
    *spec.mutable_model() = make_file("net.pt2", upload(std::to_string(n)));
    submit();
  }
  const std::uint64_t before = stored_bytes();
  collect_after(days(2));
  EXPECT_EQ(stored_bytes(), before - std::string_view("model").size());
}

TEST_F(QuotaTest, PruningSparesBaselinesAndOtherProjects) {
  const auto run_model = [&](const char* contents) {
    *spec.mutable_model() = make_file("net.pt2", upload(contents, spec.project()));
    return run_to_the_end();
  };
  std::map<std::string, std::pair<Job, Job>> jobs;
  for (const char* project : {"ours", "theirs"}) {
    spec.set_project(project);
    jobs[project].first = run_model("superseded");
    jobs[project].second = run_model("baseline");
  }
  now = now.load() + 11min;
  EXPECT_EQ(prune_project(storage.database(), project_blobs, "ours", now), 1);
  EXPECT_EQ(refusal_of([&] { job(jobs["ours"].first.id()); }), Refusal::Reason::NotFound);
  EXPECT_FALSE(project_blobs.has("ours", jobs["ours"].first.spec().model().blob()));
  EXPECT_LT(stored_bytes("ours"), stored_bytes("theirs"));

  collect_after(0s);
  for (const Job& kept : {jobs["ours"].second, jobs["theirs"].first, jobs["theirs"].second}) {
    for (const v1::Blob& blob : blobs_in(job(kept.id())))
      EXPECT_TRUE(project_blobs.has(kept.spec().project(), blob));
  }
}

TEST_F(QuotaTest, AskingForABlobKeepsItForAWholeDay) {
  const v1::Blob blob = upload("asked for");
  collect_after(2h);
  EXPECT_TRUE(project_blobs.has("default", blob));
  collect_after(23h);
  EXPECT_TRUE(storage.blobs().contains(blob));
}

TEST_F(QuotaTest, ADaemonLooksForUnnamedBlobsOnceADay) {
  const v1::Blob stray = upload("stray");
  Collector collector(storage.database(), project_blobs, days(90));
  const auto survives = [&](Duration time) {
    now = now.load() + time;
    collector.collect();
    return storage.blobs().contains(stray);
  };
  EXPECT_TRUE(survives(23h));
  EXPECT_TRUE(survives(23h));
  EXPECT_FALSE(survives(1h));
}

TEST(Storage, ABlobThatCannotBeStoredTakesNoRoom) {
  const Storage storage({});
  std::filesystem::create_directories(storage.blobs().folder() / sha256("weights") / "in the way");
  Blobs::Writer writer(storage.blobs());
  writer.append("weights");
  EXPECT_TRUE(refusal_of([&] { storage.project_blobs().commit(writer, {.project = "kws"}); }));
  EXPECT_EQ(
      storage.database().read([](Sql& sql) { return Quotas().read(sql, "kws").stored_bytes(); }),
      0);
}

TEST(Storage, WhatAStepStoredAsItsDaemonDiedIsCollected) {
  const ScratchFolder scratch;
  const StorageSettings place{.folder = scratch.path};
  std::optional<Storage> storage(place);
  Blobs of_step(storage->blobs().folder(), Durability::Disposable);
  of_step.track_writes(of_step.new_draft_path(), [](const v1::Blob&) {});
  const v1::Blob stray = of_step.put("never recorded");
  const v1::Blob held = of_step.put("recorded");
  storage->project_blobs().add("default", {held});

  storage.emplace(place);
  collect_garbage(storage->database(), storage->project_blobs(), WallTime());
  EXPECT_FALSE(storage->blobs().contains(stray));
  EXPECT_TRUE(storage->blobs().contains(held));
}

}  // namespace
}  // namespace paddock::server
