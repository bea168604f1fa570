// Keeping a program that serves a job's semihosting calls away from the worker's files.
#pragma once

#include <filesystem>
#include <vector>

namespace paddock::server {

// Rules for Linux's Landlock. Under them a process, and all that it starts, can write in one folder
// only, and read only that, the system's programs and libraries, and what is listed.
class Confinement {
 public:
  // Throws BadInput if the kernel has no Landlock, or a listed path does not exist.
  Confinement(const std::filesystem::path& writable,
              const std::vector<std::filesystem::path>& readable);
  ~Confinement();
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;

  // Confines the calling process for good. It makes only system calls, so it may follow a fork.
  [[nodiscard]] bool enter() const;

 private:
  int ruleset_ = -1;
};

}  // namespace paddock::server
