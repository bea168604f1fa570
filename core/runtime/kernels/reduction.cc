#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/runtime/kernels/kernels.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Summing this many at a time keeps the rounding error of a long float sum small.
constexpr std::int32_t kPartialSum = 128;

template <typename T, Reduce::Operator kOperator>
struct Fold {
  using Lanes = LanesOf<T>;
  using Lane = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
  static constexpr bool kSums = kOperator == Reduce::Operator::Sum;
  static constexpr bool kHasOffset = kSums && std::is_integral_v<T>;
  using Result = std::conditional_t<kSums, Lane, T>;

  [[gnu::always_inline]] static Lanes neutral() {
    using Limits = std::numeric_limits<Lane>;
    if constexpr (kSums) return Lanes{};
    if constexpr (kOperator == Reduce::Operator::Max) {
      return splat(Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
    }
    return splat(Limits::has_infinity ? Limits::infinity() : Limits::max());
  }

  [[gnu::always_inline]] static Lanes combine(Lanes a, Lanes b) {
    if constexpr (kSums) return add(a, b);
    return kOperator == Reduce::Operator::Max ? max(a, b) : min(a, b);
  }

  // Combines part(first, count) for consecutive parts of `count` elements.
  template <typename Part>
  [[gnu::always_inline]] static Lanes in_parts(std::int32_t count, Part part) {
    if constexpr (!kSums || std::is_integral_v<T>) return part(0, count);
    Lanes total = neutral();
    for (std::int32_t first = 0; first < count; first += kPartialSum) {
      total = combine(total, part(first, std::min(count - first, kPartialSum)));
    }
    return total;
  }

  [[gnu::always_inline]] static Lane line(const T* source, std::int32_t length) {
    if constexpr (std::is_integral_v<T>) {
      constexpr bool kIsMax = kOperator == Reduce::Operator::Max;
      return kSums ? sum_of_line(source, length) : extreme_of_line<kIsMax>(source, length);
    } else {
      const Lanes lanes = in_parts(length, [&](std::int32_t first, std::int32_t count) {
        Lanes x = neutral();
        for_lanes(count, [&](std::int32_t at, Active on) {
          x = select(on, combine(x, load(source + first + at, on)), x);
        });
        return x;
      });
      return fold_lanes(lanes, combine);
    }
  }

  [[gnu::always_inline]] static Lanes columns(const Reduce& reduce, const T* source, Active on) {
    return in_parts(reduce.count, [&](std::int32_t first, std::int32_t count) {
      Lanes x = neutral();
      const T* from = source + first * reduce.inner;
      PADDOCK_NO_UNROLL
      for (; count > 0; --count, from += reduce.inner) x = combine(x, load(from, on));
      return x;
    });
  }

  [[gnu::noinline]] static Status run(const Operands& operands) {
    const auto reduce = operands.parameters<Reduce>();
    const T* source = operands.at<T>(0);
    auto* result = operands.at<Result>(1);
    assume(reduce.count > 0);
    if (reduce.inner == 1) {
      PADDOCK_NO_UNROLL
      for (std::int32_t left = reduce.outer; left > 0; --left, source += reduce.count) {
        Lane x = line(source, reduce.count);
        if constexpr (kHasOffset) x = static_cast<Lane>(std::int64_t{x} + reduce.offset);
        *result++ = static_cast<Result>(x);
      }
      return Status::Ok;
    }
    for (std::int32_t block = 0; block < reduce.outer; ++block) {
      for_lanes(reduce.inner, [&](std::int32_t at, Active on) {
        Lanes x = columns(reduce, source + at, on);
        if constexpr (kHasOffset) x = add(x, splat(reduce.offset));
        store(result + at, x, on);
      });
      source += reduce.count * reduce.inner;
      result += reduce.inner;
    }
    return Status::Ok;
  }
};

template <typename T>
Status reduce_as(const Operands& operands) {
  using enum Reduce::Operator;
  switch (operands.parameters<Reduce>().op) {
    case Sum: return Fold<T, Sum>::run(operands);
    case Max: return Fold<T, Max>::run(operands);
    case Min: return Fold<T, Min>::run(operands);
  }
  return Status::UnknownKernel;
}

}  // namespace
}  // namespace simd

Status reduce_kernel(const Operands& operands) {
  switch (operands.parameters<Reduce>().width) {
    case 1: return simd::reduce_as<std::int8_t>(operands);
    case 2: return simd::reduce_as<std::int16_t>(operands);
    default: return simd::reduce_as<std::int32_t>(operands);
  }
}

Status reduce_float_kernel(const Operands& operands) { return simd::reduce_as<float>(operands); }

}  // namespace paddock::runtime
