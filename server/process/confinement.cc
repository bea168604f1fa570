#include "server/process/confinement.h"

#include <array>

#include "core/support/error.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// Of /etc and /proc, which hold secrets too, only what a program needs in order to start.
constexpr std::array kSystemPaths = {"/usr",
                                     "/bin",
                                     "/lib",
                                     "/lib64",
                                     "/dev/urandom",
                                     "/etc/gdb",
                                     "/etc/hosts",
                                     "/etc/ld.so.cache",
                                     "/etc/nsswitch.conf",
                                     "/etc/resolv.conf",
                                     "/proc/cpuinfo",
                                     "/proc/meminfo",
                                     "/sys/devices/system/cpu"};

Landlock required_landlock() {
  if (has_landlock()) return {};
  throw bad_input("this kernel has no Landlock, so jobs could reach the worker's files")
      .remedy("Use Linux 5.13 or later with Landlock on, or set \"confine\" to false.");
}

}  // namespace

Confinement::Confinement(const fs::path& writable, const std::vector<fs::path>& readable)
    : rules_(required_landlock()) {
  rules_.allow_writing(writable);
  rules_.allow_writing("/dev/null");
  for (const fs::path& path : readable) {
    if (!fs::exists(path)) throw bad_input("{} does not exist", path.string());
    rules_.allow_reading(path);
  }
  for (const char* path : kSystemPaths) {
    if (fs::exists(path)) rules_.allow_reading(path);
  }
}

}  // namespace paddock::server
