#include "server/common/descriptor.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace paddock::server {

Descriptor::Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {
  if (number_ < 0) fail("open");
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : Descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0600), path.string()) {}

Descriptor Descriptor::in_memory() {
  return {::memfd_create("paddock", MFD_CLOEXEC), std::string("a file in memory")};
}

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), name_(std::move(other.name_)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::size_t Descriptor::size() const {
  struct stat status{};
  if (::fstat(number_, &status) != 0) fail("examine");
  return static_cast<std::size_t>(status.st_size);
}

std::string Descriptor::read_at(std::size_t offset, std::size_t count) const {
  const std::size_t end = size();
  std::string bytes(std::min(count, end - std::min(offset, end)), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t read = ::pread(number_, bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (read <= 0) fail("read");
    done += static_cast<std::size_t>(read);
  }
  return bytes;
}

void Descriptor::write_at(std::size_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = ::pwrite(number_, bytes.data() + done, bytes.size() - done,
                                     static_cast<off_t>(offset + done));
    if (written < 0) fail("write");
    done += static_cast<std::size_t>(written);
  }
}

void Descriptor::sync() const {
  if (::fsync(number_) != 0) fail("write");
}

void Descriptor::fail(std::string_view action) const {
  throw file_refusal(action, name_, {errno, std::generic_category()});
}

Refusal file_refusal(std::string_view action, const std::string& name, std::error_code code) {
  if (code.value() == ENOSPC || code.value() == EDQUOT) {
    return {Refusal::Reason::OverLimit, "the daemon's disk is full", name + ": " + code.message()};
  }
  return {Refusal::Reason::Broken, fmt::format("cannot {} a file: {}", action, code.message()),
          name};
}

}  // namespace paddock::server
