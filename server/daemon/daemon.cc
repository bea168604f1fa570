#include "server/daemon/daemon.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include <sys/resource.h>

#include "core/support/error.h"
#include "core/support/process.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/daemon/listeners.h"
#include "server/daemon/local_worker.h"
#include "server/process/sandbox.h"
#include "server/store/retention.h"

namespace paddock::server {
namespace {

constexpr Duration kDrainCheckPeriod{10};
constexpr rlim_t kWantedOpenFiles = 65536;

// The usual soft limit is 1,024, which one token's transfers could use up. No compile could then
// start.
void allow_more_open_files() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::clamp(kWantedOpenFiles, files.rlim_cur, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
}

// /proc/self/exe stays this very build even if the file is replaced, as the cache's keys assume.
Command step_command(const DaemonOptions& options) {
  return {.program = "/proc/self/exe",
          .arguments = {std::string(kStepArgument)},
          .time_limit = options.compile_time_limit,
          .memory_limit = options.compile_memory_limit};
}

bool has_qemu() {
  try {
    return !find_program("qemu-system-arm").empty();
  } catch (const Error&) {
    return false;
  }
}

std::jthread start_collector(const Storage& storage, std::optional<Duration> retention) {
  return std::jthread([&storage, retention](const std::stop_token& stop) {
    Collector(storage.database(), storage.project_blobs(), retention).keep_collecting(stop);
  });
}

}  // namespace

void run_daemon(const DaemonOptions& options) {
  allow_more_open_files();
  warn_of_weak_sandbox();
  const bool is_private = options.is_private;
  const bool lacks_qemu = is_private && !has_qemu();
  const std::size_t workers = lacks_qemu ? 0 : options.workers;
  EventLoop loop;
  bool stopping = false;
  bool hurried = is_private;
  loop.on_termination([&](int signal) {
    hurried = hurried || stopping || signal != SIGTERM;
    stopping = true;
  });
  if (is_private) loop.on_end_of_input([&] { stopping = true; });

  const Storage storage(options.storage);
  Metrics metrics;
  ProcessPool pool(loop, step_command(options));
  Scheduler scheduler(options.scheduler,
                      {.database = storage.database(),
                       .project_blobs = storage.project_blobs(),
                       .metrics = metrics,
                       .has_local_worker = workers > 0,
                       .lacks_qemu = lacks_qemu},
                      pool);
  std::jthread stepper([&](const std::stop_token& stop) { scheduler.work(stop); });
  const std::jthread collector =
      is_private ? std::jthread() : start_collector(storage, options.retention);

  const Listeners listeners(options.network, {.scheduler = scheduler,
                                              .database = storage.database(),
                                              .project_blobs = storage.project_blobs(),
                                              .max_upload_bytes = options.max_upload_bytes,
                                              .serve_health = !is_private});
  // No other worker knows the address of a private daemon.
  const auto on_refusal = [&] {
    if (is_private) scheduler.expect_no_workers();
  };
  const std::string worker_name = options.scheduler.alone ? "local" : process_name();
  const auto on_death = [&](const std::string& cause) {
    scheduler.lose_worker(worker_name, cause);
  };
  LocalWorker worker(loop, {.server = listeners.local_address(),
                            .token = listeners.local_token(),
                            .name = worker_name,
                            .slots = workers,
                            .is_private = is_private,
                            .on_death = on_death,
                            .on_refusal = on_refusal});

  loop.run_until([&] { return stopping; });
  if (!hurried) {
    log::info("draining");
    listeners.announce_drain();
    scheduler.drain();
    worker.drain();
    loop.after(options.drain_time, [&] { hurried = true; });
    loop.every(kDrainCheckPeriod, [] {});
    loop.run_until([&] { return hurried || (worker.gone() && scheduler.drained()); });
  }
  log::info("stopping");
  scheduler.stop();
  stepper = {};  // Before the pool, or it would take the children's deaths for failures.
  pool.stop();
  worker.stop();
  loop.run_until([&] { return pool.idle() && worker.gone(); });
}

}  // namespace paddock::server
