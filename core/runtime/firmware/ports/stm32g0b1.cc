// The STM32G0B1 at 64 MHz. Registers are from ST's stm32g0b1xx.h, and the wait states from its
// RM0444.
#include "core/runtime/firmware/ports/stm32.h"

namespace paddock::firmware {
namespace {

constexpr std::uintptr_t kRcc = 0x4002'1000;
constexpr Stm32Clock kClock{.oscillator_on = {kRcc, 8},
                            .oscillator_ready = {kRcc, 10},
                            .pll_on = {kRcc, 24},
                            .pll_ready = {kRcc, 25},
                            .source = {kRcc + 0x08, 0, 3},
                            .source_in_use = {kRcc + 0x08, 3, 3},
                            .oscillator = 0,
                            .pll = 2};
constexpr Field kPllSource{kRcc + 0x0C, 0, 2};
constexpr Field kPllMLessOne{kRcc + 0x0C, 4, 3};
constexpr Field kPllN{kRcc + 0x0C, 8, 7};
constexpr Field kPllROutput{kRcc + 0x0C, 28};
constexpr Field kPllRLessOne{kRcc + 0x0C, 29, 3};

constexpr std::uintptr_t kFlash = 0x4002'2000;
constexpr Field kFlashWaitStates{kFlash, 0, 3};
constexpr Field kFlashPrefetch{kFlash, 8};
constexpr Field kFlashInstructionCache{kFlash, 9};

}  // namespace

std::uint32_t start_chip() {
  kFlashWaitStates.set(2);
  // ST's erratum 2.2.10 in ES0548: a prefetch may fail on a branch into the flash's other bank,
  // which is where a model's code lies.
  kFlashPrefetch.set(0);
  kFlashInstructionCache.set();
  kClock.leave_pll();
  kPllSource.set(2);  // 16 MHz.
  kPllMLessOne.set(0);
  kPllN.set(8);
  kPllRLessOne.set(2 - 1);
  kPllROutput.set();
  kClock.start_pll();
  kClock.switch_to(kClock.pll);
  return 64 * kMegahertz;
}

}  // namespace paddock::firmware
