// How a worker runs another program, be it QEMU, an FVP or GDB, and talks to it line by line.
#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/process.h"
#include "server/common/clock.h"
#include "server/process/confinement.h"
#include "server/process/sandbox.h"

namespace paddock::server {

// A wait ends at this time, or earlier if a stop is requested.
struct Deadline {
  Time time;
  std::stop_token stop;

  static Deadline of(Duration duration, std::stop_token stop = {}) {
    return {std::chrono::steady_clock::now() + duration, std::move(stop)};
  }
  bool is_over() const { return stop.stop_requested() || std::chrono::steady_clock::now() >= time; }
};

// The start and the end of what a program printed: the cause of a failure may be in either.
class CappedLog {
 public:
  void add(std::string_view line);
  std::string text() const;

 private:
  std::string head_;
  std::string tail_;
  bool has_gap_ = false;
};

struct Launch {
  static constexpr int kSharedDescriptor = 3;

  std::vector<std::string> command;
  std::filesystem::path folder = "/";
  std::optional<int> shared;     // An open file, which the program has as kSharedDescriptor.
  std::vector<int> more_shared;  // Others, which it has under the next numbers.
  const Confinement* confinement = nullptr;
  const Sandbox* sandbox = nullptr;
  std::vector<std::string> variables;  // NAME=VALUE, in place of the worker's own.
};

// The program dies with the thread that started it. Whatever it starts dies with this object. It
// gets none of the worker's PADDOCK_ variables, one of which is its token.
class Session {
 public:
  explicit Session(const Launch& launch);

  void send_line(std::string line) const;
  // From its standard output or error, without the line end; a very long line comes in pieces.
  // Absent once it has closed them, or at the deadline.
  std::optional<std::string> read_line(const Deadline& deadline);
  bool has_ended() const { return has_ended_; }
  // Kills what is left of it, and says how it ended, such as "status 1" or "signal 9".
  std::string end();

 private:
  void receive(Time deadline);

  SocketPair socket_;
  Process process_;
  std::string received_;
  bool has_ended_ = false;
};

}  // namespace paddock::server
