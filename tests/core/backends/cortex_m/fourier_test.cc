// The Fourier kernels give the host's results. transforms_test.cc holds those to the definition.
#include "core/ir/custom/fourier.h"

#include <vector>

#include <gtest/gtest.h>

#include "tests/core/backends/cortex_m/kernel_cases.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Kernel;

ir::Tensor draw_factors(Cases& cases, const ir::Shape& shape) {
  std::vector<double> weights(ir::element_count(shape));
  for (double& weight : weights)
    weight = cases.one_in(3) ? 0 : static_cast<double>(cases.between(1, 100)) / 64;
  return ir::Tensor::from_reals(Dtype::Float32, shape, weights);
}

Value draw_transform(Cases& cases) {
  const Dtype dtype = cases.one_in(3) ? Dtype::Float32 : Dtype::Int16;
  const std::int64_t length =
      cases.one_in(5) ? cases.one_of({98, 128, 154, 400, 480}) : cases.between(1, 64);
  const std::int64_t rows = cases.between(1, 2);
  ir::Attributes at{{"step", 0x1p-15}};
  if (cases.one_in(4)) {
    return cases.graph().add(custom::kFft, {cases.input({rows, length, 2}, dtype)},
                             at.with("inverse", cases.one_in(2)).with("scale", 0.25));
  }
  if (cases.one_in(4)) {
    return cases.graph().add(custom::kIrfft, {cases.input({rows, length + 1, 2}, dtype)},
                             at.with("length", 2 * length).with("scale", 0.25));
  }
  const std::int64_t samples = cases.one_in(2) ? length : cases.between(1, length);
  const Value x = cases.input({rows, samples + cases.between(0, 9)}, dtype);
  at = at.with("length", length)
           .with("hop", cases.between(4, 9))
           .with("window", draw_factors(cases, {samples}));
  if (cases.one_in(3)) return cases.graph().add(custom::kStft, {x}, at);
  at = at.with("power", cases.between(1, 2));
  if (at.integer("power") == 1 && cases.one_in(2)) at = at.with("pedestal", 0.125);
  if (cases.one_in(2)) at = at.with("bank", draw_factors(cases, {5, length / 2 + 1}));
  if (dtype == Dtype::Int16 && cases.one_in(2))
    at = at.with("offset", cases.one_in(2) ? 0.0 : 0.5).with("floor", cases.one_in(2) ? 0.0 : 2.0);
  return cases.graph().add(custom::kSpectrogram, {x}, at);
}

TEST(FourierKernels, AllKindsAndLengths) {
  check_cases(200, {Kernel::Fourier, Kernel::FourierFloat}, draw_transform);
}

}  // namespace
}  // namespace paddock::test
