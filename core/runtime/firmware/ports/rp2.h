// The clocks of the RP2040 and RP2350, which run their PLL from a 12 MHz crystal. Registers and the
// order are from Raspberry Pi's pico-sdk.
#pragma once

#include <cstdint>

#include "core/runtime/firmware/chip.h"

namespace paddock::firmware {

struct Rp2Clock {
  // The addresses of the devices.
  std::uintptr_t clocks;
  std::uintptr_t resets;
  std::uintptr_t crystal;
  std::uintptr_t pll;

  std::uintptr_t resuscitation;  // Its offset among the clocks' registers.
  unsigned pll_reset_bit;
  unsigned fraction_bits;  // Of a clock's divider.

  // Returns the core's clock in hertz: the crystal's, times `multiplier`, over twice `divider`.
  std::uint32_t start(std::uint32_t multiplier, std::uint32_t divider) const {
    constexpr std::uint32_t kFromReference = 0;
    constexpr std::uint32_t kFromAuxiliary = 1;
    constexpr std::uint32_t kAuxiliaryFromPll = 0;
    constexpr std::uint32_t kReferenceFromCrystal = 2;
    const Field reference_source{clocks + 0x30, 0, 2};
    const Field reference_selected{clocks + 0x38, 0, 4};  // A bit for each source.
    const Field system_source{clocks + 0x3C, 0};
    const Field system_auxiliary_source{clocks + 0x3C, 5, 3};
    const Field system_selected{clocks + 0x44, 0, 2};
    volatile std::uint32_t& reference_divider = at(clocks + 0x34);
    volatile std::uint32_t& system_divider = at(clocks + 0x40);

    at(clocks + resuscitation) = 0;
    start_crystal();
    // A debugger's reset leaves the clocks running, so the core may be on the PLL already.
    system_source.set(kFromReference);
    system_selected.await(1U << kFromReference);
    reference_source.set(kReferenceFromCrystal);
    reference_selected.await(1U << kReferenceFromCrystal);
    reference_divider = 1U << fraction_bits;
    start_pll(multiplier, divider);
    system_auxiliary_source.set(kAuxiliaryFromPll);
    system_source.set(kFromAuxiliary);
    system_selected.await(1U << kFromAuxiliary);
    system_divider = 1U << fraction_bits;
    return 12 * kMegahertz / (2 * divider) * multiplier;
  }

  void start_crystal() const {
    constexpr std::uint32_t kEnabledBelow15Megahertz = 0xFA'BAA0;
    constexpr std::uint32_t kSixMilliseconds = 282;
    const Field stable{crystal + 0x04, 31};
    const Field delay{crystal + 0x0C, 0, 14};  // In units of 256 of its cycles.
    delay.set(kSixMilliseconds);
    at(crystal) = kEnabledBelow15Megahertz;
    stable.await();
  }

  void start_pll(std::uint32_t multiplier, std::uint32_t divider) const {
    const Field in_reset{resets, pll_reset_bit};
    const Field out_of_reset{resets + 0x08, pll_reset_bit};
    const Field locked{pll, 31};
    const Field off{pll + 0x04, 0};
    const Field dividers_off{pll + 0x04, 3};
    const Field oscillator_off{pll + 0x04, 5};
    const Field feedback_divider{pll + 0x08, 0, 12};
    const Field first_divider{pll + 0x0C, 16, 3};
    const Field second_divider{pll + 0x0C, 12, 3};
    in_reset.set();
    in_reset.set(0);
    out_of_reset.await();
    feedback_divider.set(multiplier);
    off.set(0);
    oscillator_off.set(0);
    locked.await();
    first_divider.set(divider);
    second_divider.set(2);
    dividers_off.set(0);
  }
};

}  // namespace paddock::firmware
