#include "core/backends/cortex_m/product.h"

#include <bit>

#include "core/backends/cortex_m/quantized.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

// If a RESCALE of int32 only shifts right, by how many bits.
std::optional<std::int32_t> right_shift_of(ir::Value node) {
  const std::optional<tosa::Rescale> rescale = signed_rescale(node);
  if (!rescale || rescale->per_channel() || rescale->double_round ||
      node.operand(0).dtype() != ir::Dtype::Int32)
    return std::nullopt;
  const auto multiplier = static_cast<std::uint64_t>(rescale->multiplier[0]);
  const std::int64_t bits = rescale->shift[0] - std::countr_zero(multiplier);
  if (!std::has_single_bit(multiplier) || bits < 0 || bits > 31) return std::nullopt;
  return int32(bits);
}

Factor factor_of(ir::Value operand) {
  const std::optional<Widened> widened = match_widened(operand);
  if (!widened || !widened->only_adds_offset()) return {operand, operand.shape()};
  return {widened->source, operand.shape(), widened->widening.offset};
}

}  // namespace

std::optional<Product> match_product(ir::Value node, const Fusion& fusion) {
  if (node.dtype() != ir::Dtype::Int32 || !fusion.is_private(node)) return std::nullopt;
  Product product{.node = node};
  if (const std::optional<std::int32_t> bits = right_shift_of(node)) {
    product = {.node = node.operand(0), .bits = *bits};
  } else if (node.is(tosa::kArithmeticRightShift) && tosa::shift_rounds(node)) {
    product = {.node = node.operand(0), .shifts = node.operand(1)};
  }
  if (!product.node.is(tosa::kMul) || tosa::mul_shift(product.node) != 0 ||
      !fusion.is_private(product.node) || product.node.shape() != node.shape())
    return std::nullopt;
  product.factors = {factor_of(product.node.operand(0)), factor_of(product.node.operand(1))};
  return product;
}

}  // namespace paddock::cortex_m
