#include "core/runtime/indexing.h"

#include <cstdint>
#include <type_traits>

#include "core/runtime/kernels/kernels.h"
#include "core/runtime/kernels/movement.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Calls copy(row, target) for each index.
template <typename Copy>
PADDOCK_INLINE Status for_each_row(const Operands& operands, Copy copy) {
  const auto [batches, count, rows, row_bytes, width] = operands.parameters<Gather>();
  const std::int8_t* values = operands.at(0);
  const auto* indices = operands.at<const std::uint32_t>(1);
  std::int8_t* result = operands.at(2);
  for (std::int32_t batch = 0; batch < batches; ++batch, values += rows * row_bytes) {
    PADDOCK_NO_UNROLL
    for (std::int32_t left = count; left > 0; --left, result += row_bytes) {
      const std::uint32_t row = *indices++;
      if (row >= static_cast<std::uint32_t>(rows)) return Status::IndexOutOfRange;
      copy(values + row * row_bytes, result);
    }
  }
  return Status::Ok;
}

template <typename T>
Status gather_elements(const Operands& operands) {
  return for_each_row(operands, [](const std::int8_t* row, std::int8_t* target) {
    __builtin_memcpy(__builtin_assume_aligned(target, sizeof(T)),
                     __builtin_assume_aligned(row, sizeof(T)), sizeof(T));
  });
}

// Integers in the order of the elements, all above INT32_MIN. A T of int32 holds the bits of
// floats, which Helium would compare without their subnormals.
template <typename T>
PADDOCK_INLINE Words ranks_of(const T* from, Active on) {
  const Words x = load(from, on);
  if constexpr (sizeof(T) < sizeof(float)) return x;
  constexpr std::int32_t kInfinity = 0x7F80'0000;
  const Words size = x & splat(std::int32_t{INT32_MAX});
  return select(greater(size, splat(kInfinity)), splat(std::int32_t{INT32_MAX}),
                subtract(size ^ sign_bits(x), sign_bits(x)));
}

// The first of the largest ranks that each lane has seen.
struct Leaders {
  Words rank = splat(std::int32_t{INT32_MIN});
  Words index = {};

  [[gnu::always_inline]] void see(Words ranks, Words indices) {
    index = select(greater(ranks, rank), indices, index);
    rank = max(rank, ranks);
  }
};

template <typename T>
PADDOCK_INLINE std::int32_t argmax_of_line(const T* line, std::int32_t length) {
  Leaders leaders;
  Words indices = multiples_of(1);
  for_lanes(length, [&](std::int32_t at, Active on) {
    leaders.see(select(on, ranks_of(line + at, on), leaders.rank), indices);
    indices = add(indices, splat(kLanes));
  });
  const std::int32_t best = fold_lanes(leaders.rank, [](Words a, Words b) { return max(a, b); });
  return fold_lanes(select(equal(leaders.rank, splat(best)), leaders.index, splat(length)),
                    [](Words a, Words b) { return min(a, b); });
}

template <typename T>
[[gnu::noinline]] Status find_maxima(const Operands& operands) {
  const auto reduce = operands.parameters<Reduce>();
  const T* source = operands.at<T>(0);
  auto* result = operands.at<std::int32_t>(1);
  assume(reduce.count > 0);
  for (std::int32_t block = 0; block < reduce.outer; ++block) {
    if (reduce.inner == 1) {
      *result = argmax_of_line(source, reduce.count);
    } else {
      for_lanes(reduce.inner, [&](std::int32_t at, Active on) {
        Leaders leaders;
        PADDOCK_NO_UNROLL
        for (std::int32_t index = 0; index < reduce.count; ++index)
          leaders.see(ranks_of(source + index * reduce.inner + at, on), splat(index));
        store(result + at, leaders.index, on);
      });
    }
    source += reduce.count * reduce.inner;
    result += reduce.inner;
  }
  return Status::Ok;
}

}  // namespace
}  // namespace simd

Status pad_kernel(const Operands& operands) {
  using namespace simd;
  const auto& pad = operands.parameters<Pad>();
  std::int8_t* result = operands.at(1);
  const Bytes fill = repeat_word(pad.fill);
  for_byte_lanes(operands.size(1), [&](std::int32_t at, auto on) {
    // A lone byte at the end is the one that the word has at its place.
    store_bytes(result + at, kHasHelium || at % 4 == 0 ? fill : repeat_word(pad.fill >> at % 4 * 8),
                on);
  });
  carry_out(pad.move, operands.at(0), result);
  return Status::Ok;
}

Status gather_kernel(const Operands& operands) {
  const auto& gather = operands.parameters<Gather>();
  if (gather.row_bytes == gather.width) {
    if (gather.width == 1) return simd::gather_elements<std::int8_t>(operands);
    if (gather.width == 2) return simd::gather_elements<std::int16_t>(operands);
    if (gather.width == 4) return simd::gather_elements<std::int32_t>(operands);
  }
  return simd::for_each_row(
      operands, [bytes = gather.row_bytes](const std::int8_t* row, std::int8_t* target) {
        simd::copy_bytes(row, target, bytes);
      });
}

Status argmax_kernel(const Operands& operands) {
  switch (operands.parameters<Reduce>().width) {
    case 1: return simd::find_maxima<std::int8_t>(operands);
    case 2: return simd::find_maxima<std::int16_t>(operands);
    default: return simd::find_maxima<std::int32_t>(operands);
  }
}

}  // namespace paddock::runtime
