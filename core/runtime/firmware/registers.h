#pragma once

#include <cstdint>

namespace paddock::firmware {

// The Cortex-M0+ has no unaligned accesses, fault registers, caches or cycle counter.
inline constexpr bool kIsBaseline = __ARM_ARCH_ISA_THUMB == 1;

// The same on every Cortex-M that has them.
enum class Register : std::uintptr_t {
  DwtControl = 0xE000'1000,
  DwtCycleCount = 0xE000'1004,
  DwtLockAccess = 0xE000'1FB0,
  PmuCycleCount = 0xE000'307C,
  PmuEnableCounters = 0xE000'3C00,
  PmuControl = 0xE000'3E04,
  AuxiliaryControl = 0xE000'E008,
  SysTickControl = 0xE000'E010,
  SysTickReload = 0xE000'E014,
  SysTickValue = 0xE000'E018,
  Cpuid = 0xE000'ED00,
  Vtor = 0xE000'ED08,
  Aircr = 0xE000'ED0C,
  Ccr = 0xE000'ED14,
  Cfsr = 0xE000'ED28,
  Bfar = 0xE000'ED38,
  Clidr = 0xE000'ED78,
  CacheSize = 0xE000'ED80,
  CacheSizeSelection = 0xE000'ED84,
  Cpacr = 0xE000'ED88,
  MpuControl = 0xE000'ED94,
  MpuRegionNumber = 0xE000'ED98,
  MpuRegionBase = 0xE000'ED9C,
  MpuRegionAttributes = 0xE000'EDA0,  // On Armv8-M it also has the region's end.
  MpuMemoryTypes = 0xE000'EDC0,
  Demcr = 0xE000'EDFC,
  InvalidateInstructionCache = 0xE000'EF50,
  InvalidateDataSetAndWay = 0xE000'EF60,
  CleanDataAddress = 0xE000'EF68,
  MemorySystemControl = 0xE001'E000,
  PrefetcherControl = 0xE001'E004,
};

template <typename Word = std::uint32_t>
volatile Word& at(std::uintptr_t address) {
  return *reinterpret_cast<volatile Word*>(address);
}

inline volatile std::uint32_t& at(Register address) {
  return at(static_cast<std::uintptr_t>(address));
}

// What follows sees the effect of all that came before.
inline void synchronize() { asm volatile("dsb\nisb" ::: "memory"); }

// Some bits of a device's register.
struct Field {
  Register address;
  unsigned lowest_bit;
  unsigned bits;

  constexpr Field(Register address, unsigned lowest_bit, unsigned bits = 1)
      : address(address), lowest_bit(lowest_bit), bits(bits) {}
  constexpr Field(std::uintptr_t address, unsigned lowest_bit, unsigned bits = 1)
      : Field(Register{address}, lowest_bit, bits) {}

  std::uint32_t mask() const { return ((1U << bits) - 1) << lowest_bit; }
  std::uint32_t get() const { return (at(address) & mask()) >> lowest_bit; }

  // Reading it back makes the write take effect before the next one to another device.
  void set(std::uint32_t value = 1) const {
    at(address) = (at(address) & ~mask()) | (value << lowest_bit);
    get();
  }

  // If it never has the value, the worker reports where the core waits.
  void await(std::uint32_t value = 1) const {
    while (get() != value) {
    }
  }
};

}  // namespace paddock::firmware
