// Padding, gathering and ARGMAX, and floats at the edges of their range.
#include <cmath>
#include <limits>
#include <numeric>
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
using Limits = std::numeric_limits<float>;

TEST(IndexingKernels, Pad) {
  check_cases(100, {Kernel::Pad}, [](Cases& cases) {
    const Value x = cases.input(draw_shape(cases), draw_dtype(cases));
    ir::Ints padding(2 * x.rank());
    for (std::int64_t& size : padding) size = cases.one_of({0, 0, 1, 3});
    return tosa::pad(x, padding, static_cast<double>(cases.between(-128, 127)));
  });
}

TEST(IndexingKernels, Gather) {
  check_cases(60, {Kernel::Gather}, [](Cases& cases) {
    const Value x = cases.input(
        {cases.between(1, 3), cases.between(1, 9), cases.one_in(2) ? 1 : draw_channels(cases)},
        draw_dtype(cases));
    const ir::Shape shape = {x.dim(0), cases.between(1, 12)};
    ir::Ints rows(ir::element_count(shape));
    for (std::int64_t& row : rows) row = cases.between(0, x.dim(1) - 1);
    return tosa::gather(x, x.graph().constant(ir::Tensor::from_ints(Dtype::Int32, shape, rows)));
  });
}

TEST(IndexingKernels, GatherRefusesAnIndexOnEitherSide) {
  Cases cases(1);
  cases.output(tosa::gather(cases.constant({1, 5, 3}), cases.input({1, 1}, Dtype::Int32)));
  for (const double row : {-1, 5}) {
    qemu::Job job = job_of(build_for_m55(cases.graph()).payload,
                           {{ir::Tensor::filled(Dtype::Int32, {1, 1}, row)}});
    job.core = "cortex-m55";
    const qemu::Outcome outcome = qemu::run(qemu::installed_emulator(), job);
    ASSERT_FALSE(outcome.result);
    EXPECT_TRUE(outcome.result.error().cause.contains("index")) << outcome.result.error().cause;
  }
}

TEST(IndexingKernels, Argmax) {
  check_cases(100, {Kernel::Argmax}, [](Cases& cases) {
    const Value x = cases.input(draw_shape(cases), draw_dtype(cases));
    return tosa::argmax(x, cases.between(0, x.rank() - 1));
  });
}

void expect_right_on_all(Cases& cases, const std::vector<ir::Tensor>& inputs) {
  for (const char* core : kBuilds)
    expect_right_outputs(cases.graph(), build_for_m55(cases.graph()).payload, {inputs}, core);
}

TEST(IndexingKernels, ArgmaxOfTiesZerosSubnormalsAndNans) {
  const std::vector<double> kinds = {0.0,
                                     -0.0,
                                     Limits::denorm_min(),
                                     -Limits::denorm_min(),
                                     -1,
                                     Limits::infinity(),
                                     -Limits::infinity(),
                                     Limits::quiet_NaN()};
  Cases cases(1);
  const ir::Shape shape = {60, 3, 6};
  std::vector<double> values;
  for (std::int64_t at = 0; at < ir::element_count(shape); ++at)
    values.push_back(kinds[cases.between(0, 1 + at * 7 / ir::element_count(shape))]);
  const Value x = cases.input(shape, Dtype::Float32);
  cases.output(tosa::argmax(x, 1));
  cases.output(tosa::argmax(x, 2));
  expect_right_on_all(cases, {ir::Tensor::from_reals(Dtype::Float32, shape, values)});
}

TEST(FloatEdges, LogarithmsOfSubnormalsAndNearOne) {
  std::vector<double> values = {Limits::denorm_min(), 1e-40, -1e-40, Limits::min(), Limits::max()};
  for (int step = -50; step <= 50; ++step) values.push_back(1 + step * Limits::epsilon());
  Cases cases(1);
  const Value x = cases.input({std::ssize(values)}, Dtype::Float32);
  cases.output(tosa::log(x));
  expect_right_on_all(cases, {ir::Tensor::from_reals(Dtype::Float32, x.shape(), values)});
}

TEST(FloatEdges, EveryFloat16AndTheFloatsBetweenThem) {
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const ByteView bytes = std::as_bytes(std::span(bits));
  const ir::Tensor halves(Dtype::Float16, {std::ssize(bits)}, {bytes.begin(), bytes.end()});
  std::vector<double> floats = {65519.99, 65520, 1e30, -1e30, 1e-40, Limits::quiet_NaN()};
  for (std::int64_t at = 1; at < halves.elements(); at += 3) {
    const auto middle = static_cast<float>((halves.real_at(at - 1) + halves.real_at(at)) / 2);
    floats.insert(floats.end(),
                  {middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle)});
  }
  Cases cases(1);
  cases.output(boundary::cast(cases.input(halves.shape(), Dtype::Float16), Dtype::Float32));
  cases.output(boundary::cast(cases.input({std::ssize(floats)}, Dtype::Float32), Dtype::Float16));
  const Program program = build_for_m55(cases.graph());
  EXPECT_EQ(std::ranges::count(program.layers, "reference", &Layer::kernel), 0);
  expect_right_on_all(
      cases, {halves, ir::Tensor::from_reals(Dtype::Float32, {std::ssize(floats)}, floats)});
}

}  // namespace
}  // namespace paddock::test
