// Kernels that stand for several operators: the parts of norms, softmaxes, attention and cells.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "core/backends/cortex_m/select.h"
#include "core/ir/tosa/inference.h"
#include "core/runtime/terms.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"
#include "tests/core/backends/cortex_m/on_target.h"
#include "tests/core/ir/tosa/helpers.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;
using runtime::Read;

Dtype draw_narrow(Cases& cases) { return cases.one_in(2) ? Dtype::Int8 : Dtype::Int16; }

Value shifted_right(Value x, std::int64_t bits, Dtype dtype = Dtype::Int32) {
  return tosa::rescale(x, {.dtype = dtype, .multiplier = {1 << 30}, .shift = {30 + bits}});
}

// Draws the terms of one layout.
class TermCases {
 public:
  explicit TermCases(Cases& cases) : cases_(cases), shape_(draw_shape(cases)) {
    shape_.back() = std::max<std::int64_t>(shape_.back(), 2);
  }

  // Each has about 2^26 at most.
  Value term(runtime::TermLayout layout) {
    const Value x = operand(layout.x);
    if (layout.y == Read::None) {
      if (x.dtype() == Dtype::Int32) return x;
      return cases_.widen(x, cases_.between(0, 3) + (x.dtype() == Dtype::Int8 ? 13 : 20));
    }
    const Value y = operand(layout.y);
    const bool as_they_are = x.dtype() == y.dtype() && cases_.one_in(2);
    const auto factor = [&](Value value) {
      return as_they_are || value.dtype() == Dtype::Int32 ? value
                                                          : cases_.subtract_zero_point(value);
    };
    return cases_.one_in(2) ? tosa::mul(factor(x), factor(y)) : tosa::mul(factor(y), factor(x));
  }

  Value shifts() {
    std::vector<double> bits(ir::element_count(shape_) / shape_.back());
    for (double& one : bits)
      one = static_cast<double>(cases_.one_in(4) ? cases_.between(-1, 33) : cases_.between(0, 3));
    ir::Shape shape = shape_;
    shape.back() = 1;
    return cases_.graph().constant(ir::Tensor::from_reals(Dtype::Int32, shape, bits));
  }

 private:
  // The first and the third have the whole shape, and so the result and each product have it.
  Value operand(Read read) {
    ir::Shape shape = count_++ % 2 == 0 ? shape_ : draw_broadcast(cases_, shape_);
    shape.back() = read == Read::LineInt16 || read == Read::LineInt32 ? 1 : shape_.back();
    if (read == Read::Int32) return cases_.constant(shape, Dtype::Int32);
    if (read == Read::LineInt32) return cases_.input(shape, Dtype::Int32);
    return cases_.input(shape, read == Read::Int8 ? Dtype::Int8 : Dtype::Int16);
  }

  Cases& cases_;
  ir::Shape shape_;
  int count_ = 0;
};

Value sum_of_terms(Cases& cases, runtime::TermsLayout layout) {
  TermCases draw(cases);
  const Value first = draw.term(layout.first);
  if (layout.second.x == Read::None) {
    const bool by_line = layout.first.y == Read::LineInt16 && !cases.one_in(3);
    return by_line ? tosa::arithmetic_right_shift(first, draw.shifts(), true) : first;
  }
  const auto addend = [&](Value term) {
    return term.is(tosa::kMul) && !cases.one_in(4) ? shifted_right(term, cases.between(1, 5))
                                                   : term;
  };
  const Value second = addend(draw.term(layout.second));
  if (cases.one_in(3)) return tosa::sub(addend(first), second);
  return cases.one_in(2) ? tosa::add(addend(first), second) : tosa::add(second, addend(first));
}

TEST(FusedKernels, TermsOfEveryLayout) {
  // Layout 0 is a lone RESCALE, which Kernels.Rescales has.
  constexpr int kLayouts = runtime::kTermsLayouts.size() - 1;
  int drawn = 0;
  std::set<std::pair<std::int32_t, std::int32_t>> loops;
  check_cases(kLayouts * 16, {Kernel::Terms, Kernel::Binary}, [&](Cases& cases) {
    const runtime::TermsLayout layout = runtime::kTermsLayouts.at(1 + drawn % kLayouts);
    const Dtype dtype = drawn++ / kLayouts % 2 == 0 ? Dtype::Int8 : Dtype::Int16;
    const bool is_small = layout.first.x == Read::Int8 && layout.first.y != Read::None;
    const Value y =
        cases.narrow(sum_of_terms(cases, layout), is_small ? 1 << 22 : 1 << 27, false, dtype);
    ir::Graph alone;
    ir::Values images(y.id() + 1);
    for (const Value node : ir::ancestors({&y, 1})) {
      ir::Values operands = node.copy_operands();
      for (Value& operand : operands) operand = images[operand.id()];
      images[node.id()] =
          node.is(ir::kInput) ? alone.add_input("x", node.type()) : alone.add_like(node, operands);
    }
    alone.add_output("y", images.back());
    if (const auto task = cortex_m::match_terms(images.back(), cortex_m::Fusion(alone, true))) {
      const auto* terms = reinterpret_cast<const runtime::Terms*>(task->parameters.data());
      loops.emplace(terms->layout, terms->result_width);
    }
    return y;
  });
  EXPECT_EQ(loops.size(), 2U * kLayouts);
}

// Neighbours differ by up to all that int16 holds.
ir::Tensor draw_knots(Cases& cases) {
  const std::int64_t step = cases.one_of({300, INT16_MAX});
  ir::Ints knots = {cases.between(INT16_MIN, INT16_MAX)};
  while (knots.size() < 513) {
    const std::int64_t change =
        cases.one_in(8) ? cases.one_of({-step - 1, step}) : cases.between(-step, step);
    knots.push_back(std::clamp<std::int64_t>(knots.back() + change, INT16_MIN, INT16_MAX));
  }
  return ir::Tensor::from_ints(Dtype::Int16, {513}, knots);
}

Value interpolated(Cases& cases, Value x, Dtype dtype) {
  return shifted_right(tosa::table(x, draw_knots(cases)), dtype == Dtype::Int8 ? 14 : 7, dtype);
}

TEST(FusedKernels, Interpolate) {
  check_cases(60, {Kernel::Interpolate}, [](Cases& cases) {
    const Value y =
        interpolated(cases, cases.input(draw_shape(cases), Dtype::Int16), draw_narrow(cases));
    return y.dtype() == Dtype::Int8 && cases.one_in(3) ? tosa::clamp(y, -100, 17) : y;
  });
}

TEST(FusedKernels, ATableFromInt8ToInt16IsOneLookup) {
  check_cases(10, {Kernel::LookupByChannel}, [](Cases& cases) {
    const Value x = cases.input({cases.between(256, 300)});
    return interpolated(cases, shifted_right(x, -8, Dtype::Int16), Dtype::Int16);
  });
}

TEST(FusedKernels, SumOfSquares) {
  check_cases(60, {Kernel::SumOfSquares}, [](Cases& cases) {
    Value x = cases.input(draw_shape(cases), draw_narrow(cases));
    if (cases.one_in(2)) x = cases.subtract_zero_point(x);
    const Value squares = tosa::mul(x, x);
    return tosa::reduce_sum(
        cases.one_in(4) ? squares : shifted_right(squares, cases.between(0, 12)), x.rank() - 1);
  });
}

TEST(FusedKernels, SumPool) {
  check_cases(60, {Kernel::SumPool}, [](Cases& cases) {
    const Dtype dtype = cases.one_in(4) ? Dtype::Int16 : Dtype::Int8;
    const ir::Ints kernel = {cases.one_of({1, 2, 5, 19}), cases.one_of({1, 3, 7, 15})};
    const ir::Ints stride = {cases.between(1, 3), cases.between(1, 3)};
    const ir::Shape shape = {cases.between(1, 2), kernel[0] + stride[0] * cases.one_of({0, 0, 2}),
                             kernel[1] + stride[1] * cases.one_of({0, 0, 1}), draw_channels(cases)};
    const auto filled = [&](Dtype own, const ir::Shape& size, double value) {
      return cases.graph().constant(ir::Tensor::filled(own, size, value));
    };
    const Value sums = tosa::depthwise_conv2d(
        cases.viewed_input(shape, dtype),
        filled(Dtype::Int8, {kernel[0], kernel[1], shape[3], 1}, 1),
        filled(dtype == Dtype::Int8 ? Dtype::Int32 : Dtype::Int48, {shape[3]}, 0),
        {.stride = stride, .input_zp = cases.zero_point(dtype)});
    const auto area = static_cast<double>(kernel[0] * kernel[1]);
    return cases.narrow(sums, dtype == Dtype::Int8 ? 256 * area : 3e4 * std::sqrt(area), false,
                        draw_narrow(cases));
  });
}

// Sums of 16 bits would overflow.
TEST(FusedKernels, AnAverageOfManyExtremeValues) {
  const ir::Shape shape = {1, 23, 23, 35};
  Cases cases(1);
  cases.output(tosa::avg_pool2d(cases.input(shape), {.kernel = {23, 23}}));
  const Calls inputs = {{ir::Tensor::filled(Dtype::Int8, shape, INT8_MIN)},
                        {ir::Tensor::filled(Dtype::Int8, shape, INT8_MAX)}};
  for (const char* core : kBuilds)
    expect_right_outputs(cases.graph(), build_for_m55(cases.graph()).payload, inputs, core);
}

TEST(FusedKernels, ShallowMatmul) {
  check_cases(80, {Kernel::MatmulShallow}, [](Cases& cases) {
    const std::int64_t batches = cases.between(1, 3);
    const std::int64_t depth = cases.between(1, 8);
    const Value sums = tosa::matmul(cases.input({batches, cases.between(1, 9), depth}),
                                    cases.viewed_input({batches, depth, cases.between(depth, 37)}),
                                    {cases.zero_point(), cases.zero_point()});
    return cases.narrow(sums, cases.one_in(4) ? 2e3 : 4e4, false, draw_narrow(cases));
  });
}

Value gates_of(Cases& cases, Value x, std::int64_t channels) {
  const Value sums =
      tosa::conv2d(x, cases.constant({channels, 1, 1, x.dim(3)}),
                   cases.constant({channels}, Dtype::Int32), {.input_zp = cases.zero_point()});
  return cases.narrow(sums, 8000 * std::sqrt(x.dim(3)), !cases.one_in(4), Dtype::Int16);
}

TEST(FusedKernels, Gates) {
  check_both_roundings(50, {Kernel::Gates}, [](Cases& cases) {
    return gates_of(cases, cases.input({1, 1, 1, cases.between(1, 70)}), cases.between(1, 21));
  });
}

std::uint64_t slow_bytes(const Program& program) { return program.memory.regions.at(0).used_bytes; }

std::uint64_t macs_of(const Program& program) {
  std::uint64_t macs = 0;
  for (const Layer& layer : program.layers) macs += layer.macs;
  return macs;
}

TEST(FusedKernels, EachStepOfASequenceProjectsItsOwnInput) {
  constexpr std::int64_t kSteps = 20;
  constexpr std::int64_t kChannels = 64;
  Cases cases(1);
  const Value all = tosa::reshape(gates_of(cases, cases.input({1, kSteps, 1, 5}), kChannels),
                                  {kSteps, kChannels});
  Value state = tosa::slice(all, {0, 0}, {1, kChannels});
  for (std::int64_t step = 1; step < kSteps; ++step) {
    const Value own = tosa::slice(all, {step, 0}, {1, kChannels});
    state =
        shifted_right(tosa::add(shifted_right(state, -7), shifted_right(own, -6)), 8, Dtype::Int16);
  }
  cases.output(state);
  const Program program = build_for_m55(cases.graph());
  EXPECT_LT(slow_bytes(program), all.type().size_bytes() / 4U);
  EXPECT_EQ(macs_of(program), kSteps * kChannels * 5U);
  for (const char* core : kBuilds)
    expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()}, core);
}

struct Heads {
  std::int64_t batches;
  std::int64_t heads;
  std::int64_t queries;
  std::int64_t keys;
  ir::Shape mask;

  ir::Shape scores() const { return {batches, heads, queries, keys}; }
};

// With `shares_weights`, the weights are an output too.
Value attend(Cases& cases, const Heads& size, bool shares_weights = false) {
  const std::int64_t all = size.batches * size.heads;
  const std::int64_t depth = cases.one_of({3, 12});
  const Value products =
      tosa::matmul(cases.input({all, size.queries, depth}), cases.input({all, depth, size.keys}),
                   {cases.zero_point(), cases.zero_point()});
  const Value plain = tosa::reshape(shifted_right(products, 3, Dtype::Int16), size.scores());
  const Value scores = shifted_right(
      tosa::add(shifted_right(plain, -9), shifted_right(cases.input(size.mask, Dtype::Int16), -8)),
      10, Dtype::Int16);
  const Value below =
      tosa::sub(shifted_right(scores, -8), shifted_right(tosa::reduce_max(scores, 3), -8));
  const Value weights = interpolated(cases, shifted_right(below, 8, Dtype::Int16), Dtype::Int8);
  if (shares_weights) cases.output(weights);
  const Value sums = tosa::matmul(tosa::reshape(weights, {all, size.queries, size.keys}),
                                  cases.input({all, size.keys, 5}));
  const Value weighted = tosa::reshape(shifted_right(sums, 5, Dtype::Int16),
                                       {size.batches, size.heads, size.queries, 5});
  const Value totals =
      shifted_right(tosa::reduce_sum(shifted_right(weights, 0), 3), 3, Dtype::Int16);
  return shifted_right(tosa::mul(weighted, totals), 13, Dtype::Int16);
}

TEST(FusedKernels, AttentionNeverHoldsAllItsScores) {
  for (const Heads& size : {Heads{3, 4, 70, 66, {3, 1, 1, 66}}, Heads{1, 6, 64, 90, {1, 1, 64, 1}},
                            Heads{1, 1, 256, 200, {1, 1, 1, 200}}}) {
    Cases cases(1);
    cases.output(attend(cases, size));
    const Program program = build_for_m55(cases.graph());
    EXPECT_LT(slow_bytes(program), 2U * ir::element_count(size.scores()));
    const Program whole = build_for_m55(cases.graph(), {.savings = {.fuse = false}});
    EXPECT_EQ(macs_of(program), macs_of(whole));
    for (const char* core : kBuilds) {
      EXPECT_LE(expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()}, core)
                    .stack_bytes,
                2048U);
    }
  }
}

TEST(FusedKernels, AttentionWhoseWeightsAreNeededElsewhereIsLeftWhole) {
  Cases cases(1);
  cases.output(attend(cases, {2, 2, 70, 66, {2, 1, 1, 66}}, true));
  const Program program = build_for_m55(cases.graph());
  EXPECT_EQ(std::ranges::count(program.layers, "helium_attention", &Layer::kernel), 0);
  expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});
}

TEST(FusedKernels, FloatAttention) {
  Cases cases(1);
  const auto input = [&](const ir::Shape& shape) { return cases.input(shape, Dtype::Float32); };
  const Value products = tosa::matmul(input({4, 65, 3}), input({4, 3, 67}));
  const Value scores = tosa::mul(products, tosa::scalar_like(products, 1e-3));
  const Value weights = tosa::exp(tosa::sub(scores, tosa::reduce_max(scores, 2)));
  cases.output(tosa::matmul(tosa::mul(weights, tosa::reciprocal(tosa::reduce_sum(weights, 2))),
                            input({4, 67, 3})));
  const Program program = build_for_m55(cases.graph());
  EXPECT_LT(slow_bytes(program), scores.type().size_bytes() * 1U);
  expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()});
}

}  // namespace
}  // namespace paddock::test
