// What a worker and the plugin in its QEMU tell each other, through a file that both map. It lies
// behind the emulated machine's memory, so the program that runs there cannot reach it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/timing/call_stack.h"
#include "core/timing/machine.h"

namespace paddock::qemu {

// Why the plugin ended a run.
enum class Halt : std::uint32_t { None, ForeignInstruction, EndlessLoop, TooMuchCode };

struct PluginData {
  static constexpr std::size_t kMaxRanges = 256;

  // They follow this struct: one for each layer of a payload, or for each function of a program.
  std::span<timing::FunctionCosts> rows() {
    return {reinterpret_cast<timing::FunctionCosts*>(this + 1), row_count};
  }

  // QEMU has not been given the file. Its memory is /dev/zero, and the plugin puts the mailbox
  // there.
  bool maps_mailbox = false;
  timing::Machine machine;
  std::array<timing::Range, kMaxRanges> ranges;  // Those that are not needed are empty.
  std::uint64_t row_count = 0;

  Halt halt = Halt::None;
  std::uint32_t foreign_block = 0;  // Its address.

  // For a program. These are kept current, so that they are known even after a hang.
  std::uint32_t current_row = 0;
  std::uint32_t previous_row = 0;
};

}  // namespace paddock::qemu
