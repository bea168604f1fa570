// The RP2040 at 133 MHz from a 12 MHz crystal. Registers, the flash's mode and the boot loader's
// checksum are from Raspberry Pi's pico-sdk. The flash's cache is on from reset.
#include <array>
#include <bit>

#include "core/runtime/firmware/ports/rp2.h"

namespace paddock::firmware {
namespace {

constexpr std::uint32_t kPads = 0x4002'0000;
constexpr std::uint32_t kSsi = 0x1800'0000;
constexpr std::uint32_t kSsiEnable = kSsi + 0x08;
constexpr std::uint32_t kSsiData = kSsi + 0x60;
constexpr std::uint32_t kSsiFormat = kSsi + 0xF4;

constexpr std::uint32_t kQuadReadsOfWords = 2 << 21 | 31 << 16 | 3 << 8;
constexpr std::uint32_t kAddressModeAndPause = 8 << 2 | 4 << 11;
constexpr std::uint32_t kQuadReadCommand = 0xEB;
constexpr std::uint32_t kNoMoreCommands = 0xA0;  // Mode bits, which follow an address.

struct Write {
  std::uint32_t address;
  std::uint32_t value;
};

// The boot ROM copies these 256 bytes to RAM and runs them, to set up execution from the flash.
// They hold machine code so that the compiler can work out their checksum.
struct BootLoader {
  std::array<std::uint16_t, 14> code = {
      0xA006,          //     adr   r0, writes
      0xC806,          // 1:  ldmia r0!, {r1, r2}
      0x2900,          //     cmp   r1, #0
      0xD004,          //     beq   3f
      0x600A,          //     str   r2, [r1]
      0x21FF,          //     movs  r1, #255       Long enough for any transfer to end.
      0x3901,          // 2:  subs  r1, #1
      0xD1FD,          //     bne   2b
      0xE7F7,          //     b     1b
      0xCA03,          // 3:  ldmia r2!, {r0, r1}
      0xF380, 0x8808,  //     msr   msp, r0
      0x4708,          //     bx    r1
  };
  // The Pico's W25Q16JV comes with its quad mode enabled.
  std::array<Write, 28> writes = {{
      {kPads + 0x04, 0x21},  // A strong, fast clock,
      {kPads + 0x08, 0x50},  // and data pins without Schmitt triggers.
      {kPads + 0x0C, 0x50},
      {kPads + 0x10, 0x50},
      {kPads + 0x14, 0x50},
      {kSsiEnable, 0},
      {kSsi + 0x14, 2},  // The clock's divider.
      {kSsi + 0xF0, 1},  // Data is sampled a cycle later.
      {kSsi, kQuadReadsOfWords},
      {kSsi + 0x04, 0},  // One word at a time.
      // The first read has a command, on one wire.
      {kSsiFormat, kAddressModeAndPause | 2 << 8 | 1},
      {kSsiEnable, 1},
      {kSsiData, kQuadReadCommand},
      {kSsiData, kNoMoreCommands},
      {kSsiEnable, 0},
      {kSsiFormat, kNoMoreCommands << 24 | kAddressModeAndPause | 2},
      {kSsiEnable, 1},
      {0, 0x1000'0100},  // The end, and the vector table.
  }};
  std::uint32_t checksum = 0;
};

// With the CRC-32 of MPEG-2.
constexpr BootLoader sealed(BootLoader loader) {
  constexpr std::uint32_t kPolynomial = 0x04C1'1DB7;
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 256>>(loader);
  std::uint32_t crc = 0xFFFF'FFFF;
  for (std::size_t index = 0; index < bytes.size() - sizeof crc; ++index) {
    crc ^= std::uint32_t{bytes[index]} << 24;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc >> 31) * kPolynomial;
  }
  loader.checksum = crc;
  return loader;
}

[[gnu::used, gnu::section(".boot_loader")]] constexpr BootLoader kBootLoader = sealed({});

constexpr Rp2Clock kClock{.clocks = 0x4000'8000,
                          .resets = 0x4000'C000,
                          .crystal = 0x4002'4000,
                          .pll = 0x4002'8000,
                          .resuscitation = 0x78,
                          .pll_reset_bit = 12,
                          .fraction_bits = 8};

}  // namespace

std::uint32_t start_chip() { return kClock.start(/*multiplier=*/133, /*divider=*/6); }

}  // namespace paddock::firmware
