// The parts of norms, softmaxes and attention that are not Terms.
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/runtime/fused.h"
#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace simd {
namespace {

template <typename T>
void sum_squares(const Operands& operands) {
  const auto squares = in_registers(operands.parameters<SumOfSquares>());
  const T* line = operands.at<T>(0);
  auto* result = operands.at<std::int32_t>(1);
  assume(squares.length > 0);
  PADDOCK_NO_UNROLL
  for (std::int32_t lines = operands.size(1) / 4; lines > 0; --lines, line += squares.length) {
    std::int32_t total = 0;
    for_lanes(squares.length, [&](std::int32_t at, Active on) {
      Words x = load(line + at, on);
      if constexpr (sizeof(T) == 1) x = add(x, splat(squares.offset));
      total = add_lanes(total, round_off(multiply(x, x), squares.bits), on);
    });
    *result++ = total;
  }
}

std::int32_t fraction_product(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>((std::int64_t{a} * b + (1 << 30)) >> 31);
}

// 1 / (2 x) with 31 fraction bits, for an x from a half to one.
std::int32_t half_reciprocal(std::int32_t x) {
  constexpr std::int32_t kOne = 1 << 29;
  std::int32_t guess = Softmax::kGuessAtZero + fraction_product(x, Softmax::kGuessSlope);
  PADDOCK_NO_UNROLL
  for (std::int32_t step = 0; step < Softmax::kNewtonSteps; ++step)
    guess += 4 * fraction_product(guess, kOne - fraction_product(x, guess));
  return guess > INT32_MAX / 2 ? INT32_MAX : 2 * guess;
}

void softmax_line(const std::int8_t* line, std::int32_t length, const std::int32_t* exponentials,
                  std::int8_t* result) {
  const Words largest = splat(extreme_of_line<true>(line, length));
  const auto exponential = [&](std::int32_t at, Active on) {
    return gather(exponentials, subtract(largest, load(line + at, on)), on);
  };
  std::int32_t total = 0;
  for_lanes(length, [&](std::int32_t at, Active on) {
    total = add_lanes(total, round_off(exponential(at, on), Softmax::kSumBits), on);
  });
  const std::int32_t zeros = std::countl_zero(static_cast<std::uint32_t>(total));
  const Words inverse = splat(half_reciprocal(total << (zeros - 1)));
  const Words minus_bits = splat(zeros - Softmax::kSumBits - 23);
  for_lanes(length, [&](std::int32_t at, Active on) {
    const Words share = doubled_high_product(exponential(at, on), inverse);
    store(result + at, shift_to_int8(share, minus_bits, INT8_MIN), on);
  });
}

}  // namespace
}  // namespace simd

Status sum_of_squares_kernel(const Operands& operands) {
  if (operands.parameters<SumOfSquares>().width == 1) {
    simd::sum_squares<std::int8_t>(operands);
  } else {
    simd::sum_squares<std::int16_t>(operands);
  }
  return Status::Ok;
}

Status softmax_kernel(const Operands& operands) {
  const std::int32_t length = operands.parameters<Softmax>().length;
  simd::assume(length > 0);
  for (std::int32_t at = 0; at < operands.size(0); at += length) {
    simd::softmax_line(operands.at(0) + at, length, operands.at<std::int32_t>(1),
                       operands.at(2) + at);
  }
  return Status::Ok;
}

Status attention_kernel(const Operands& operands) {
  const auto& attention = operands.parameters<Attention>();
  const std::size_t sources = operands.count() - 3;
  const Payload inner(operands.at<std::byte>(sources));
  const std::int32_t result_pitch = operands.size(sources + 1) / attention.parts;
  std::array<std::byte*, Attention::kMaxSources + 2> arenas;
  arenas[0] = operands.at<std::byte>(sources + 2);
  const Executor executor = operands.executor().for_payload(inner, arenas.data());
  for (std::int32_t part = 0; part < attention.parts; ++part) {
    PADDOCK_NO_UNROLL
    for (std::size_t at = 0; at < sources; ++at)
      arenas[1 + at] = operands.at<std::byte>(at) + part * attention.pitches[at];
    arenas[1 + sources] = operands.at<std::byte>(sources + 1) + part * result_pitch;
    for (const Step& step : inner.steps()) {
      // Only the steps of the outer payload were checked when it was loaded.
      if (static_cast<std::uint32_t>(step.kernel) >= kKernelCount) return Status::UnknownKernel;
      if (const Status status = executor.run(step); status != Status::Ok) return status;
    }
  }
  return Status::Ok;
}

}  // namespace paddock::runtime
