// Linux's Landlock, with which a process gives up all files but those that it lists.
#pragma once

#include <cstdint>
#include <filesystem>

#include "core/support/process.h"

namespace paddock::server {

bool has_landlock();

// From Linux 6.12, a process under these rules also cannot signal one that is not.
class Landlock {
 public:
  // Each of these throws an Error if the kernel refuses it.
  Landlock();
  // A file or a whole folder, whose programs may also be run.
  void allow_reading(const std::filesystem::path& path) const;
  // A device, or a whole folder. No link, pipe or device can be made there.
  void allow_writing(const std::filesystem::path& path) const;

  // These two make only system calls, so they may follow a fork.

  // What /proc says of the calling process.
  void allow_own_status() const;
  // Binds the calling process for good, with all that it starts.
  [[nodiscard]] bool enter() const;

 private:
  bool add_rule(const char* path, std::uint64_t rights) const;
  void allow(const std::filesystem::path& path, std::uint64_t rights) const;

  std::uint64_t known_rights_;
  Descriptor ruleset_;
};

}  // namespace paddock::server
