// Where a program that reads a user's model runs: with no network, and only its job's files.
//
// PADDOCK_SANDBOX_PATHS lists further files and folders that it may read, and PADDOCK_SANDBOX=off
// lifts it altogether.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "server/process/landlock.h"
#include "server/process/program_files.h"

namespace paddock::server {

// It serves one process, with as much as the kernel offers.
class Sandbox {
 public:
  struct Access {
    Paths readable;  // Beside the system's files.
    std::optional<std::filesystem::path> writable;
    // A folder that stays closed even if it lies in a readable one.
    std::optional<std::filesystem::path> hidden;
  };

  explicit Sandbox(Access access);

  // Whether the process may have this NAME=VALUE of ours. Others may be secrets.
  bool admits(std::string_view variable) const;
  // Binds the calling process for good. It makes only system calls, so it may follow a fork.
  [[nodiscard]] bool enter() const;

 private:
  bool is_on_;
  bool filters_calls_;
  std::optional<Landlock> files_;
};

// For the start of a program: logs what its sandboxes will lack. Throws BadInput for a bad setting.
void warn_of_weak_sandbox();

}  // namespace paddock::server
