#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "server/common/refusal.h"

namespace paddock::server {

// For an `action`, such as "write", that has failed. Only the detail names the file.
Refusal file_refusal(std::string_view action, const std::string& name, std::error_code code);

// An open file that child processes do not inherit. Each failure is a `file_refusal`.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags);
  // An empty file that exists only in memory.
  static Descriptor in_memory();

  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  std::size_t size() const;
  // Fewer than `count` bytes only at the end of the file.
  std::string read_at(std::size_t offset, std::size_t count) const;
  void write_at(std::size_t offset, std::string_view bytes) const;
  void sync() const;

 private:
  Descriptor(int number, std::string name);
  [[noreturn]] void fail(std::string_view action) const;

  int number_;
  std::string name_;
};

}  // namespace paddock::server
