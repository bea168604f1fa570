// Start-up and faults, for any Cortex-M. A machine has its own memory map, and a
// board also its chip's start-up.
#include "core/runtime/firmware/board.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "core/runtime/firmware/caches.h"
#include "core/runtime/firmware/chip.h"
#include "core/runtime/firmware/counters.h"
#include "core/runtime/firmware/registers.h"

// From sections.ld.
extern "C" {
extern std::byte data_start[], data_end[], data_image[], bss_start[], bss_end[];
extern std::uint32_t stack_start[], stack_end[];
extern std::byte slow_start[], slow_end[], slow2_start[], slow2_end[], fast_start[], fast_end[];
extern paddock::firmware::Mailbox mailbox_start;
extern std::byte mailbox_end[];
}

namespace paddock::firmware {
namespace {

constexpr std::uint32_t kFullVectorAccess = 0xF << 20;
constexpr std::uint32_t kRequestReset = 0x05FA'0004;
constexpr std::uint32_t kStackingFailed = (1 << 4) | (1 << 12) | (1 << 20);  // In CFSR.
constexpr Field kTrapUnalignedAccesses{Register::Ccr, 3};

bool has_job = false;

// WFI would stop the clock, and a probe may then fail to connect.
[[noreturn]] void idle() {
  while (true) asm volatile("");
}

std::byte* job_start() { return reinterpret_cast<std::byte*>(&mailbox()); }

// QEMU has a Cortex-M3 stand in for the M0+.
bool has_main_extension() {
  constexpr Field kArchitecture{Register::Cpuid, 16, 4};
  return kArchitecture.get() == 0xF;
}

// Through a CMSDK UART.
void end_transmission(std::uint32_t uart_address) {
  constexpr std::uint32_t kData = 0;
  constexpr std::uint32_t kControl = 8;
  constexpr std::uint32_t kDivider = 16;
  constexpr std::uint32_t kLeastDivider = 16;
  constexpr std::uint32_t kTransmit = 1;
  at(Register{uart_address + kDivider}) = kLeastDivider;
  at(Register{uart_address + kControl}) = kTransmit;
  at(Register{uart_address + kData}) = '\4';
}

}  // namespace

extern "C" {

// Compiled code may use vector registers anywhere, so they are enabled before any of it runs.
[[gnu::naked]] void on_reset() {
  asm(
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
      "ldr r0, =%c0\n"
      "mov r1, %1\n"
      "str r1, [r0]\n"
      "isb\n"
#endif
      "ldr r0, =stack_end\n"
      "mov sp, r0\n"
#if __ARM_ARCH >= 8
      "ldr r0, =stack_start\n"
      "msr msplim, r0\n"
#endif
      "bl power_chip\n"
      "bl start_board" ::"i"(Register::Cpacr),
      "i"(kFullVectorAccess));
}

[[noreturn]] void report_fault(const std::uint32_t* frame) {
  constexpr int kStackedPc = 6;
  const std::uint32_t cfsr = has_main_extension() ? at(Register::Cfsr) : 0;
  mailbox().response.crash = {.pc = (cfsr & kStackingFailed) != 0 ? 0 : frame[kStackedPc],
                              .cfsr = cfsr,
                              .bfar = cfsr != 0 ? at(Register::Bfar) : 0};
  finish(Verdict::Crashed);
}

// The stack may be what failed, so the report starts on a fresh one. The frames that it overwrites
// are the outermost, which the fault's own lies far below.
[[gnu::naked]] void on_fault() {
  asm("mov r0, sp\n"
      "ldr r1, =stack_end\n"
      "mov sp, r1\n"
      "bl report_fault");
}

// Only SysTick may interrupt, and every other fault escalates to HardFault.
[[gnu::used, gnu::section(".vectors")]] constinit const struct {
  std::uint32_t* stack = stack_end;
  std::array<void (*)(), 3> reset_nmi_and_hard_fault = {on_reset, on_fault, on_fault};
  std::array<void (*)(), 11> unused = {};
  void (*systick)() = on_systick;
} kVectorTable;

std::uint32_t core_clock_hz = 0;  // For the debugger to read.

// A debugger writes the job while the core waits here, with its RAMs on and its caches still off.
[[gnu::noinline]] void await_job() { asm volatile("" ::: "memory"); }

[[noreturn]] void start_board() {
  at(Register::Vtor) = reinterpret_cast<std::uintptr_t>(&kVectorTable);
  std::copy_n(data_image, data_end - data_start, data_start);
  std::fill(bss_start, bss_end, std::byte{0});
  if (kIsBaseline && has_main_extension()) kTrapUnalignedAccesses.set();
  core_clock_hz = start_chip();
  await_job();
  // After a power cycle the mailbox holds noise, and after a reset it holds the last job.
  has_job = std::exchange(mailbox().request.magic, 0) == kMailboxMagic;
  if (!has_job) idle();
  enable_caches();
  serve_job();
}

// Every job ends here, where a debugger can wait for it.
[[noreturn, gnu::noinline]] void job_done() {
  if (const std::uint32_t uart = mailbox().request.uart_address; uart != 0) {
    end_transmission(uart);
  } else {
    at(Register::Aircr) = kRequestReset;  // QEMU's -no-reboot makes this an exit.
  }
  while (true) asm volatile("wfi");
}

}  // extern "C"

[[gnu::weak]] void power_chip() {}
[[gnu::weak]] std::uint32_t start_chip() { return 0; }

Mailbox& mailbox() { return mailbox_start; }

Sections sections() {
  const std::span slow(slow_start, slow_end);
  return {
      .slow = slow.empty() ? std::span(job_start() + mailbox().request.size, mailbox_end) : slow,
      .slow2 = {slow2_start, slow2_end},
      .fast = {fast_start, fast_end}};
}

std::uint32_t* stack_limit() { return stack_start; }

void finish(Verdict verdict, std::uint32_t detail) {
  if (!has_job) idle();
  mailbox().response.detail = detail;
  mailbox().response.verdict = verdict;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  publish({job_start(), mailbox().request.size});
  job_done();
}

}  // namespace paddock::firmware
