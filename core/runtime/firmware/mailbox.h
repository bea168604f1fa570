// How a host hands a job to the firmware and reads the result: through one block of the target's
// memory. The firmware has no semihosting and no other way out, so a job can reach nothing else.
#pragma once

#include <array>
#include <cstdint>

namespace paddock::firmware {

inline constexpr std::uint32_t kMailboxMagic = 0x354A'4450;  // "PDJ5"; the digit is the version.

// What QEMU's machine offers for counting instructions. On a board, both are 0.
struct EmulatedClock {
  std::uint32_t systick_hz = 0;
  std::uint32_t counter_100hz_address = 0;
};

// Offsets count from the mailbox's start, modulo 2^32, since on a board the payload lies in flash.
// The inputs or outputs of all calls lie end to end.
struct Request {
  std::uint32_t magic = kMailboxMagic;
  std::uint32_t size = 0;  // Of the mailbox with all that follows it.
  EmulatedClock clock;
  std::uint32_t uart_address = 0;  // On an FVP: the UART whose end of transmission stops it.
  std::uint32_t calls = 0;
  std::uint32_t repeats = 1;  // Of the first call, each from the initial state.
  std::uint32_t payload_offset = 0;
  std::uint32_t payload_size = 0;
  std::uint32_t inputs_offset = 0;
  std::uint32_t outputs_offset = 0;
  std::uint32_t costs_offset = 0;     // A Cost for all runs of each step, in each repeat.
  std::uint32_t observed_offset = 0;  // A uint32 for each arena: its high-water mark.
  std::uint32_t runs_offset = 0;      // A uint32 for each step: how often the first call ran it.
  std::uint32_t methods_offset = 0;   // A byte for each call: the method that it is to.
};

// Instructions are counted with an EmulatedClock, and otherwise cycles, by the core's own counter.
struct Cost {
  std::uint64_t instructions = 0;
  std::uint64_t cycles = 0;
};

// The comments say what Response::detail holds.
enum class Verdict : std::uint32_t {
  NotStarted,
  Running,
  Finished,
  BadPayload,    // The runtime::Defect.
  NoRoom,        // The arena.
  GuardBroken,   // The arena.
  KernelFailed,  // The reference::Status.
  Crashed,
};

// The core's fault registers.
struct Crash {
  std::uint32_t pc = 0;
  std::uint32_t cfsr = 0;
  std::uint32_t bfar = 0;
};

struct Response {
  static constexpr std::uint32_t kNoStep = 0xFFFF'FFFF;

  Verdict verdict = Verdict::NotStarted;
  std::uint32_t detail = 0;
  std::uint32_t step = kNoStep;  // Kept current, so that it is known even after a hang.
  std::uint32_t stack_bytes = 0;
  Crash crash;
};

// What the firmware tells the timing model, which runs in a plugin of QEMU's.
struct CycleModel {
  static constexpr std::uint32_t kPayload = 0;

  struct Memory {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  // Each call of the function at this address is timed as Response::step. Zero for none.
  std::uint32_t timed_function = 0;
  std::uint32_t inference = 0;     // When this changes, the steps' times start again from zero.
  std::array<Memory, 9> memories;  // By mem_id. Where two hold an address, the later one counts.
};

struct Mailbox {
  Request request;
  Response response;
  CycleModel model;
};

}  // namespace paddock::firmware
