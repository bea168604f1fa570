// A scheduler whose clock, child processes and workers the test plays.
#pragma once

#include <deque>

#include <gtest/gtest.h>

#include "server/scheduler/scheduler.h"
#include "tests/server/storage.h"

namespace paddock::server {

using namespace std::chrono_literals;
using v1::Job;

struct HandPool final : Pool {
  void start(Task task) override { tasks.push_back(std::move(task)); }
  void kill(const std::string& id) override { killed.push_back(id); }

  std::deque<Task> tasks;
  std::vector<std::string> killed;
};

// A database whose disk can be filled.
struct FillableDatabase final : Database {
  explicit FillableDatabase(Database& real) : real(real) {}

  void transact(Access access, const std::function<void(Sql&)>& body) override {
    if (access == Access::Read) return real.read(body);
    if (full) throw Refusal(Refusal::Reason::OverLimit, "the disk is full");
    real.write(body);
  }

  Database& real;
  std::atomic<bool> full = false;
};

struct SchedulerFixture : testing::Test {
  SchedulerFixture() {
    spec.set_action(v1::JobSpec::RUN);
    *spec.mutable_model() = make_file("net.pt2", upload("model"));
    restart();
  }

  std::unique_ptr<Scheduler> make_scheduler(Pool& children, Database& database,
                                            const std::string& compiler = "1") {
    return std::make_unique<Scheduler>(
        settings,
        Workflow::Parts{database, project_blobs, metrics, clock,
                        [compiler] { return Tools{.versions = compiler}; }, has_local_worker},
        children);
  }

  // As after a crash: only the storage remains.
  void restart(const std::string& compiler = "1") {
    pool = {};
    scheduler = make_scheduler(pool, storage.database(), compiler);
  }

  v1::Blob upload(const std::string& contents, const std::string& project = "default") const {
    v1::Blob blob = storage.blobs().put(contents);
    project_blobs.add(project, {blob});
    return blob;
  }

  void use_project(const std::string& project) {
    spec.set_project(project);
    upload("model", project);
  }

  std::string submit() const { return scheduler->submit(spec).id(); }
  Job job(const std::string& id) const { return scheduler->get(id); }

  StepResponse work_on(const Task& task, bool outputs_agree = true) const {
    StepRequest request;
    EXPECT_TRUE(request.ParseFromString(task.input));
    StepResponse response;
    const auto put = [&](const char* text) {
      return *response.add_written() = storage.blobs().put(text);
    };
    Result& result = *response.mutable_result();
    if (request.has_check()) {
      result = request.check().compiled();
      result.clear_pending_run();
      result.mutable_report()->mutable_output_check()->set_passed(outputs_agree);
      result.mutable_report()->mutable_profile()->set_instructions(instructions);
      return response;
    }
    *result.add_artifacts() = make_file("model.pte", put("pte"));
    result.mutable_report()->set_target("cortex-m55");
    result.mutable_report()->mutable_profile()->add_layers()->set_name("conv");
    if (request.has_known_answer() || request.compile().action() == v1::JobSpec::RUN) {
      PendingRun& run = *result.mutable_pending_run();
      run.set_core(core);
      *run.mutable_input() = *run.mutable_expected() = put("data");
      *run.mutable_host_outputs() = make_file("outputs.npz", put("npz"));
    }
    return response;
  }

  Task take_task() {
    scheduler->advance();
    ensure(!pool.tasks.empty(), "no step has been started");
    Task task = std::move(pool.tasks.front());
    pool.tasks.pop_front();
    return task;
  }

  void end_task(const Task& task, const StepResponse& response) {
    now = now.load() + 1s;
    task.on_exit({.status = 0, .output = response.SerializeAsString()});
    scheduler->advance();
  }

  void answer_step(bool outputs_agree = true) {
    const Task task = take_task();
    end_task(task, work_on(task, outputs_agree));
  }

  std::string submit_and_compile() {
    const std::string id = submit();
    answer_step();
    return id;
  }

  std::optional<v1::Lease> acquire(const v1::Device& device = device_of("w"),
                                   const std::vector<std::string>& projects = {}) const {
    return scheduler->acquire(device, projects, 0s, [] { return false; });
  }

  void measure(const v1::Lease& lease, const std::string& output = "data") const {
    v1::RunResult result;
    result.set_log("log");
    const std::string project = scheduler->find_lease(lease.id()).value_or(Lease()).project();
    *result.mutable_measurements()->mutable_output() = upload(output, project);
    scheduler->complete(lease.id(), result);
  }

  void fault(const v1::Lease& lease, v1::Fault::Kind kind) const {
    v1::RunResult result;
    result.set_log("log");
    result.mutable_fault()->set_kind(kind);
    result.mutable_fault()->set_cause("it broke");
    result.mutable_fault()->set_layer(0);
    scheduler->complete(lease.id(), result);
  }

  Job run_to_the_end(bool outputs_agree = true) {
    const std::string id = submit_and_compile();
    measure(acquire().value());
    answer_step(outputs_agree);
    return job(id);
  }

  void pass(Duration time) {
    now = now.load() + time;
    scheduler->sweep();
  }

  std::atomic<WallTime> now = wall_time();
  Clock clock = [this] { return now.load(); };
  ScratchFolder scratch;
  StorageSettings place = fresh_storage(scratch.path);
  Storage storage{place};
  ProjectBlobs project_blobs{storage.database(), storage.blobs(), clock};
  Metrics metrics;
  HandPool pool;
  SchedulerSettings settings{.farm = {.run_time_limit = 60s}};
  std::unique_ptr<Scheduler> scheduler;
  v1::JobSpec spec;
  std::string core = "cortex-m55";
  std::uint64_t instructions = 1000;
  bool has_local_worker = false;
};

}  // namespace paddock::server
