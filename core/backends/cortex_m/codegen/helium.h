// Encodings of the Helium instructions that routines use. Lanes are int32 unless a name says else.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "core/backends/cortex_m/codegen/thumb.h"

namespace paddock::cortex_m::codegen {

enum Vector : std::uint8_t { Q0, Q1, Q2, Q3, Q4, Q5, Q6, Q7 };

namespace helium {

inline constexpr int kReach = 127;  // In elements, either way.

inline Op with(std::uint32_t bits, Vector d, Vector n, Vector m) {
  return {bits | field(n, 3, 17) | field(d, 3, 13) | field(m, 3, 1)};
}
inline Op with(std::uint32_t bits, Vector d, Vector n, Reg m) { return with(bits | m, d, n, Q0); }

// With `advances`, the base register is left at the address. Those that widen or narrow need a low
// register.
inline Op access(std::uint32_t bits, Vector d, Reg base, int elements, bool advances) {
  return {bits | field(elements >= 0, 1, 23) | field(advances, 1, 21) | field(base, 4, 16) |
          field(d, 3, 13) | field(std::abs(elements), 7, 0)};
}
inline Op vldrb(Vector d, Reg base, int offset, bool advances) {
  return access(0xED10'1E00, d, base, offset, advances);
}
inline Op vldrw(Vector d, Reg base, int offset, bool advances) {
  return access(0xED10'1F00, d, base, offset / 4, advances);
}
inline Op vldrb_s16(Vector d, Reg base, int offset, bool advances) {
  return access(0xED10'0E80, d, base, offset, advances);
}
inline Op vldrb_s32(Vector d, Reg base, int offset, bool advances) {
  return access(0xED10'0F00, d, base, offset, advances);
}
inline Op vstrb(Vector d, Reg base, int offset, bool advances) {
  return access(0xED00'1E00, d, base, offset, advances);
}
inline Op vstrb_16(Vector d, Reg base, int offset, bool advances) {
  return access(0xED00'0E80, d, base, offset, advances);
}
inline Op vstrb_32(Vector d, Reg base, int offset, bool advances) {
  return access(0xED00'0F00, d, base, offset, advances);
}
// Of q4 to q7, which a function must keep.
inline Op vpush() { return {0xED2D'8B10}; }
inline Op vpop() { return {0xECBD'8B10}; }

// A dot product of int8, into an even register.
inline Op vmladav_s8(Reg sum, Vector n, Vector m, bool accumulates) {
  return with(0xEEF0'0F00 | field(sum / 2, 3, 13) | field(accumulates, 1, 5), Q0, n, m);
}
// To lanes 0 and 2, or 1 and 3.
inline Op vmov(Vector d, bool odd_lanes, Reg lower, Reg upper) {
  return with(0xEC10'0F00 | field(upper, 4, 16) | field(odd_lanes, 1, 4), d, Q0, lower);
}
inline Op vdup(Vector d, Reg t) { return with(0xEEA0'0B10 | field(t, 4, 12), Q0, d, Q0); }

inline Op vadd(Vector d, Vector n, Vector m) { return with(0xEF20'0840, d, n, m); }
inline Op vadd(Vector d, Vector n, Reg m) { return with(0xEE21'0F40, d, n, m); }
inline Op vqadd_s16(Vector d, Vector n, Reg m) { return with(0xEE10'0F60, d, n, m); }
inline Op vmull_s16(Vector d, Vector n, Vector m, bool odd_lanes) {
  return with(0xEE11'0E00 | field(odd_lanes, 1, 12), d, n, m);
}
inline Op vmulh(Vector d, Vector n, Vector m) { return with(0xEE21'0E01, d, n, m); }
inline Op vqrdmulh(Vector d, Vector n, Vector m) { return with(0xFF20'0B40, d, n, m); }
inline Op vqrdmulh_by(Vector d, Vector n, Reg m) { return with(0xFE21'0E60, d, n, m); }
inline Op vqrdmlah(Vector d, Vector n, Reg m) { return with(0xEE20'0E40, d, n, m); }
// d * n + m.
inline Op vmlas(Vector d, Vector n, Reg m) { return with(0xEE21'1E40, d, n, m); }

inline Op vrshl(Vector d, Vector m, Vector bits) { return with(0xEF20'0540, d, bits, m); }
inline Op vrshr(Vector d, Vector m, int bits) {
  return with(0xEFA0'0250 | field(32 - bits, 5, 16), d, Q0, m);
}
inline Op vshr(Vector d, Vector m, int bits) {
  return with(0xEFA0'0050 | field(32 - bits, 5, 16), d, Q0, m);
}
inline Op vqshl(Vector d, Vector m, int bits) {
  return with(0xEFA0'0750 | field(bits, 5, 16), d, Q0, m);
}
inline Op vqmovn(Vector d, Vector m, bool odd_lanes) {
  return with(0xEE37'0E01 | field(odd_lanes, 1, 12), d, Q0, m);
}
inline Op vqmovnb_s16(Vector d, Vector m) { return with(0xEE33'0E01, d, Q0, m); }

}  // namespace helium
}  // namespace paddock::cortex_m::codegen
