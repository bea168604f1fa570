#include "server/daemon/local_worker.h"

#include <csignal>
#include <filesystem>

#include "server/common/log.h"

namespace paddock::server {
namespace {

constexpr Duration kLeastTimeBetweenStarts{1000};
constexpr auto kTimeToStop = std::chrono::seconds(3);

}  // namespace

LocalWorker::LocalWorker(EventLoop& loop, const Settings& settings)
    : loop_(loop),
      command_{.program = std::filesystem::read_symlink("/proc/self/exe")
                              .replace_filename("paddock-worker")
                              .string(),
               .arguments = {"--server", settings.server, "--name", settings.name, "--slots",
                             std::to_string(settings.slots), "--npu-emulator", "--token-file",
                             "/dev/stdin"},
               .input = settings.token,
               .share_errors = true},
      on_death_(settings.on_death),
      on_refusal_(settings.on_refusal) {
  // It comes from the same build as the daemon, so the known-answer job would only delay it.
  command_.arguments.emplace_back("--trusted");
  if (settings.is_private) command_.arguments.emplace_back("--quiet");
  if (log::format() == log::Format::Json) command_.arguments.emplace_back("--log-format=json");
  if (settings.slots > 0) start();
}

void LocalWorker::drain() {
  stopped_ = true;
  if (child_) child_->send(SIGTERM);
}

void LocalWorker::stop() {
  stopped_ = true;
  if (!child_) return;
  child_->send(SIGINT);
  loop_.after(kTimeToStop, [this] {
    if (child_) child_->kill();
  });
}

void LocalWorker::start() {
  if (stopped_) return;
  started_ = std::chrono::steady_clock::now();
  child_ = std::make_unique<Child>(loop_, command_, [this](const Exit& exit) { on_exit(exit); });
}

// A worker that exits with an error has refused to work here, and would refuse again.
void LocalWorker::on_exit(const Exit& exit) {
  child_.reset();
  if (stopped_) return;
  log::error("the local worker {}", to_string(exit));
  on_death_("it " + to_string(exit));
  if (exit.status.value_or(0) == 0) {
    const auto life = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - started_);
    loop_.after(kLeastTimeBetweenStarts - life, [this] { start(); });
  } else {
    on_refusal_();
  }
}

}  // namespace paddock::server
