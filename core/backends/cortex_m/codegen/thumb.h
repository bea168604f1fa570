// Encodings of the scalar instructions that routines use, under the names that Arm gives them.
#pragma once

#include <cstdint>

#include "core/support/error.h"

namespace paddock::cortex_m::codegen {

// A 16-bit instruction, or a 32-bit one with its first halfword on top.
struct Op {
  std::uint32_t bits = 0;

  bool is_wide() const { return bits > 0xFFFF; }
  int size() const { return is_wide() ? 4 : 2; }
};

enum Reg : std::uint8_t { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, SP, LR, PC };

constexpr bool is_low(Reg reg) { return reg <= R7; }

// A field of `width` bits that starts at bit `at`.
inline std::uint32_t field(int value, int width, int at) {
  ensure(value >= 0 && value < 1 << width, "{} does not fit in {} bits of an instruction", value,
         width);
  return static_cast<std::uint32_t>(value) << at;
}

// For the instructions that move several registers.
constexpr int list_of(int first, int count) { return ((1 << count) - 1) << first; }

enum class Condition : std::uint8_t { Zero, NotZero };

// Armv6-M's, of 16 bits. Most take only r0 to r7, and those that end in s set the flags.
namespace narrow {

inline Op two(std::uint32_t bits, Reg d, Reg m) { return {bits | field(m, 3, 3) | field(d, 3, 0)}; }
inline Op three(std::uint32_t bits, Reg d, Reg n, Reg m) {
  return two(bits | field(m, 3, 6), d, n);
}
inline Op with_byte(std::uint32_t bits, Reg d, int value) {
  return {bits | field(d, 3, 8) | field(value, 8, 0)};
}
inline Op any_two(std::uint32_t bits, Reg d, Reg m) {
  return {bits | field(d >> 3, 1, 7) | field(m, 4, 3) | (d & 7U)};
}

inline Op mov(Reg d, Reg m) { return any_two(0x4600, d, m); }
inline Op add(Reg d, Reg m) { return any_two(0x4400, d, m); }
inline Op movs(Reg d, int value) { return with_byte(0x2000, d, value); }
inline Op cmp(Reg n, int value) { return with_byte(0x2800, n, value); }
// Subtracts if the value is negative.
inline Op adds(Reg d, int value) {
  return value < 0 ? with_byte(0x3800, d, -value) : with_byte(0x3000, d, value);
}
inline Op adds(Reg d, Reg n, Reg m) { return three(0x1800, d, n, m); }
inline Op subs(Reg d, Reg n, Reg m) { return three(0x1A00, d, n, m); }
inline Op lsls(Reg d, Reg m, int bits) { return two(field(bits, 5, 6), d, m); }
inline Op lsrs(Reg d, Reg m, int bits) { return two(0x0800 | field(bits, 5, 6), d, m); }
inline Op asrs(Reg d, Reg m, int bits) { return two(0x1000 | field(bits, 5, 6), d, m); }
inline Op asrs(Reg d, Reg bits) { return two(0x4100, d, bits); }
inline Op ands(Reg d, Reg m) { return two(0x4000, d, m); }
inline Op adcs(Reg d, Reg m) { return two(0x4140, d, m); }
inline Op negs(Reg d, Reg m) { return two(0x4240, d, m); }
inline Op orrs(Reg d, Reg m) { return two(0x4300, d, m); }
inline Op muls(Reg d, Reg m) { return two(0x4340, d, m); }
inline Op bics(Reg d, Reg m) { return two(0x4380, d, m); }
inline Op sxth(Reg d, Reg m) { return two(0xB200, d, m); }
inline Op sxtb(Reg d, Reg m) { return two(0xB240, d, m); }

inline constexpr int kWordReach = 124;
inline constexpr int kByteReach = 31;
inline constexpr int kStackReach = 1020;

inline Op ldr(Reg t, Reg n, int offset) {
  return n == SP ? with_byte(0x9800, t, offset / 4) : two(0x6800 | field(offset / 4, 5, 6), t, n);
}
inline Op str(Reg t, Reg n, int offset) {
  return n == SP ? with_byte(0x9000, t, offset / 4) : two(0x6000 | field(offset / 4, 5, 6), t, n);
}
inline Op ldrb(Reg t, Reg n, int offset) { return two(0x7800 | field(offset, 5, 6), t, n); }
inline Op strb(Reg t, Reg n, int offset) { return two(0x7000 | field(offset, 5, 6), t, n); }
inline Op ldrsb(Reg t, Reg n, Reg m) { return three(0x5600, t, n, m); }

// A list has a bit for each low register, and the ninth for lr or pc.
inline Op push(int list) { return {0xB400 | field(list, 9, 0)}; }
inline Op pop(int list) { return {0xBC00 | field(list, 9, 0)}; }
inline Op add_to_sp(int bytes) {
  return {bytes < 0 ? 0xB080 | field(-bytes / 4, 7, 0) : 0xB000 | field(bytes / 4, 7, 0)};
}

// A branch's distance is from its own address.
inline constexpr int kConditionalReach = 252;
inline constexpr int kBranchReach = 2044;

inline Op b(Condition condition, int distance) {
  return {0xD000 | field(static_cast<int>(condition), 4, 8) | ((distance - 4) >> 1 & 0xFFU)};
}
inline Op b(int distance) { return {0xE000 | ((distance - 4) >> 1 & 0x7FFU)}; }

}  // namespace narrow

// Armv7E-M's. They take any register, and only subs sets the flags that branches test.
namespace wide {

inline constexpr int kReach = 4095;
inline constexpr Reg kNoAddend = PC;

// The second operand, shifted.
struct Shifted {
  Reg reg;
  int left = 0;
  int right = 0;  // Arithmetic.

  std::uint32_t amount() const {
    return field((left + right) >> 2, 3, 12) | field((left + right) & 3, 2, 6);
  }
  std::uint32_t bits() const { return amount() | (right > 0 ? 0x20 : 0) | reg; }
};

inline Op with(std::uint32_t bits, Reg d, Reg n) {
  return {bits | field(n, 4, 16) | field(d, 4, 8)};
}
inline std::uint32_t twelve_bits(int value) {
  return field(value >> 11, 1, 26) | field(value >> 8 & 7, 3, 12) | (value & 0xFFU);
}
inline Op move_half(std::uint32_t bits, Reg d, int value) {
  return {bits | field(value >> 12, 4, 16) | twelve_bits(value & 0xFFF) | field(d, 4, 8)};
}

inline Op movw(Reg d, int value) { return move_half(0xF240'0000, d, value); }
inline Op movt(Reg d, int value) { return move_half(0xF2C0'0000, d, value); }
// Subtracts if the value is negative.
inline Op addw(Reg d, Reg n, int value) {
  return with(value < 0 ? 0xF2A0'0000 | twelve_bits(-value) : 0xF200'0000 | twelve_bits(value), d,
              n);
}
// Adds or subtracts `byte`, whose top bit is set, times two to a positive power.
inline Op add_rotated(Reg d, Reg n, bool subtracts, int byte, int power) {
  return with(
      (subtracts ? 0xF1A0'0000 : 0xF100'0000) | twelve_bits((32 - power) << 7 | (byte & 0x7F)), d,
      n);
}
inline Op subs(Reg d, Reg n, int value) { return with(0xF1B0'0000 | field(value, 8, 0), d, n); }
inline Op add(Reg d, Reg n, Shifted m) { return with(0xEB00'0000 | m.bits(), d, n); }
inline Op sub(Reg d, Reg n, Shifted m) { return with(0xEBA0'0000 | m.bits(), d, n); }
inline Op rsb(Reg d, Reg n, Shifted m) { return with(0xEBC0'0000 | m.bits(), d, n); }
inline Op asr(Reg d, Reg n, Reg bits) { return with(0xFA40'F000 | bits, d, n); }
inline Op sadd16(Reg d, Reg n, Reg m) { return with(0xFA90'F000 | m, d, n); }
inline Op ssub16(Reg d, Reg n, Reg m) { return with(0xFAD0'F000 | m, d, n); }
// The lower halves of both.
inline Op pkhbt(Reg d, Reg low, Reg high) {
  return with(0xEAC0'0000 | Shifted{high, 16}.bits(), d, low);
}
inline Op sxtb16(Reg d, Reg m, bool odd_bytes = false) {
  return with((odd_bytes ? 0xFA20'F090 : 0xFA20'F080) | m, d, PC);
}
// Half of n, rounded down, as an int8.
inline Op ssat_half(Reg d, Reg n) { return with(0xF320'0047, d, n); }

inline Op multiply(std::uint32_t bits, Reg d, Reg n, Reg m, Reg addend) {
  return with(bits | field(addend, 4, 12) | m, d, n);
}
inline Op smlad(Reg d, Reg n, Reg m, Reg addend) { return multiply(0xFB20'0000, d, n, m, addend); }
inline Op smlabb(Reg d, Reg n, Reg m, Reg addend) { return multiply(0xFB10'0000, d, n, m, addend); }
inline Op smmla(Reg d, Reg n, Reg m, Reg addend, bool rounds) {
  return multiply(rounds ? 0xFB50'0010 : 0xFB50'0000, d, n, m, addend);
}

inline Op access(std::uint32_t bits, Reg t, Reg n, int offset) {
  return {bits | field(n, 4, 16) | field(t, 4, 12) | field(offset, 12, 0)};
}
inline Op ldr(Reg t, Reg n, int offset) { return access(0xF8D0'0000, t, n, offset); }
inline Op str(Reg t, Reg n, int offset) { return access(0xF8C0'0000, t, n, offset); }
inline Op ldrh(Reg t, Reg n, int offset) { return access(0xF8B0'0000, t, n, offset); }
inline Op ldrsb(Reg t, Reg n, int offset) { return access(0xF990'0000, t, n, offset); }
inline Op strh(Reg t, Reg n, int offset) { return access(0xF8A0'0000, t, n, offset); }
inline Op strb(Reg t, Reg n, int offset) { return access(0xF880'0000, t, n, offset); }

// A list has a bit for each register, and at least two. These advance n.
inline Op ldmia(Reg n, int list) { return {0xE8B0'0000 | field(n, 4, 16) | field(list, 16, 0)}; }
inline Op stmia(Reg n, int list) { return {0xE8A0'0000 | field(n, 4, 16) | field(list, 16, 0)}; }
inline Op push(int list) { return {0xE92D'0000 | field(list, 16, 0)}; }
inline Op pop(int list) { return ldmia(SP, list); }

inline Op b(Condition condition, int distance) {
  const int halves = (distance - 4) >> 1;
  return {0xF000'8000 | field(halves >> 19 & 1, 1, 26) | field(static_cast<int>(condition), 4, 22) |
          field(halves >> 11 & 0x3F, 6, 16) | field(halves >> 17 & 1, 1, 13) |
          field(halves >> 18 & 1, 1, 11) | (halves & 0x7FFU)};
}

}  // namespace wide

}  // namespace paddock::cortex_m::codegen
