#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "server/process/child.h"

namespace paddock::server {

// The paddock-worker that a daemon starts beside itself, and starts again if it dies. Use it on
// the loop's thread.
class LocalWorker {
 public:
  struct Settings {
    std::string server;
    std::string token;
    std::string name;
    std::size_t slots = 0;    // With none, no worker is started.
    bool is_private = false;  // It serves one command, and logs only errors.
    // It has ended unbidden, for this cause.
    std::function<void(const std::string&)> on_death;
    // The worker cannot work on this machine, and will not be started again.
    std::function<void()> on_refusal;
  };

  LocalWorker(EventLoop& loop, const Settings& settings);

  // Lets it finish the runs that it has.
  void drain();
  void stop();
  bool gone() const { return !child_; }

 private:
  void start();
  void on_exit(const Exit& exit);

  EventLoop& loop_;
  Command command_;
  std::function<void(const std::string&)> on_death_;
  std::function<void()> on_refusal_;
  std::unique_ptr<Child> child_;
  Time started_;
  bool stopped_ = false;
};

}  // namespace paddock::server
