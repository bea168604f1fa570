// Runs a payload on an emulated Cortex-M.
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "core/support/bytes.h"
#include "core/target/cores.h"

namespace paddock::qemu {

struct Emulator {
  std::string program = "qemu-system-arm";  // Looked up on PATH.
  std::filesystem::path folder;             // Holds the firmware and the cycle model.
};

// With the firmware that was built beside the running executable, in ../share/paddock/firmware.
Emulator installed_emulator();

// The files in the folder that decide what a run measures.
std::set<std::filesystem::path> files_of(const Emulator& emulator);

// The raw bytes of each input or each output of one call, in the program's order.
using Call = std::vector<Bytes>;

struct Job {
  std::string core = all_cores().front().name;
  std::string runtime_variant;  // As Target has it.
  Bytes payload;
  std::vector<Call> inputs;  // At least one call. State carries over from each to the next.
  std::vector<std::uint32_t> methods;      // The one that each call is to. Empty for the first.
  std::uint32_t repeats = 1;               // Of the first call, each from the initial state.
  std::optional<timing::Machine> machine;  // By default, the bare core's.
  std::chrono::milliseconds time_limit = std::chrono::minutes(10);
};

struct RegionObservation {
  std::uint32_t mem_id = 0;
  std::uint64_t observed_bytes = 0;  // Up to the last byte that any call wrote.
};

struct Measurements {
  std::vector<Call> outputs;
  // Of the first call: the sum over the layers, each of which includes the work of starting it.
  std::uint64_t instructions = 0;
  std::vector<std::uint64_t> layer_instructions;
  std::vector<std::uint32_t> layer_runs;
  // For each repeat of that call, each layer's cycles by the core's own counter. QEMU has none,
  std::vector<std::vector<std::uint64_t>> repeat_cycles;
  std::vector<timing::Tally> modelled;     // and models those of each layer's last repeat.
  std::uint64_t stack_bytes = 0;           // The deepest of any call.
  std::vector<RegionObservation> regions;  // Those that the program uses.
};

enum class FaultKind : std::uint8_t {
  Job,       // The payload was refused, crashed or left its regions. It would do so anywhere.
  NoRoom,    // It needs more memory than the machine has.
  Farm,      // QEMU or the firmware is missing, or QEMU was killed. Another try may succeed.
  TimedOut,  // The job ran past its time limit.
  Cancelled,
};

struct Fault {
  FaultKind kind = FaultKind::Farm;
  std::string cause;
  std::optional<std::uint32_t> layer;  // The index of the layer that was running.
};

struct Outcome {
  std::expected<Measurements, Fault> result;
  std::string log;  // What QEMU printed, up to 64 KiB.
};

// Blocks until QEMU has gone; QEMU also dies with the calling thread. Failures are returned, not
// thrown. Any number of threads may run jobs at once.
Outcome run(const Emulator& emulator, const Job& job, const std::stop_token& stop = {});

}  // namespace paddock::qemu
