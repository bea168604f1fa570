// What every run of QEMU with the timing model needs.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/support/data_file.h"
#include "server/process/session.h"
#include "server/worker/qemu/emulator.h"
#include "server/worker/qemu/plugin_data.h"

namespace paddock::qemu {

// A nameless file, mapped: `guest_size` zeros for the emulated machine, and then the plugin's data.
// Only the pages that are touched take memory.
class SharedMemory {
 public:
  SharedMemory(std::size_t guest_size, const timing::Machine& machine,
               std::span<const timing::Range> ranges, std::size_t row_count);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  int descriptor() const { return file_.descriptor(); }
  std::span<std::byte> guest_bytes() const { return bytes_.first(guest_size_); }
  PluginData& plugin_data() const { return *reinterpret_cast<PluginData*>(&bytes_[guest_size_]); }
  std::span<timing::FunctionCosts> rows() const { return rows_; }

 private:
  DataFile file_ = DataFile::in_memory({});
  std::size_t guest_size_;
  std::span<std::byte> bytes_;
  std::span<timing::FunctionCosts> rows_;
};

std::filesystem::path plugin_of(const Emulator& emulator);

// The most that a SharedMemory can have for the machine. Even a sparse file counts in full against
// `ulimit -f`.
std::size_t largest_guest_size(std::size_t row_count);

// For one run of QEMU, which may write no file.
server::Sandbox sandbox_for(const Emulator& emulator);

// It lacks the machine and the program. Its shared file is a SharedMemory of that `guest_size`.
std::vector<std::string> qemu_command(const Emulator& emulator, std::size_t guest_size);

// What QEMU prints until it ends, or until the deadline.
std::string read_log(server::Session& qemu, const server::Deadline& deadline);

}  // namespace paddock::qemu
