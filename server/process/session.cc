#include "server/process/session.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/support/error.h"

namespace paddock::server {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;
constexpr std::size_t kLogEndBytes = std::size_t{27} << 10;  // Both ends stay within 64 KiB.
constexpr Duration kStopCheckInterval{50};

std::vector<std::string> environment_for(const Launch& launch) {
  std::vector<std::string> variables = launch.variables;
  if (launch.confinement != nullptr) variables.push_back("TMPDIR=" + launch.folder.string());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto replaces_it = [&](const std::string& own) {
      return own.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    const bool may_be_secret = variable.starts_with("PADDOCK_") ||
                               (launch.sandbox != nullptr && !launch.sandbox->admits(variable));
    if (!may_be_secret && std::ranges::none_of(variables, replaces_it)) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

ProcessOptions options_for(const Launch& launch, int socket) {
  const auto prepare = [&launch] {
    const rlimit no_core_dump = {};
    setrlimit(RLIMIT_CORE, &no_core_dump);
    return (launch.confinement == nullptr || launch.confinement->enter()) &&
           (launch.sandbox == nullptr || launch.sandbox->enter()) &&
           chdir(launch.folder.c_str()) == 0;
  };
  std::vector<int> descriptors(Launch::kSharedDescriptor, socket);
  if (launch.shared) descriptors.push_back(*launch.shared);
  descriptors.insert(descriptors.end(), launch.more_shared.begin(), launch.more_shared.end());
  return {.command = launch.command,
          .descriptors = descriptors,
          .variables = environment_for(launch),
          .prepare = prepare};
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

Session::Session(const Launch& launch) : process_(options_for(launch, socket_.theirs.get())) {
  socket_.theirs = Descriptor();
}

std::string Session::end() {
  process_.kill();
  const auto [status, signal] = process_.wait();
  return status ? fmt::format("status {}", *status) : fmt::format("signal {}", signal);
}

// A program that has gone shows in what is read next.
void Session::send_line(std::string line) const {
  line += '\n';
  send(socket_.ours.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<std::string> Session::read_line(const Deadline& deadline) {
  while (!received_.contains('\n') && received_.size() < kMaxLineBytes && !has_ended_) {
    if (deadline.is_over()) return std::nullopt;
    receive(deadline.time);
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
  pollfd event{.fd = socket_.ours.get(), .events = POLLIN};
  if (poll(&event, 1, static_cast<int>(std::clamp(left, {}, kStopCheckInterval).count())) <= 0)
    return;
  std::array<char, kMaxLineBytes> chunk{};
  const ssize_t count = read(socket_.ours.get(), chunk.data(), chunk.size());
  if (count > 0) received_.append(chunk.data(), count);
  has_ended_ = count == 0 || (count < 0 && errno != EINTR);
}

}  // namespace paddock::server
