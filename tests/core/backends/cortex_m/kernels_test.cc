// Elementwise kernels, reductions, pools, resizing and movement.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include <gtest/gtest.h>

#include "core/eval/evaluator.h"
#include "core/ir/tosa/boundary_ops.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"
#include "tests/core/backends/cortex_m/on_target.h"
#include "tests/core/ir/tosa/helpers.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;

TEST(Kernels, Pools) {
  const auto kernels = {Kernel::AvgPool, Kernel::AvgPoolInt16, Kernel::AvgPoolFloat,
                        Kernel::MaxPool, Kernel::MaxPoolInt16, Kernel::MaxPoolFloat};
  check_cases(180, kernels, [](Cases& cases) {
    const Dtype dtype = draw_dtype(cases);
    const auto [input, kernel, conv] = Geometry(cases, draw_channels(cases), false);
    tosa::Pool pool{.kernel = kernel, .stride = conv.stride, .pad = conv.pad};
    if (cases.one_in(2)) return tosa::max_pool2d(cases.viewed_input(input, dtype), pool);
    pool.input_zp = cases.zero_point(dtype);
    pool.output_zp = cases.one_in(2) ? pool.input_zp : cases.zero_point(dtype);
    return tosa::avg_pool2d(cases.viewed_input(input, dtype), pool);
  });
}

TEST(Kernels, Resize) {
  check_cases(
      120,
      {Kernel::ResizeNearest, Kernel::ResizeBilinear, Kernel::ResizeBilinearFloat,
       Kernel::ResizeRescaled},
      [](Cases& cases) {
        const Value x = cases.input(
            {cases.between(1, 2), cases.between(2, 5), cases.between(2, 5), draw_channels(cases)},
            draw_dtype(cases));
        tosa::Resize resize{.offset = {}, .border = {}, .bilinear = !cases.one_in(3)};
        for (const std::int64_t size : {x.dim(1), x.dim(2)}) {
          const std::int64_t numerator = cases.between(3, 8);
          const std::int64_t denominator = cases.between(2, 4);
          const std::int64_t offset = cases.between(-numerator, 1);
          resize.scale.insert(resize.scale.end(), {numerator, denominator});
          resize.offset.push_back(offset);
          resize.border.push_back(numerator - 1 - (size * numerator - 1 - offset) % denominator);
        }
        Value y = tosa::resize(x, resize);
        if (y.dtype() == x.dtype()) return y;
        if (y.dtype() == Dtype::Int32 && cases.one_in(2))
          y = tosa::sub(y, cases.constant({1, 1, 1, 1}, Dtype::Int32));
        return cases.narrow(y, x.dtype() == Dtype::Int8 ? 2e3 : 5e5, false,
                            cases.one_in(2) ? Dtype::Int8 : Dtype::Int16);
      });
}

TEST(Kernels, Binary) {
  check_cases(300, {Kernel::Binary}, [](Cases& cases) {
    const ir::Shape shape = draw_shape(cases);
    const bool multiply = cases.one_in(3);
    const std::int64_t shift = cases.between(9, 26);
    const auto term = [&](const ir::Shape& own) {
      return multiply ? cases.subtract_zero_point(cases.input(own))
                      : cases.widen(cases.input(own), shift);
    };
    const Value a = term(cases.one_in(3) ? draw_broadcast(cases, shape) : shape);
    const Value b = term(draw_broadcast(cases, shape));
    if (multiply) return cases.narrow(tosa::mul(a, b), 8000);
    return cases.narrow(cases.one_in(2) ? tosa::add(a, b) : tosa::sub(a, b),
                        std::ldexp(128, static_cast<int>(31 - shift)));
  });
}

TEST(Kernels, Reductions) {
  check_cases(200, {Kernel::Reduce, Kernel::ReduceFloat}, [](Cases& cases) {
    Value x = cases.input(draw_shape(cases), cases.one_in(4) ? Dtype::Int32 : draw_dtype(cases));
    const std::int64_t op = cases.between(0, 2);
    if (op == 0 && size_of(x.dtype()) < 4) {
      x = cases.one_in(4) ? cases.widen(x, 28) : cases.subtract_zero_point(x);
    }
    for (std::int64_t left = cases.between(1, 2); left > 0; --left) {
      const std::int64_t axis = cases.between(0, x.rank() - 1);
      x = op == 0   ? tosa::reduce_sum(x, axis)
          : op == 1 ? tosa::reduce_max(x, axis)
                    : tosa::reduce_min(x, axis);
    }
    return x;
  });
}

Value rescale_anyhow(Cases& cases, Value x) {
  const Dtype dtype = std::array{Dtype::Int8, Dtype::Int16, Dtype::Int32}.at(cases.between(0, 2));
  return tosa::rescale(
      x, {.dtype = dtype,
          .multiplier = {cases.one_in(3) ? 1 << 30
                                         : cases.between(0, INT32_MAX) >> cases.one_of({0, 0, 20})},
          .shift = {cases.one_in(2) ? cases.between(28, 36) : cases.between(2, 62)},
          .input_zp = cases.zero_point(x.dtype()),
          .output_zp = cases.zero_point(dtype)});
}

// One of a formula's operations on int32, with a new operand where it needs one.
Value integer_operation(Cases& cases, Value x) {
  const ir::Shape other = draw_broadcast(cases, x.shape());
  const auto y = [&] {
    if (cases.one_in(3)) return cases.constant(ir::Shape(x.rank(), 1), Dtype::Int32);
    return cases.one_in(2) ? cases.input(other, Dtype::Int32)
                           : cases.subtract_zero_point(cases.input(other, Dtype::Int16));
  };
  const auto bits = [&] {
    std::vector<double> values(ir::element_count(other));
    for (double& value : values) value = static_cast<double>(cases.between(-1, 33));
    return cases.graph().constant(ir::Tensor::from_reals(Dtype::Int32, other, values));
  };
  const auto to_int16 = [&] { return cases.narrow(x, 1e4, false, Dtype::Int16); };
  switch (cases.between(0, 15)) {
    case 0: return tosa::add(x, y());
    case 1: return tosa::sub(y(), x);
    case 2: return tosa::mul(x, cases.one_in(2) ? x : y());
    case 3: return tosa::mul(x, y(), cases.between(1, 31));
    case 4: return cases.one_in(2) ? tosa::maximum(x, y()) : tosa::minimum(x, y());
    case 5: return cases.one_in(2) ? tosa::bitwise_and(x, y()) : tosa::bitwise_or(x, y());
    case 6: return tosa::bitwise_xor(x, tosa::clz(x));
    case 7: return tosa::arithmetic_right_shift(x, bits(), cases.one_in(2));
    case 8: return tosa::logical_left_shift(x, bits());
    case 9: return tosa::logical_right_shift(x, bits());
    case 10: return tosa::select(tosa::greater(x, y()), tosa::abs(x), y());
    case 11: return tosa::select(tosa::greater_equal(x, bits()), y(), x);
    case 12: return tosa::select(tosa::equal(tosa::clz(x), bits()), y(), x);
    case 13: return tosa::table(to_int16(), cases.tensor(Dtype::Int16, {513}));
    case 14: return tosa::cast(to_int16(), Dtype::Int32);
    default:
      return tosa::rescale(x, {.dtype = Dtype::Int32,
                               .multiplier = {cases.between(0, INT32_MAX)},
                               .shift = {cases.between(2, 40)}});
  }
}

TEST(Kernels, IntegerFormulas) {
  check_cases(250, {Kernel::Formula}, [](Cases& cases) {
    Value x = cases.input(draw_shape(cases), Dtype::Int32);
    if (cases.one_in(2)) x = tosa::mul(x, cases.input(x.shape(), Dtype::Int32));
    for (std::int64_t left = cases.between(1, 4); left > 0; --left) x = integer_operation(cases, x);
    return cases.one_in(3) ? rescale_anyhow(cases, x) : x;
  });
}

TEST(Kernels, FormulasOfOtherWidths) {
  check_cases(100, {Kernel::Formula}, [](Cases& cases) {
    const ir::Shape shape = draw_shape(cases);
    const Dtype dtype = draw_dtype(cases);
    const Value x = cases.input(shape, dtype);
    const auto other = [&](Dtype own) { return cases.input(draw_broadcast(cases, shape), own); };
    const Value y = other(dtype);
    switch (dtype == Dtype::Float32 ? 0 : cases.between(0, 4)) {
      case 0: return tosa::select(tosa::greater(other(Dtype::Int32), other(Dtype::Int32)), x, y);
      case 1: return tosa::mul(x, y);
      case 2: return tosa::clamp(tosa::bitwise_xor(x, y), -100, 90);
      case 3: return tosa::cast(tosa::bitwise_or(y, x), Dtype::Int32);
      default: return tosa::arithmetic_right_shift(x, y, cases.one_in(2));
    }
  });
}

TEST(Kernels, Rescales) {
  check_cases(200, {Kernel::Formula, Kernel::Lookup, Kernel::Terms}, [](Cases& cases) {
    const Dtype dtype = std::array{Dtype::Int8, Dtype::Int16, Dtype::Int32}.at(cases.between(0, 2));
    return rescale_anyhow(cases, cases.input(draw_shape(cases), dtype));
  });
}

Value float_operation(Cases& cases, Value x) {
  const auto y = [&] {
    return cases.one_in(3) ? cases.constant(ir::Shape(x.rank(), 1), Dtype::Float32)
                           : cases.input(draw_broadcast(cases, x.shape()), Dtype::Float32);
  };
  switch (cases.between(0, 6)) {
    case 0: return tosa::add(x, y());
    case 1: return tosa::sub(y(), x);
    case 2: return tosa::mul(x, y());
    case 3: return cases.one_in(2) ? tosa::maximum(x, y()) : tosa::minimum(x, y());
    case 4: return tosa::clamp(tosa::negate(x), -3, 20);
    case 5: return tosa::rsqrt(tosa::abs(x));
    default: return tosa::mul(x, tosa::sigmoid(x));
  }
}

TEST(Kernels, FloatFormulas) {
  check_cases(120, {Kernel::FormulaFloat}, [](Cases& cases) {
    Value x = cases.input(draw_shape(cases), Dtype::Float32);
    for (std::int64_t left = cases.between(1, 4); left > 0; --left) x = float_operation(cases, x);
    return x;
  });
}

// Zeros, infinities and a NaN, then magnitudes from 2^-40 to 2^8 with either sign.
ir::Tensor floats_of_every_size() {
  using Limits = std::numeric_limits<float>;
  std::vector<double> values = {
      0.0, -0.0, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), 1e30, -1e30};
  for (int step = -40 * 32; step < 8 * 32; ++step) {
    values.insert(values.end(), {std::exp2(step / 32.0), -std::exp2(step / 32.0)});
  }
  return ir::Tensor::from_reals(Dtype::Float32, {std::ssize(values)}, values);
}

TEST(Kernels, FloatFunctionsAreCloseAtEachValue) {
  const ir::Tensor values = floats_of_every_size();
  Cases cases(1);
  const Value x = cases.input(values.shape(), Dtype::Float32);
  const Value one = cases.graph().constant(ir::Tensor::from_reals(Dtype::Float32, {1}, {{1.0}}));
  for (const Value y :
       {tosa::exp(x), tosa::sigmoid(x), tosa::tanh(x), tosa::erf(x), tosa::rsqrt(x),
        tosa::reciprocal(x), tosa::clamp(x, 0, 6), tosa::maximum(x, one), tosa::minimum(one, x),
        tosa::log(x), tosa::reduce_max(x, 0), tosa::reduce_min(x, 0)}) {
    cases.output(y);
  }
  const std::vector<ir::Tensor> expected = eval::Evaluator(cases.graph()).run({{values}});
  for (const char* core : kBuilds) {
    const auto seen =
        expect_right_outputs(cases.graph(), build_for_m55(cases.graph()).payload, {{values}}, core);
    for (std::size_t index = 0; index < expected.size(); ++index) {
      const ir::Tensor actual(Dtype::Float32, expected[index].shape(),
                              seen.outputs.at(0).at(index));
      for (std::int64_t at = 0; at < actual.elements(); ++at) {
        const double wanted = expected[index].real_at(at);
        if (!std::isfinite(wanted)) continue;
        ASSERT_NEAR(actual.real_at(at), wanted,
                    3e-6 * std::abs(wanted) + std::numeric_limits<float>::min())
            << core << ", output " << index << " of " << values.real_at(at);
      }
    }
  }
}

TEST(Kernels, Lookup) {
  check_cases(40, {Kernel::Lookup}, [](Cases& cases) {
    Value x = cases.input(draw_shape(cases));
    if (cases.one_in(2)) x = cases.add(cases.constant(ir::Shape(x.rank(), 1)), x);
    if (cases.one_in(2)) x = tosa::negate(x, {cases.zero_point(), cases.zero_point()});
    return cases.one_in(2) ? tosa::table(x, cases.tensor(Dtype::Int8, {256}))
                           : cases.narrow(cases.widen(x, 20), 1 << 18);
  });
}

TEST(Kernels, LookupByChannel) {
  check_cases(20, {Kernel::LookupByChannel}, [](Cases& cases) {
    const std::int64_t channels = cases.between(2, 19);
    const Value x = cases.input({1, cases.between(12, 14), 11, channels});
    const auto rescaled = [](Value value, Dtype dtype, std::int64_t shift) {
      return tosa::rescale(value, {.dtype = dtype, .multiplier = {1 << 30}, .shift = {shift}});
    };
    const Value gains = x.graph().constant(cases.tensor(Dtype::Int8, {1, 1, 1, channels}));
    const Value product = tosa::mul(x, gains);
    const Value looked_up =
        tosa::table(rescaled(product, Dtype::Int8, 36), cases.tensor(Dtype::Int8, {256}));
    return rescaled(tosa::add(rescaled(looked_up, Dtype::Int32, 26), product), Dtype::Int8, 37);
  });
}

TEST(Kernels, BoundaryConversions) {
  check_cases(80, {Kernel::Quantize, Kernel::Dequantize, Kernel::FormulaFloat}, [](Cases& cases) {
    const double scale = cases.one_in(2) ? 0.25 : 0.003 * static_cast<double>(cases.between(1, 99));
    const Dtype dtype = cases.one_in(2) ? Dtype::Int8 : Dtype::Int16;
    if (cases.one_in(2)) {
      return boundary::dequantize(cases.input(draw_shape(cases), dtype), scale,
                                  cases.zero_point(dtype));
    }
    const std::int64_t max = dtype == Dtype::Int8 ? 127 : 32767;
    return boundary::quantize(
        cases.input(draw_shape(cases), Dtype::Float32),
        {scale, cases.between(-100, 100), -max - cases.between(0, 1), max, dtype});
  });
}

TEST(Kernels, QuantizeByDivision) {
  check_cases(40, {Kernel::QuantizeByDivision}, [](Cases& cases) {
    const double scale = cases.one_in(2) ? 2 : 0.003 * static_cast<double>(cases.between(1, 999));
    return boundary::quantize(cases.input(draw_shape(cases), Dtype::Float32),
                              {scale, cases.zero_point(), -128, 127, Dtype::Int8, true});
  });
}

TEST(Kernels, QuantizeExtremes) {
  using Limits = std::numeric_limits<float>;
  const std::array<double, 7> extremes = {Limits::infinity(), -Limits::infinity(),  Limits::max(),
                                          Limits::lowest(),   Limits::denorm_min(), -0.0,
                                          Limits::quiet_NaN()};
  Cases cases(1);
  cases.output(
      boundary::quantize(cases.input({7}, Dtype::Float32), {0.1, 5, -128, 127, Dtype::Int8}));
  for (const char* core : kBuilds) {
    expect_right_outputs(cases.graph(), build_for_m55(cases.graph()).payload,
                         {{ir::Tensor::from_reals(Dtype::Float32, {7}, extremes)}}, core);
  }
}

TEST(Kernels, Movement) {
  check_cases(200, {Kernel::Rearrange, Kernel::Copy}, [](Cases& cases) {
    const Dtype dtype = draw_dtype(cases);
    Value x = cases.input(draw_shape(cases), dtype);
    if (cases.one_in(4)) {
      const std::int64_t axis = cases.between(0, x.rank() - 1);
      ir::Values parts = {x};
      for (std::int64_t left = cases.between(1, 6); left > 0; --left) {
        ir::Shape shape = x.shape();
        shape[axis] = cases.between(1, 20);
        parts.push_back(cases.one_in(4) ? cases.constant(shape, dtype) : cases.input(shape, dtype));
      }
      return tosa::concat(parts, axis);
    }
    for (std::int64_t left = cases.between(1, 4); left > 0; --left) {
      ir::Shape shape = x.shape();
      ir::Ints start;
      switch (cases.between(0, 2)) {
        case 0: x = tosa::transpose(x, cases.permutation(x.rank())); break;
        case 1: x = tosa::reshape(x, ir::permuted(shape, cases.permutation(x.rank()))); break;
        default:
          for (std::int64_t& size : shape) size -= start.emplace_back(cases.between(0, size / 2));
          x = tosa::slice(x, start, shape);
      }
    }
    return x;
  });
}

}  // namespace
}  // namespace paddock::test
