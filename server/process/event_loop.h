// The thread that starts child processes, hears of their ends, and serves timers and signals.
#pragma once

#include <functional>
#include <memory>

#include "server/common/clock.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace paddock::server {

// Actions run inside run_until. Only `post` may be called from other threads.
class EventLoop {
 public:
  using Action = std::function<void()>;

  EventLoop();
  ~EventLoop();

  void run_until(const std::function<bool()>& done);

  void post(Action action);
  void after(Duration delay, Action action);
  void every(Duration period, Action action);
  // At each SIGTERM, SIGINT or SIGHUP.
  void on_termination(std::function<void(int signal)> action);
  // Standard input, which must be a pipe or a terminal, has ended.
  void on_end_of_input(Action action);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::server
