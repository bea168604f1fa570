#include "core/runtime/kernels/movement.h"

#include <array>
#include <span>

#include "core/runtime/kernels/kernels.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Lines are often short and many. So each few lanes go down all the lines, before the next few.

template <typename Write>
PADDOCK_INLINE void down_the_lines(const Lines& lines, std::int8_t* target, Write write) {
  assume(lines.count > 0);
  target += lines.target_offset;
  PADDOCK_NO_UNROLL
  for (std::int32_t line = 0; line < lines.count; ++line, target += lines.target_pitch) {
    write(target);
  }
}

template <typename T>
[[gnu::noinline]] void copy_apart(const Lines& parameters, const std::int8_t* source,
                                  std::int8_t* target) {
  const Lines lines = parameters;
  for_scattered_lanes<T>(lines.length, lines.step, [&](std::int32_t at, auto read, auto write) {
    const T* from = reinterpret_cast<const T*>(source) + at;
    down_the_lines(lines, target + at * lines.step, [&](std::int8_t* to) {
      write(reinterpret_cast<T*>(to), read(from));
      from = skip_bytes(from, lines.source_pitch);
    });
  });
}

template <typename T>
[[gnu::noinline]] void fill_apart(const Lines& parameters, std::int8_t value, std::int8_t* target) {
  constexpr std::int32_t kMostLanes = 8;
  const Lines lines = parameters;
  std::array<T, kMostLanes> values;
  values.fill(static_cast<T>(static_cast<std::uint8_t>(value) * 0x0101));
  for_scattered_lanes<T>(lines.length, lines.step, [&](std::int32_t at, auto read, auto write) {
    const auto x = read(values.data());
    down_the_lines(lines, target + at * lines.step,
                   [&](std::int8_t* to) { write(reinterpret_cast<T*>(to), x); });
  });
}

[[gnu::noinline]] void copy_adjacent(const Lines& parameters, const std::int8_t* source,
                                     std::int8_t* target) {
  const Lines lines = parameters;
  const std::int32_t bytes = lines.length * lines.width;
  if (bytes > 2 * kByteLanes || lines.count == 1) {
    down_the_lines(lines, target, [&](std::int8_t* to) {
      copy_bytes(source, to, bytes);
      source += lines.source_pitch;
    });
    return;
  }
  for_byte_lanes(bytes, [&](std::int32_t at, auto on) {
    const std::int8_t* from = source + at;
    down_the_lines(lines, target + at, [&](std::int8_t* to) {
      store_bytes(to, load_bytes(from, on), on);
      from += lines.source_pitch;
    });
  });
}

[[gnu::noinline]] void fill_adjacent(const Lines& parameters, std::int8_t value,
                                     std::int8_t* target) {
  const Lines lines = parameters;
  const Bytes x = splat_bytes(value);
  for_byte_lanes(lines.length * lines.width, [&](std::int32_t at, auto on) {
    down_the_lines(lines, target + at, [&](std::int8_t* to) { store_bytes(to, x, on); });
  });
}

}  // namespace

void copy_lines(const Lines& lines, const std::int8_t* source, std::int8_t* target) {
  if (lines.step == lines.width) return copy_adjacent(lines, source, target);
  if (lines.width == 1) return copy_apart<std::int8_t>(lines, source, target);
  if (lines.width == 2) return copy_apart<std::int16_t>(lines, source, target);
  copy_apart<std::int32_t>(lines, source, target);
}

// Only depthwise strips of integers have elements apart.
void fill_lines(const Lines& lines, std::int8_t value, std::int8_t* target) {
  if (lines.step == lines.width) return fill_adjacent(lines, value, target);
  if (lines.width == 1) return fill_apart<std::int8_t>(lines, value, target);
  fill_apart<std::int16_t>(lines, value, target);
}

void carry_out(const Move& move, const std::int8_t* source, std::int8_t* target) {
  source += move.source_offset;
  const auto& [outer, middle, inner] = move.nest;
  for (std::int32_t i = 0; i < outer.count; ++i) {
    for (std::int32_t j = 0; j < middle.count; ++j) {
      const std::int8_t* from = source + i * outer.pitch[0] + j * middle.pitch[0];
      std::int8_t* to = target + i * outer.pitch[1] + j * middle.pitch[1];
      for (std::int32_t k = 0; k < inner.count; ++k) {
        copy_lines(move.lines, from + k * inner.pitch[0], to + k * inner.pitch[1]);
      }
    }
  }
}

}  // namespace simd

Status copy_kernel(const Operands& operands) {
  simd::copy_bytes(operands.at(0), operands.at(1), operands.size(1));
  return Status::Ok;
}

Status rearrange_kernel(const Operands& operands) {
  const std::span moves(&operands.parameters<Move>(), operands.count() - 1);
  std::int8_t* result = operands.at(moves.size());
  for (std::size_t index = 0; index < moves.size(); ++index) {
    simd::carry_out(moves[index], operands.at(index), result);
  }
  return Status::Ok;
}

}  // namespace paddock::runtime
