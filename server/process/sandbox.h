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
    // These stay closed even if they lie in a readable folder.
    Paths hidden;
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

// The absolute paths in a variable such as PYTHONPATH.
Paths paths_in_variable(const char* name);

// Hides a file or folder, if the path is not empty, from every sandbox of this process and of its
// children. It sets a variable, so call it before there are threads.
void hide_from_sandboxes(const std::filesystem::path& path);

// For the start of a program: logs what its sandboxes will lack. Throws BadInput for a bad setting.
void warn_of_weak_sandbox();

}  // namespace paddock::server
