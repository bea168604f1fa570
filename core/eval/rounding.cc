#include "core/eval/rounding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/eval/custom/fourier.h"
#include "core/eval/elements.h"
#include "core/eval/vectors.h"
#include "core/ir/aten/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/ir/custom/selection.h"
#include "core/ir/tosa/ops.h"

namespace paddock::eval {
namespace {

using ir::Dtype;
using ir::Tensor;
using ir::Value;
using Floats = std::vector<float>;

// Relative errors: of one rounding, of a C library's function, and of a tuned kernel's.
constexpr float kRounding = 0x1p-24F;
constexpr float kLibraryFunction = 4 * kRounding;
constexpr float kTunedFunction = 64 * kRounding;

bool is_layer(Value node) {
  return is_any(node, {&aten::kConvolution, &aten::kDepthwiseConvolution,
                       &aten::kTransposedConvolution, &aten::kLinear});
}

// The most roundings between a term of a sum and the result. Zero for other operators.
double chain_length(Value node) {
  const auto ratio = [](Value all, std::int64_t groups) {
    return static_cast<double>(all.type().elements()) / static_cast<double>(groups);
  };
  if (is_layer(node)) return ratio(node.operand(1), node.operand(1).dim(0)) + 1;
  if (is_any(node,
             {&tosa::kConv2d, &tosa::kConv3d, &tosa::kDepthwiseConv2d, &tosa::kTransposeConv2d}))
    return ratio(node.operand(1), node.dim(-1)) + 1;
  if (is_any(node, {&aten::kBmm, &tosa::kMatmul}))
    return static_cast<double>(node.operand(0).dim(2));
  if (is_any(node, {&aten::kAvgPool2d, &tosa::kAvgPool2d}))
    return static_cast<double>(ir::element_count(node.attributes().ints("kernel"))) + 1;
  if (node.is(custom::kScatterReduce) && custom::reduction_of(node) <= custom::Reduction::Product)
    return static_cast<double>(node.operand(2).dim(1));
  // The weights of the four corners are rounded too.
  if (node.is(aten::kUpsampleBilinear2d)) return 16;
  if (node.is(tosa::kResize)) return tosa::resize_attributes(node).bilinear ? 16 : 0;
  if (!is_any(node, {&aten::kSum, &aten::kProd, &tosa::kReduceSum, &tosa::kReduceProduct}))
    return 0;
  // Every kernel adds up parts, of 32 to 128 terms.
  const double terms = ratio(node.operand(0), node.type().elements());
  return std::min(terms, 128 + terms / 32);
}

bool has_sums(Value node) { return chain_length(node) > 0 || custom::is_fourier(node); }

bool is_function(Value node) {
  return is_any(node, {&tosa::kCos, &tosa::kErf, &tosa::kExp, &tosa::kLog, &tosa::kPow,
                       &tosa::kSigmoid, &tosa::kSin, &tosa::kTanh});
}

// A root is a reciprocal, and a spectrogram may take it in one step.
bool is_regrouped(Value node) {
  return is_any(node, {&aten::kAdd, &aten::kSub, &aten::kMul}) ||
         (node.is(aten::kReciprocal) && node.operand(0).is(aten::kRsqrt));
}

bool is_on_reference_kernels(Value node, const AllowedDifferences& allowed) {
  return !allowed.on_reference_kernels.empty() && allowed.on_reference_kernels[node.id()];
}

Floats magnitudes(const Tensor& tensor, float factor = 1) {
  Floats values = elements_of<float>(tensor);
  for (float& value : values) value = std::abs(value) * factor;
  return values;
}

// What the node computes from the magnitudes of its operands, so that no terms cancel.
Floats without_cancelling(Value node, std::span<const Tensor> operands) {
  std::vector<Tensor> positive;
  for (const Tensor& operand : operands)
    positive.push_back(tensor_of(operand.dtype(), operand.shape(), magnitudes(operand)));
  return elements_of<float>(evaluate(node, positive));
}

// Independent roundings add up as a random walk. Those of equal terms all lean one way, but such
// terms do not cancel.
Floats sum_bounds(Value node, std::span<const Tensor> operands, const Tensor& value) {
  const auto length = static_cast<float>(chain_length(node) + 1);
  Floats bounds = without_cancelling(node, operands);
  for (std::size_t i = 0; const float sum : value.as<float>()) {
    bounds[i] = kRounding * (std::sqrt(length) * bounds[i] + length / 4 * std::abs(sum));
    ++i;
  }
  return bounds;
}

// The coarsest step of a dequantized value, or zero for another.
float step_of(Value node) {
  if (!node.is(aten::kDequantize)) return 0;
  return static_cast<float>(std::ranges::max(node.operand(0).type().quantization->scales));
}

// The error bound of each element of a float result. Empty if the result is exact.
Floats error_bounds(Value node, std::span<const Tensor> operands, const Tensor& value,
                    const AllowedDifferences& allowed) {
  const bool on_reference = is_on_reference_kernels(node, allowed);
  if (allowed.approximates_functions && is_function(node)) {
    if (on_reference) return magnitudes(value, kLibraryFunction);
    // Helium takes a subnormal result for zero.
    Floats bounds = magnitudes(value, kTunedFunction);
    for (float& bound : bounds) bound += std::numeric_limits<float>::min();
    return bounds;
  }
  if (allowed.regroups && is_regrouped(node)) return magnitudes(value, 2 * kRounding);
  if (!allowed.reorders_sums || on_reference || !has_sums(node)) return {};
  if (custom::is_fourier(node)) return fourier_error_bounds(node, operands[0], value);
  Floats bounds = sum_bounds(node, operands, value);
  if (allowed.fixed_point && is_layer(node)) {
    const float bias_step = step_of(node.operand(0)) * step_of(node.operand(1));
    for (float& bound : bounds) bound += bias_step / 2;
  }
  return bounds;
}

// How far from the real value lowering may be when it rounds to a code. A layer's sums are exact.
Floats requantization_bounds(Value node, const Tensor& reals) {
  constexpr float kMultiplier = 0x1p-14F;  // RESCALE of int48 has 15 bits.
  constexpr float kTableSteps = 65;        // A table of int16 is interpolated.
  const Value source = node.operand(0);
  const float steps = is_layer(source) ? 0.25F : node.dtype() == Dtype::Int8 ? 1 : kTableSteps;
  const auto step = static_cast<float>(std::ranges::max(node.type().quantization->scales));
  Floats bounds = magnitudes(reals, kMultiplier);
  for (float& bound : bounds) bound += steps * step;
  return bounds;
}

// In steps, how far an elementwise operator may misread the codes of an operand: as it aligns their
// scales, or as it interpolates between the entries of a table. Large errors can all act one way,
// as when they add to a variance, so some runs make only small ones.
float misreading(Value codes, const AllowedDifferences& allowed, int run) {
  constexpr float kLeast = 0x1p-12F;
  constexpr std::array kShares{0.0F, 1.0F, 1.0F / 16, 1.0F};
  const float most = !allowed.calibrated ? 0 : codes.dtype() == Dtype::Int8 ? 0.5F : 128;
  return kLeast + most * kShares.at(run / 2 % kShares.size());
}

// Bits that look random, and are the same on every machine.
std::uint32_t scrambled(std::uint32_t bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 0x9e3779b1;
  return bits ^ bits >> 16;
}

// A random error in both parts of a bin that is all rounding seldom makes its power smaller.
Tensor towards_zero(const Tensor& value, std::span<const float> bounds) {
  Floats values = elements_of<float>(value);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (std::isfinite(values[i])) values[i] -= std::clamp(values[i], -2 * bounds[i], 2 * bounds[i]);
  }
  return tensor_of(Dtype::Float32, value.shape(), values);
}

}  // namespace

bool AllowedDifferences::affects(Value node) const {
  if (fixed_point && node.is(aten::kDequantize)) return true;
  if (node.dtype() != Dtype::Float32) return false;
  return (approximates_functions && is_function(node)) || (regroups && is_regrouped(node)) ||
         (reorders_sums && has_sums(node) && !is_on_reference_kernels(node, *this));
}

bool AllowedDifferences::is_unbounded(Value node) const {
  return calibrated && node.is(aten::kQuantize) && !is_layer(node.operand(0)) &&
         !node.operand(0).is(ir::kInput);
}

void Perturbation::operator()(Value node, std::span<const Tensor> operands, Tensor& value) const {
  if (value.elements() == 0) return;
  if (allowed_.fixed_point) {
    const std::vector<Tensor> others = moved_operands(node, operands);
    if (!std::ranges::equal(others, operands)) value = evaluate(node, others);
  }
  if (node.dtype() != Dtype::Float32) return;
  const Floats bounds = error_bounds(node, operands, value, allowed_);
  if (bounds.empty()) return;
  const bool shrinks = node.is(custom::kStft) && run_ % 8 == 2;
  value = shrinks ? towards_zero(value, bounds) : moved(node, value, bounds);
}

std::vector<Tensor> Perturbation::moved_operands(Value node,
                                                 std::span<const Tensor> operands) const {
  std::vector<Tensor> all(operands.begin(), operands.end());
  if (node.is(aten::kQuantize) && !node.operand(0).is(ir::kInput)) {
    Floats reals = requantization_bounds(node, all[0]);
    std::ranges::transform(all[0].as<float>(), reals, reals.begin(), [&](float real, float bound) {
      return std::isinf(real) ? real : run_ % 2 == 0 ? real + bound : real - bound;
    });
    all[0] = tensor_of(Dtype::Float32, node.shape(), reals);
  }
  for (std::size_t i = 0; node.op().elementwise && i < all.size(); ++i) {
    const Value operand = node.operand(i);
    if (!operand.is(aten::kDequantize)) continue;
    const float bound = misreading(operand.operand(0), allowed_, run_) * step_of(operand);
    all[i] = moved(operand, all[i], Floats(all[i].elements(), bound));
  }
  return all;
}

// By one to two bounds, so that two errors seldom cancel.
Tensor Perturbation::moved(Value node, const Tensor& value, std::span<const float> bounds) const {
  Floats values = elements_of<float>(value);
  vectorized([&values, bounds, seed = scrambled(node.id() * 1024 + run_ / 2), flip = run_ % 2] {
#pragma omp simd
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const std::uint32_t bits = scrambled(seed + i);
      // From 1 to 2, with the lowest bit for its sign.
      const auto factor = std::bit_cast<float>(0x3f800000 | (bits + flip) << 31 | bits >> 9);
      values[i] += std::isfinite(values[i]) ? bounds[i] * factor : 0;
    }
  });
  return tensor_of(Dtype::Float32, value.shape(), values);
}

}  // namespace paddock::eval
