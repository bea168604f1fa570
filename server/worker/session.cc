#include "server/worker/session.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/support/error.h"
#include "server/common/program.h"

namespace paddock::server {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;
constexpr std::size_t kLogEndBytes = std::size_t{27} << 10;  // Both ends stay within 64 KiB.
constexpr Duration kStopCheckInterval{50};

void require_call(bool succeeded, const char* call) {
  ensure(succeeded, "{} failed: {}", call, std::generic_category().message(errno));
}

std::vector<std::string> environment_for(const Launch& launch) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  std::erase_if(variables, [&](const std::string& variable) {
    return variable.starts_with("PADDOCK_") ||
           (launch.confinement != nullptr && variable.starts_with("TMPDIR="));
  });
  if (launch.confinement != nullptr) variables.push_back("TMPDIR=" + launch.folder.string());
  return variables;
}

// As exec takes them.
std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

// Between fork and exec, where only async-signal-safe calls are allowed.
bool prepare_child(const Launch& launch, int socket, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // Ctrl-C is the worker's to act on.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core_dump = {};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  if (launch.confinement != nullptr && !launch.confinement->enter()) return false;

  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(socket, stream);
  if (launch.shared) {
    dup2(*launch.shared, Launch::kSharedDescriptor);
    fcntl(Launch::kSharedDescriptor, F_SETFD, 0);  // dup2 leaves the flag if the two are one.
  }
  closefrom(Launch::kSharedDescriptor + (launch.shared ? 1 : 0));
  return getppid() == parent && chdir(launch.folder.c_str()) == 0;
}

bool is_program(const std::filesystem::path& path) {
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path);
}

}  // namespace

void CappedLog::add(std::string_view line) {
  (head_.size() < kLogEndBytes ? head_ : tail_)
      .append(line.substr(0, kMaxLineBytes))
      .push_back('\n');
  while (tail_.size() > kLogEndBytes) {
    tail_.erase(0, tail_.find('\n') + 1);
    has_gap_ = true;
  }
}

std::string CappedLog::text() const { return head_ + (has_gap_ ? "[...]\n" : "") + tail_; }

std::filesystem::path find_program(const std::string& name) {
  if (name.contains('/') && is_program(name)) return std::filesystem::absolute(name);
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr && !name.contains('/') ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto candidate = std::filesystem::path(folder) / name;
    if (is_program(candidate)) return std::filesystem::absolute(candidate);
  }
  throw bad_input("cannot find the program {}", name).remedy("Install it, or give its full path.");
}

Session::Session(const Launch& launch) {
  const std::vector<std::string> environment = environment_for(launch);
  const std::vector<char*> variables = pointers_to(environment);
  const std::vector<char*> words = pointers_to(launch.command);
  std::array ends = {-1, -1};
  require_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ == 0) {
    if (prepare_child(launch, ends[1], parent)) execve(words[0], words.data(), variables.data());
    _exit(kCannotStartStatus);
  }
  close(ends[1]);
  socket_ = ends[0];
  if (child_ < 0) close(socket_);
  require_call(child_ > 0, "fork");
  setpgid(child_, child_);  // Here too, in case the child has not run by the time it must die.
}

Session::~Session() {
  kill_and_wait();
  close(socket_);
}

std::string Session::end() {
  const int status = kill_and_wait();
  return WIFEXITED(status) ? fmt::format("status {}", WEXITSTATUS(status))
                           : fmt::format("signal {}", WTERMSIG(status));
}

int Session::kill_and_wait() {
  if (status_) return *status_;
  kill(-child_, SIGKILL);
  int& status = status_.emplace();
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

// A program that has gone shows in what is read next.
void Session::send_line(std::string line) const {
  line += '\n';
  send(socket_, line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<std::string> Session::read_line(const Patience& patience) {
  while (!received_.contains('\n') && received_.size() < kMaxLineBytes && !has_ended_) {
    if (patience.is_over()) return std::nullopt;
    receive(patience.deadline);
  }
  if (received_.empty()) return std::nullopt;
  const std::size_t end = std::min(received_.find('\n'), kMaxLineBytes);
  std::string line = received_.substr(0, end);
  received_.erase(0, end < received_.size() && received_[end] == '\n' ? end + 1 : end);
  while (line.ends_with('\r')) line.pop_back();
  return line;
}

void Session::receive(Time deadline) {
  const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
  pollfd event{.fd = socket_, .events = POLLIN};
  if (poll(&event, 1, static_cast<int>(std::clamp(left, {}, kStopCheckInterval).count())) <= 0)
    return;
  std::array<char, kMaxLineBytes> chunk{};
  const ssize_t count = read(socket_, chunk.data(), chunk.size());
  if (count > 0) received_.append(chunk.data(), count);
  has_ended_ = count == 0 || (count < 0 && errno != EINTR);
}

}  // namespace paddock::server
