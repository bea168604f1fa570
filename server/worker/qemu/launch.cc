#include "server/worker/qemu/launch.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/support/error.h"
#include "server/common/program.h"

namespace paddock::qemu {
namespace {

std::size_t plugin_bytes(std::size_t row_count) {
  return sizeof(PluginData) + row_count * sizeof(timing::FunctionCosts);
}

}  // namespace

SharedMemory::SharedMemory(std::size_t guest_size, const timing::Machine& machine,
                           std::span<const timing::Range> ranges, std::size_t row_count)
    : guest_size_(guest_size) {
  const std::size_t size = guest_size + plugin_bytes(row_count);
  ensure(ranges.size() <= PluginData::kMaxRanges, "{} ranges are too many", ranges.size());
  const bool has_grown = ftruncate(descriptor(), static_cast<off_t>(size)) == 0;
  ensure(
      has_grown, "the run needs a file of {} bytes in memory: {}", size,
      errno == EFBIG ? "raise the worker's `ulimit -f`" : std::generic_category().message(errno));
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0);
  ensure(start != MAP_FAILED, "cannot map {} bytes", size);
  bytes_ = {static_cast<std::byte*>(start), size};
  PluginData& data = plugin_data() = {.machine = machine, .row_count = row_count};
  std::ranges::copy(ranges, data.ranges.begin());
  rows_ = data.rows();
}

SharedMemory::~SharedMemory() { munmap(bytes_.data(), bytes_.size()); }

std::filesystem::path plugin_of(const Emulator& emulator) { return emulator.folder / "cycles.so"; }

std::size_t largest_guest_size(std::size_t row_count) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur - std::min<rlim_t>(limit.rlim_cur, plugin_bytes(row_count));
}

// A wheel has the plugin's libraries in its own lib folder.
server::Sandbox sandbox_for(const Emulator& emulator) {
  server::Paths readable = server::files_of_program(find_program(emulator.program));
  readable.insert({emulator.folder, server::installation_folder() / "lib"});
  return server::Sandbox({.readable = std::move(readable)});
}

// The machine gets no serial port or network. The firmware's instruction counts depend on the
// icount shift, which also makes a program's timers repeat.
std::vector<std::string> qemu_command(const Emulator& emulator, std::size_t guest_size) {
  // In QEMU's lists of options, a comma is written twice.
  const std::string plugin = boost::replace_all_copy(plugin_of(emulator).string(), ",", ",,");
  // clang-format off
  return {emulator.program, "-nodefaults", "-no-user-config", "-no-reboot",
          "-display", "none",
          "-icount", "shift=7,align=off,sleep=off",
          "-plugin", fmt::format("file={},offset={}", plugin, guest_size)};
  // clang-format on
}

std::string read_log(server::Session& qemu, const server::Deadline& deadline) {
  server::CappedLog log;
  while (const auto line = qemu.read_line(deadline)) {
    // QEMU warns that the board's network card is not connected, and that /dev/zero does not grow.
    if (!line->ends_with(" has no peer") && !line->starts_with("ftruncate:")) log.add(*line);
  }
  return log.text();
}

}  // namespace paddock::qemu
