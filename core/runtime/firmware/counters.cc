#include "core/runtime/firmware/counters.h"

#include <algorithm>
#include <cstdint>

#include "core/runtime/firmware/board.h"
#include "core/runtime/firmware/registers.h"

namespace paddock::firmware {
namespace {

constexpr std::int64_t kSysTickPeriod = 1 << 24;

Register cycle_counter;
volatile std::uint32_t systick_periods = 0;

bool is_emulated() { return mailbox().request.clock.systick_hz != 0; }

// QEMU's cycle counters read 0, but under `-icount shift=7` every instruction lasts 128 ns, which
// is over two ticks of SysTick. So elapsed time gives the exact count.
std::uint64_t instructions_in(std::uint32_t fine_ticks, std::uint32_t coarse_ticks) {
  const std::int64_t hz = mailbox().request.clock.systick_hz;
  // SysTick wraps within a second; the coarse counter tells how often it did.
  const std::int64_t remainder = fine_ticks % kSysTickPeriod;
  const std::int64_t estimate = coarse_ticks * (hz / 100);
  const std::int64_t wraps = (estimate - remainder + kSysTickPeriod / 2) / kSysTickPeriod;
  const std::int64_t ticks_per_thousand = hz * 128 / 1'000'000;
  return ((wraps * kSysTickPeriod + remainder) * 1000 + ticks_per_thousand / 2) /
         ticks_per_thousand;
}

[[gnu::noinline]] Cost emulated_span(void (*function)(void*), void* argument) {
  volatile std::uint32_t& coarse = at(Register{mailbox().request.clock.counter_100hz_address});
  const std::uint32_t coarse_start = coarse;
  const std::uint32_t start = at(Register::SysTickValue);
  function(argument);
  const std::uint32_t end = at(Register::SysTickValue);  // It counts down.
  return {.instructions = instructions_in(start - end, coarse - coarse_start)};
}

// Modulo 2^32. A period ends, and interrupts, as SysTick reaches zero.
std::uint32_t systick_cycles() {
  std::uint32_t periods = 0;
  std::uint32_t value = 0;
  do {
    periods = systick_periods;
    value = at(Register::SysTickValue);
  } while (periods != systick_periods);
  return periods * kSysTickPeriod + -value % kSysTickPeriod;
}

[[gnu::noinline]] Cost measured_span(void (*function)(void*), void* argument) {
  const volatile std::uint32_t& counter = at(cycle_counter);
  const auto now = [&] { return kIsBaseline ? systick_cycles() : counter; };
  const std::uint32_t start = now();
  function(argument);
  return {.cycles = now() - start};
}

void start_systick(bool interrupts) {
  constexpr std::uint32_t kRunFromCoreClock = 0b101;
  constexpr std::uint32_t kInterrupt = 0b010;
  at(Register::SysTickReload) = kSysTickPeriod - 1;
  at(Register::SysTickValue) = 0;
  at(Register::SysTickControl) = kRunFromCoreClock | (interrupts ? kInterrupt : 0);
}

void start_dwt() {
  constexpr std::uint32_t kEnableTrace = 1 << 24;
  constexpr std::uint32_t kUnlock = 0xC5AC'CE55;
  constexpr std::uint32_t kCountCycles = 1;
  at(Register::Demcr) |= kEnableTrace;
  at(Register::DwtLockAccess) = kUnlock;
  at(Register::DwtControl) |= kCountCycles;
  cycle_counter = Register::DwtCycleCount;
}

// Only Armv8.1-M has one.
void start_pmu() {
#ifdef __ARM_FEATURE_MVE
  constexpr std::uint32_t kCycleCounter = 1U << 31;
  constexpr std::uint32_t kEnable = 1;
  at(Register::PmuEnableCounters) = kCycleCounter;
  at(Register::PmuControl) |= kEnable;
  cycle_counter = Register::PmuCycleCount;
#endif
}

}  // namespace

void on_systick() { systick_periods = systick_periods + 1; }

void start_counters() {
  if (is_emulated() || kIsBaseline) {
    start_systick(/*interrupts=*/!is_emulated());
  } else {
    start_dwt();
    if (measured_span([](void*) {}, nullptr).cycles == 0) start_pmu();
  }
}

Cost cost_of(void (*function)(void*), void* argument) {
  const auto span = is_emulated() ? emulated_span : measured_span;
  const Cost empty = span([](void*) {}, nullptr);
  const Cost full = span(function, argument);
  return {.instructions = full.instructions - empty.instructions,
          .cycles = full.cycles - std::min(full.cycles, empty.cycles)};
}

}  // namespace paddock::firmware
