// The RP2350 at 150 MHz from a 12 MHz crystal. Registers, the PLL's setting and the boot header are
// from Raspberry Pi's pico-sdk. As there, flash is read in the mode that the boot ROM has found,
// through a cache that is on from reset.
#include <array>

#include "core/runtime/firmware/ports/rp2.h"

namespace paddock::firmware {
namespace {

// The boot ROM starts no image without such a block in its first 4 KiB.
[[gnu::used, gnu::section(".boot_header")]] constexpr std::array<std::uint32_t, 5> kImageDef = {
    0xFFFF'DED3,  // A block starts.
    0x1021'0142,  // The image is a secure Arm executable for the RP2350.
    0x0000'01FF,  // The items took one word.
    0,            // There is no other block.
    0xAB12'3579,  // The block ends.
};

constexpr Rp2Clock kClock{.clocks = 0x4001'0000,
                          .resets = 0x4002'0000,
                          .crystal = 0x4004'8000,
                          .pll = 0x4005'0000,
                          .resuscitation = 0x84,
                          .pll_reset_bit = 14,
                          .fraction_bits = 16};

}  // namespace

std::uint32_t start_chip() { return kClock.start(/*multiplier=*/125, /*divider=*/5); }

}  // namespace paddock::firmware
