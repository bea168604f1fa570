#include "server/store/files.h"

#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>

#include "core/support/process.h"

namespace paddock::server {

namespace fs = std::filesystem;

Refusal file_refusal(std::string_view action, const fs::path& path, std::error_code code) {
  if (code.value() == ENOSPC || code.value() == EDQUOT) {
    return {Refusal::Reason::OverLimit, "the daemon's disk is full",
            path.string() + ": " + code.message()};
  }
  if (code.value() == EFBIG) {
    return {Refusal::Reason::OverLimit,
            "a file would be larger than the daemon's `ulimit -f` allows", path};
  }
  return {Refusal::Reason::Broken, fmt::format("cannot {} a file: {}", action, code.message()),
          path};
}

DataFile open_file(const fs::path& path, int flags) {
  const Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (file.get() < 0) throw file_refusal("open", path, {errno, std::generic_category()});
  return DataFile::duplicate(file.get());
}

void append_to_file(const DataFile& file, const fs::path& path, std::string_view bytes) {
  try {
    file.append(bytes_of(bytes));
  } catch (const fs::filesystem_error& error) {
    throw file_refusal("write", path, error.code());
  }
}

void sync_file(const DataFile& file, const fs::path& path) {
  if (::fsync(file.descriptor()) != 0) {
    throw file_refusal("write", path, {errno, std::generic_category()});
  }
}

void sync_path(const fs::path& path) { sync_file(open_file(path, O_RDONLY), path); }

}  // namespace paddock::server
