#include "server/process/child.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include <boost/asio/steady_timer.hpp>
#include <boost/process/args.hpp>
#include <boost/process/async.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/support/error.h"
#include "server/common/descriptor.h"
#include "server/common/program.h"

namespace paddock::server {

// Files in memory serve where pipes would: neither side can block on them or die of SIGPIPE.
struct ChildStreams {
  Descriptor input = Descriptor::in_memory();
  Descriptor output = Descriptor::in_memory();
  Descriptor errors = Descriptor::in_memory();
};

namespace {

namespace process = boost::process;

constexpr std::size_t kKeptErrorBytes = 2048;

// Runs between fork and exec, where only system calls are safe.
void confine(const Command& command, const ChildStreams& streams, pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(kCannotStartStatus);
  ::setpgid(0, 0);
  ::signal(SIGINT, SIG_DFL);  // A shell ignores it in what it starts in the background.
  ::dup2(streams.input.get(), STDIN_FILENO);
  ::dup2(streams.output.get(), STDOUT_FILENO);
  if (!command.share_errors) ::dup2(streams.errors.get(), STDERR_FILENO);
  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  if (command.memory_limit) {
    const rlimit limit{.rlim_cur = *command.memory_limit, .rlim_max = *command.memory_limit};
    ::setrlimit(RLIMIT_DATA, &limit);
  }
}

std::string locate(const std::string& program) {
  if (program.contains('/')) return program;
  const auto path = process::search_path(program);
  ensure(!path.empty(), "it is not on PATH");
  return path.string();
}

}  // namespace

struct Child::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, std::function<void(Exit)> on_exit)
      : deadline(loop.context()), on_exit(std::move(on_exit)) {}

  void start(EventLoop& loop, const Command& command) {
    streams.emplace().input.write_at(0, command.input);
    handle = process::child(
        process::exe = locate(command.program), process::args = command.arguments, loop.context(),
        process::extend::on_exec_setup(
            [&, parent = ::getpid()](auto&) { confine(command, *streams, parent); }),
        process::on_exit([&loop, self = shared_from_this()](int, const std::error_code&) {
          self->collect();
          // Boost.Process is walking its list of children, so the owner must not start one yet.
          loop.post([self] { self->notify(); });
        }));
    running = true;
    if (!command.time_limit) return;
    deadline.expires_after(*command.time_limit);
    deadline.async_wait([self = shared_from_this()](boost::system::error_code cancelled) {
      if (cancelled || !self->running) return;
      self->exit.timed_out = true;
      self->send(SIGKILL);
    });
  }

  // The whole group, so that whatever the child has started goes with it.
  void send(int signal) const {
    if (running) ::kill(-handle.id(), signal);
  }

  void collect() {
    send(SIGKILL);
    running = false;
    deadline.cancel();
    const int status = handle.native_exit_code();
    if (WIFSIGNALED(status)) {
      exit.signal = WTERMSIG(status);
    } else {
      exit.status = WEXITSTATUS(status);
    }
    exit.output = streams->output.read_at(0, streams->output.size());
    const std::size_t written = streams->errors.size();
    exit.errors = streams->errors.read_at(written - std::min(written, kKeptErrorBytes), written);
  }

  void notify() {
    if (const auto callback = std::exchange(on_exit, nullptr)) callback(std::move(exit));
  }

  std::optional<ChildStreams> streams;
  process::child handle;
  boost::asio::steady_timer deadline;
  std::function<void(Exit)> on_exit;
  bool running = false;
  Exit exit;
};

Child::Child(EventLoop& loop, const Command& command, std::function<void(Exit)> on_exit)
    : state_(std::make_shared<State>(loop, std::move(on_exit))) {
  try {
    state_->start(loop, command);
  } catch (const std::exception& error) {
    state_->exit = {.started = false,
                    .status = kCannotStartStatus,
                    .errors = fmt::format("could not be started: {}", error.what())};
    loop.post([state = state_] { state->notify(); });
  }
}

Child::~Child() {
  state_->on_exit = nullptr;
  kill();
}

void Child::interrupt() {
  if (state_->running) ::kill(state_->handle.id(), SIGINT);
}

void Child::terminate() {
  if (state_->running) ::kill(state_->handle.id(), SIGTERM);
}

void die_with_descendants() {
  ::signal(SIGHUP, [](int) { ::kill(-::getpid(), SIGKILL); });
  ::prctl(PR_SET_PDEATHSIG, SIGHUP);
}

void Child::kill() { state_->send(SIGKILL); }

std::string to_string(const Exit& exit) {
  if (!exit.started) return exit.errors;
  const std::string how = exit.status ? fmt::format("exited with status {}", *exit.status)
                                      : fmt::format("was ended by signal {} ({})", exit.signal,
                                                    ::strsignal(exit.signal));
  const std::string words = exit.errors.substr(0, exit.errors.find_last_not_of(" \n") + 1);
  return words.empty() ? how : how + ": " + words;
}

}  // namespace paddock::server
