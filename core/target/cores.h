// The Cortex-M cores. Each is a row of cores.json, from which the build also makes its firmware
// (core/runtime/firmware/CMakeLists.txt), and a row of pipelines.json.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/timing/machine.h"

namespace paddock {

// Its name is also that of its family of kernels.
struct InstructionSet {
  std::string name;
};

// The runtime as it is compiled once, for the firmware and for bundles.
struct RuntimeBuild {
  std::string name;
  std::string cpu;  // These two as -mcpu and -mfloat-abi take them.
  std::string float_abi;
  bool uses_fpu = false;
};

// Its memory map is core/runtime/firmware/maps/NAME.ld.
struct QemuBoard {
  std::string name;
  std::uint32_t clock_hz = 0;
  std::uint32_t counter_address = 0;
  // Main memory is shared with the host. It has the real board's size, on which QEMU insists.
  std::uint64_t memory_bytes = 0;
  std::uint64_t mailbox_bytes = 0;  // At its start.
};

struct Core {
  // The default if the name is empty.
  const RuntimeBuild& build(std::string_view variant) const;

  std::string name;
  InstructionSet instruction_set;
  std::vector<RuntimeBuild> builds;  // The default, and then its variants.
  QemuBoard qemu_board;              // May have another core, with the same instructions or more.
  std::string firmware;              // For that board, without .elf.
  std::string c_library;             // The -mcpu whose C library a firmware links.
  bool has_double_precision_fpu = false;
};

// One of QEMU's machines, for a program that is linked for its addresses.
struct ProgramMachine {
  struct Memory {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  std::string name;
  std::vector<Memory> memories;  // The first starts with the vector table.
  std::uint32_t stack_top = 0;   // For a program without one.
};

// The first is the default target.
const std::vector<Core>& all_cores();
// Null for any other name, such as an NPU's.
const Core* find_core(std::string_view name);

// By core.
const std::map<std::string, timing::Pipeline>& all_pipelines();
// The most alike first. The last may lack a few of the core's instructions, which then fault.
std::vector<ProgramMachine> machines_for_programs(const std::string& core);

}  // namespace paddock
