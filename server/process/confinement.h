// Keeping a program that serves a job's semihosting calls away from the worker's files.
#pragma once

#include <filesystem>
#include <vector>

#include "server/process/landlock.h"

namespace paddock::server {

// A confined process, and all that it starts, can write in one folder only, and read only that, the
// system's programs and libraries, and what is listed. Unlike one in a Sandbox, it has the network.
class Confinement {
 public:
  // Throws BadInput if the kernel has no Landlock, or a listed path does not exist.
  Confinement(const std::filesystem::path& writable,
              const std::vector<std::filesystem::path>& readable);

  // Confines the calling process for good. It makes only system calls, so it may follow a fork.
  [[nodiscard]] bool enter() const { return rules_.enter(); }

 private:
  Landlock rules_;
};

}  // namespace paddock::server
