#pragma once

#include <filesystem>

namespace paddock {

// A new, private folder under the system's temporary one, which goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove(); }

  // Absolute, so it holds for a program that runs elsewhere.
  const std::filesystem::path& path() const { return path_; }

  // For a process that is about to end without unwinding.
  void remove() const;

 private:
  std::filesystem::path path_;
};

}  // namespace paddock
