#include "core/runtime/kernels/widening.h"

#include "core/runtime/simd/inline.h"

namespace paddock::runtime::simd {
namespace {

// `write` gets a copy of the lines, which no store can alias.
template <typename T, typename Write>
PADDOCK_INLINE void for_each_line(const Lines lines, std::int8_t* target, Write write) {
  target += lines.target_offset;
  PADDOCK_NO_UNROLL
  for (std::int32_t left = lines.count; left > 0; --left, target += lines.target_pitch) {
    write(lines, reinterpret_cast<T*>(target));
  }
}

constexpr std::int32_t pair_of(std::int8_t first, std::int8_t second) {
  return first + second * 0x1'0000;
}

}  // namespace

void copy_halves(const Lines& lines, const std::int8_t* source, std::int8_t* target) {
  for_each_line<std::int16_t>(lines, target, [&](const Lines& line, std::int16_t* to) {
    for (std::int32_t at = 0; at < line.length; ++at) to[at] = source[at * line.step];
    source += line.source_pitch;
  });
}

void fill_halves(const Lines& lines, std::int8_t value, std::int8_t* target) {
  for_each_line<std::int16_t>(lines, target, [&](const Lines& line, std::int16_t* to) {
    for (std::int32_t at = 0; at < line.length; ++at) to[at] = value;
  });
}

void copy_pairs(const Lines& lines, const std::int8_t* source, std::int8_t* target) {
  for_each_line<std::int32_t>(lines, target, [&](const Lines& line, std::int32_t* to) {
    const std::int8_t* from = source;
    for (const std::int32_t* end = to + line.length / 2; to != end; from += 2 * line.step) {
      *to++ = pair_of(from[0], from[line.step]);
    }
    if (line.length % 2 != 0) *to = *from;
    source += line.source_pitch;
  });
}

void fill_pairs(const Lines& lines, std::int8_t value, std::int8_t* target) {
  for_each_line<std::int32_t>(lines, target, [&](const Lines& line, std::int32_t* to) {
    for (std::int32_t at = 0; at < line.length; at += 2) *to++ = pair_of(value, value);
  });
}

}  // namespace paddock::runtime::simd
