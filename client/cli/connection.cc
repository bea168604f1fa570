#include "client/cli/connection.h"

#include <filesystem>

#include "client/cli/figures.h"
#include "client/cli/interrupt.h"
#include "client/cli/progress.h"
#include "core/support/process.h"

namespace paddock::cli {
namespace {

constexpr int kMaxRetrySeconds = 86'400;
constexpr const char* kNameAServer = "Give --server HOST:PORT, or set PADDOCK_SERVER.";

const DaemonFlags& with_server(const DaemonFlags& flags) {
  if (server_of(flags).empty()) {
    throw bad_input("this needs a daemon that keeps running, and none is named")
        .remedy(kNameAServer);
  }
  return flags;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the constructor.
}

std::string daemon_program() {
  if (const auto program = find_daemon_program()) return *program;
  throw bad_input("no daemon is named, and this install has no paddockd to start")
      .remedy(fmt::format("{} To work without one, install the full package.", kNameAServer));
}

client::RetryLimits retry_limits_from_environment() {
  const std::string text = environment("PADDOCK_RETRY_SECONDS");
  if (text.empty()) return {};
  const std::chrono::seconds time{whole_number("PADDOCK_RETRY_SECONDS", text, 0, kMaxRetrySeconds)};
  return {time, time};
}

std::string activity_of(const v1::Job& job) {
  const std::string target = target_of(job);
  const std::string subject = job.spec().model().name() + (target.empty() ? "" : " for " + target);
  if (job.has_progress()) return "Evaluating " + subject;
  switch (job.state()) {
    case v1::Job::QUEUED: return "Waiting to compile " + subject;
    case v1::Job::COMPILING: return "Compiling " + subject;
    case v1::Job::WAITING_FOR_WORKER: return "Waiting for a worker to run " + subject;
    case v1::Job::RUNNING: return "Running " + subject;
    case v1::Job::CHECKING: return "Checking the outputs of " + subject;
    default: return "Finishing " + subject;
  }
}

}  // namespace

std::optional<std::string> find_daemon_program() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("paddockd");
  return std::filesystem::exists(path) ? std::optional(path.string()) : std::nullopt;
}

Connection::Connection(const DaemonFlags& flags) : Connection(with_server(flags), 0) {}

Connection::Connection(const DaemonFlags& flags, int private_workers) {
  client::Settings settings{
      .address = server_of(flags), .stop = stop_on_interrupt(), .on_retry = print_note};
  if (settings.address.empty()) {
    settings.address = daemon_.emplace(daemon_program(), private_workers).address();
    settings.credentials.token = daemon_->secret();
    settings.retry_limits = {{}, {}};  // Once it is gone, it does not come back.
  } else {
    settings.credentials = credentials_from_environment();
    settings.retry_limits = retry_limits_from_environment();
  }
  client_.emplace(std::move(settings));
}

v1::Blob Connection::upload(const std::string& project, const std::string& name,
                            const DataFile& contents) {
  Progress progress("Uploading " + name);
  try {
    return client_->upload(project, contents, [&](std::uint64_t sent) {
      progress.show_transfer(sent, contents.size());
    });
  } catch (Error& error) {
    throw std::move(error).at(name);
  }
}

DataFile Connection::download(const v1::Job& job, const v1::File& file) {
  Progress progress("Downloading " + file.name());
  return client_->download(job.spec().project(), file.blob(), [&](std::uint64_t received) {
    progress.show_transfer(received, file.blob().size_bytes());
  });
}

v1::Job Connection::await(const v1::Job& job) {
  if (client::has_finished(job)) return job;
  Progress progress(activity_of(job));
  return client_->watch(job.id(), [&progress](const v1::Job& changed) {
    progress.show(activity_of(changed));
    progress.show_calls(changed.progress().done(), changed.progress().total());
    progress.note(changed.note());
  });
}

}  // namespace paddock::cli
