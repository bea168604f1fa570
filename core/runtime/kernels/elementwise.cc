// The commonest elementwise operators of int8, each as one loop.
#include <algorithm>
#include <cstdint>

#include "core/runtime/fused.h"
#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace simd {
namespace {

using Operator = Arithmetic::Operator;

template <Operator kOperator>
PADDOCK_INLINE Words term_of(Words x, const Widening& widening) {
  return kOperator == Operator::Multiply ? add(x, splat(widening.offset)) : widen(x, widening);
}

template <Operator kOperator>
PADDOCK_INLINE Words combine(Words a, Words b) {
  if constexpr (kOperator == Operator::Add) return add(a, b);
  if constexpr (kOperator == Operator::Subtract) return subtract(a, b);
  return multiply(a, b);
}

// Scalar loops have no register for an index beside their pointers.
template <typename T>
PADDOCK_INLINE void advance(T*& pointer) {
  pointer += kLanes;
  if constexpr (!kHasHelium) pin(pointer);
}

template <Operator kOperator, bool kOneRight>
[[gnu::noinline]] void combine_lines(const Arithmetic& parameters, const Loop& loop,
                                     std::int32_t length, const std::int8_t* left,
                                     const std::int8_t* right, std::int8_t* result) {
  const Arithmetic arithmetic = in_registers(parameters);
  const Loop lines = loop;
  assume(length > 0);
  for (std::int32_t line = 0; line < lines.count; ++line) {
    const Words one = term_of<kOperator>(splat(std::int32_t{*right}), arithmetic.terms[1]);
    const std::int8_t* lefts = left;
    const std::int8_t* rights = right;
    std::int8_t* results = result;
    for_lanes(length, [&](std::int32_t, Active on) {
      const Words a = term_of<kOperator>(load(lefts, on), arithmetic.terms[0]);
      const Words b = kOneRight ? one : term_of<kOperator>(load(rights, on), arithmetic.terms[1]);
      const Words x =
          scale_to_int8(combine<kOperator>(a, b), splat(arithmetic.scaling.multiplier),
                        splat(arithmetic.scaling.exponent), arithmetic.narrowing.zero_point);
      store(results, x, on);
      advance(lefts);
      if constexpr (!kOneRight) advance(rights);
      advance(results);
    });
    left += lines.pitch[0];
    right += lines.pitch[1];
    result += length;
  }
}

template <bool kOneRight>
auto lines_function(Operator op) {
  if (op == Operator::Add) return combine_lines<Operator::Add, kOneRight>;
  if (op == Operator::Subtract) return combine_lines<Operator::Subtract, kOneRight>;
  return combine_lines<Operator::Multiply, kOneRight>;
}

// A few channels of every pixel at a time, so that their tables stay in the cache.
template <typename Entry>
PADDOCK_INLINE void look_up_channels(const Operands& operands) {
  const auto* tables = operands.at<Entry>(1);
  const auto* zeros = operands.at<std::int32_t>(2);
  const std::int32_t channels = operands.size(2) / 4;
  const std::int32_t pixels = operands.size(0) / channels;
  const std::int8_t* sources = operands.at(0);
  auto* results = operands.at<Entry>(3);
  for_lanes(channels, [&](std::int32_t channel, Active on) {
    const Words zero = load(zeros + channel, on);
    const std::int8_t* source = sources + channel;
    Entry* result = results + channel;
    for (std::int32_t pixel = 0; pixel < pixels; ++pixel, source += channels, result += channels)
      store(result, gather(tables, add(load(source, on), zero), on), on);
  });
}

}  // namespace

void clamp_bytes(std::int8_t* bytes, std::int32_t count, const Narrowing& narrowing) {
  if (narrowing.min == INT8_MIN && narrowing.max == INT8_MAX) return;
  const Bytes low = splat_bytes(static_cast<std::int8_t>(narrowing.min));
  const Bytes high = splat_bytes(static_cast<std::int8_t>(narrowing.max));
  for_byte_lanes(count, [&](std::int32_t at, auto on) {
    store_bytes(bytes + at, min_bytes(max_bytes(load_bytes(bytes + at, on), low), high), on);
  });
}

void add_line(const Arithmetic& arithmetic, const std::int8_t* left, const std::int8_t* right,
              std::int8_t* result, std::int32_t length) {
  combine_lines<Operator::Add, false>(arithmetic, Loop{}, length, left, right, result);
  clamp_bytes(result, length, arithmetic.narrowing);
}

}  // namespace simd

Status binary_kernel(const Operands& operands) {
  const auto& [arithmetic, nest, length, right_step] = operands.parameters<Binary>();
  const auto& [outer, middle, lines] = nest;
  const auto combine_lines = right_step == 0 ? simd::lines_function<true>(arithmetic.op)
                                             : simd::lines_function<false>(arithmetic.op);
  const std::int8_t* left = operands.at(0);
  const std::int8_t* right = operands.at(1);
  std::int8_t* result = operands.at(2);
  for (std::int32_t i = 0; i < outer.count; ++i) {
    for (std::int32_t j = 0; j < middle.count; ++j, result += lines.count * length) {
      combine_lines(arithmetic, lines, length, left + i * outer.pitch[0] + j * middle.pitch[0],
                    right + i * outer.pitch[1] + j * middle.pitch[1], result);
    }
  }
  simd::clamp_bytes(operands.at(2), operands.size(2), arithmetic.narrowing);
  return Status::Ok;
}

Status lookup_kernel(const Operands& operands) {
  simd::look_up(operands.at(0), operands.at(1), operands.at(2), operands.size(2));
  return Status::Ok;
}

Status lookup_by_channel_kernel(const Operands& operands) {
  if (operands.size(3) == operands.size(0)) {
    simd::look_up_channels<std::int8_t>(operands);
  } else {
    simd::look_up_channels<std::int16_t>(operands);
  }
  return Status::Ok;
}

Status interpolate_kernel(const Operands& operands) {
  const auto [min, max] = operands.parameters<Interpolate>();
  const auto* source = operands.at<std::int16_t>(0);
  const auto* knots = operands.at<std::int16_t>(1);
  const std::int32_t count = operands.size(0) / 2;
  if (operands.size(2) == count) {
    simd::interpolate_line(source, knots, operands.at(2), count, min, max);
  } else {
    simd::interpolate_line(source, knots, operands.at<std::int16_t>(2), count, min, max);
  }
  return Status::Ok;
}

Status quantize_kernel(const Operands& operands) {
  const auto parameters = simd::in_registers(operands.parameters<Quantize>());
  const auto* source = operands.at<float>(0);
  std::int8_t* result = operands.at(1);
  simd::for_lanes(operands.size(1), [&](std::int32_t at, simd::Active on) {
    simd::store(result + at, simd::quantize(simd::load(source + at, on), parameters), on);
  });
  return Status::Ok;
}

// No core has a vector division.
Status quantize_by_division_kernel(const Operands& operands) {
  constexpr float kUnderHalf = 0x1.fffffep-2F;  // Adding a half would round 0.49999997 up.
  constexpr float kBeyondInt8 = 512;
  const auto [scale, narrowing] = operands.parameters<QuantizeByDivision>();
  const std::int8_t* source = operands.at(0);
  std::int8_t* result = operands.at(1);
  PADDOCK_NO_UNROLL
  for (std::int32_t left = operands.size(1); left > 0; --left, source += sizeof(float)) {
    float x = 0;
    __builtin_memcpy(&x, __builtin_assume_aligned(source, sizeof(float)), sizeof(float));
    x /= scale;
    std::int32_t code = x > 0 ? INT8_MAX : x < 0 ? INT8_MIN : 0;
    if (__builtin_fabsf(x) < kBeyondInt8) [[likely]]
      code =
          static_cast<std::int32_t>(x + (x < 0 ? -kUnderHalf : kUnderHalf)) + narrowing.zero_point;
    *result++ = static_cast<std::int8_t>(std::clamp(code, narrowing.min, narrowing.max));
  }
  return Status::Ok;
}

Status dequantize_kernel(const Operands& operands) {
  const auto parameters = simd::in_registers(operands.parameters<Dequantize>());
  const std::int8_t* source = operands.at(0);
  auto* result = operands.at<float>(1);
  simd::for_lanes(operands.size(0), [&](std::int32_t at, simd::Active on) {
    simd::store(result + at, simd::dequantize(simd::load(source + at, on), parameters), on);
  });
  return Status::Ok;
}

}  // namespace paddock::runtime
