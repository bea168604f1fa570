// A formula is recognised by guessing its arguments and building it again: equal nodes are one.
#include "core/transforms/decompose/dynamic_layers.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/ir/aten/build.h"
#include "core/ir/custom/dynamic.h"
#include "core/ir/rewrite.h"
#include "core/transforms/decompose/dynamic_formulas.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

// The codes of rows that are quantized by their own ranges.
struct DynamicCodes {
  Value rows;
  DynamicScheme scheme;
  RowSteps steps;
  Value codes;

  Value dequantized() const { return dequantize_rows(codes, steps); }
};

Value nearest_ancestor(Value from, const Op& op) {
  constexpr std::size_t kMaxVisits = 128;
  Values seen{from};
  for (std::size_t next = 0; next < seen.size() && next < kMaxVisits; ++next) {
    if (seen[next].is(op)) return seen[next];
    for (const Value operand : seen[next].operands()) {
      if (std::ranges::count(seen, operand) == 0) seen.push_back(operand);
    }
  }
  return {};
}

std::optional<DynamicCodes> with_any_rounding(Value rows, DynamicScheme scheme, Value codes) {
  for (const std::int32_t zero_point : {0, -INT8_MIN, middle_code(scheme)}) {
    scheme.zero_point = zero_point;
    const RowSteps steps = choose_steps(rows, scheme);
    for (scheme.rounds_last = 0; scheme.rounds_last < 2; ++scheme.rounds_last) {
      if (quantize_rows(rows, steps, scheme) == codes) return {{rows, scheme, steps, codes}};
    }
  }
  return std::nullopt;
}

std::optional<DynamicCodes> as_dynamic_codes(Value codes, Value scale) {
  if (!codes.is(kToCopy) || !codes.operand(0).is(kClamp) || codes.rank() != 2) return std::nullopt;
  const double min = codes.operand(0).attributes().real("min");
  const double max = codes.operand(0).attributes().real("max");
  if (min < INT8_MIN || max > UINT8_MAX || max - min > UINT8_MAX) return std::nullopt;
  const Value greatest = nearest_ancestor(scale, kAmax);
  const Value floored = nearest_ancestor(scale, kClamp);
  if (!greatest || !floored || greatest.operand(0).shape() != codes.shape()) return std::nullopt;

  const Value rows = greatest.operand(0);
  using enum RangeMapping;
  for (const RangeMapping mapping :
       {Asymmetric, AsymmetricByEnds, Symmetric, SymmetricByEnds, SymmetricByHighCode}) {
    const DynamicScheme scheme{.mapping = mapping,
                               .min = static_cast<std::int32_t>(min),
                               .max = static_cast<std::int32_t>(max),
                               .epsilon = static_cast<float>(floored.attributes().real("min"))};
    if (!is_float(rows.dtype()) || choose_steps(rows, scheme).scale != scale) continue;
    if (const auto found = with_any_rounding(rows, scheme, codes)) return found;
  }
  return std::nullopt;
}

std::optional<DynamicCodes> as_dequantized(Value node) {
  if (!node.is(kMul) || !node.operand(0).is(kSub)) return std::nullopt;
  const auto found = as_dynamic_codes(before_views(node.operand(0).operand(0)), node.operand(1));
  return found && found->dequantized() == node ? found : std::nullopt;
}

// The product of a matrix of codes and constant weights, times the codes' scales.
struct ScaledProduct {
  DynamicCodes left;
  Value weights;

  // Whether a constant has, for each column, this many times the sum of its weights.
  bool has_column_sums(Value constant, double factor) const {
    if (constant.rank() == 0 || constant.dim(-1) != weights.dim(1) ||
        !lower::is_constant_expression(constant))
      return false;
    return lower::evaluate(constant).reals() == lower::evaluate(sum(weights, {0}) * factor).reals();
  }

  Value as_layer() const {
    const ir::Tensor filters = lower::evaluate(transpose(cast(weights, Dtype::Float32), 0, 1));
    return linear(view(left.dequantized(), {-1, weights.dim(0)}),
                  weights.graph().constant(filters));
  }
};

// For a CPU that multiplies unsigned by signed bytes, torchao adds 128 and takes its share out.
Value before_unsigned_shift(Value x) {
  const auto applies = [](Value node, const Op& op, double number) {
    return node.is(op) && lower::uniform_value(node.operand(1)) == number;
  };
  const bool is_shifted = applies(x, kBitwiseAnd, UINT8_MAX) && applies(x.operand(0), kAdd, 128);
  return is_shifted ? x.operand(0).operand(0) : Value{};
}

std::optional<ScaledProduct> as_scaled_product(Value node) {
  if (!node.is(kMul) || !node.operand(0).is(kToCopy) || node.rank() != 2) return std::nullopt;
  const Value sums = node.operand(0).operand(0);
  const Value product = sums.is(kSub) ? sums.operand(0) : sums;
  if (is_float(sums.dtype()) || !product.is(kView)) return std::nullopt;
  const Value terms = product.operand(0).is(kSum) ? product.operand(0).operand(0) : Value{};
  if (!terms || !terms.is(kMul) || terms.rank() != 3) return std::nullopt;
  const auto is_matrix = [](Value x) { return x.is(kView) && x.operand(0).rank() == 2; };
  if (!std::ranges::all_of(terms.operands(), is_matrix)) return std::nullopt;
  const Value left = terms.operand(0).operand(0);
  const Value weights = terms.operand(1).operand(0);
  if (left.dim(1) != weights.dim(0) || matmul(left, weights) != product ||
      product.shape() != node.shape() || !lower::is_constant_expression(weights))
    return std::nullopt;

  const Value codes = sums == product ? left : before_unsigned_shift(left);
  const Value scale = node.operand(1);
  if (!codes || (scale.type().elements() != 1 && scale.shape() != Shape{node.dim(0), 1}))
    return std::nullopt;
  const auto found = as_dynamic_codes(before_views(codes), before_views(scale));
  if (!found) return std::nullopt;
  const ScaledProduct scaled{*found, weights};
  if (sums == product) return scaled;
  const bool is_undone =
      found->scheme.max <= INT8_MAX && scaled.has_column_sums(sums.operand(1), 128);
  return is_undone ? std::optional(scaled) : std::nullopt;
}

Value symmetric_product_is_layer(Value node, const ir::Uses& /*uses*/) {
  const std::optional<ScaledProduct> product = as_scaled_product(node);
  if (!product) return {};
  const DynamicScheme& scheme = product->left.scheme;
  return is_symmetric(scheme.mapping) && scheme.zero_point == 0 ? product->as_layer() : Value{};
}

// product - zero point * scale * column sums
Value corrected_product_is_layer(Value node, const ir::Uses& /*uses*/) {
  const Value excess = node.operand(1);
  if (!excess.is(kMul) || !excess.operand(0).is(kMul)) return {};
  const std::optional<ScaledProduct> product = as_scaled_product(node.operand(0));
  if (!product || node.shape() != node.operand(0).shape()) return {};
  const Value zero_point = excess.operand(0).operand(0);
  const Value scale = excess.operand(0).operand(1);
  const bool is_correction =
      scale == node.operand(0).operand(1) && zero_point.shape() == scale.shape() &&
      before_views(zero_point) == before_views(product->left.steps.zero_point) &&
      product->has_column_sums(excess.operand(1), 1);
  return is_correction ? product->as_layer() : Value{};
}

Value as_fake_quantize(Value node, const ir::Uses& /*uses*/) {
  const std::optional<DynamicCodes> found = as_dequantized(node);
  return found ? custom::fake_quantize(found->rows, found->scheme) : Value{};
}

Value without_rounding(Value node, const ir::Uses& /*uses*/) {
  const std::optional<DynamicCodes> found = as_dequantized(node);
  return found ? found->rows : Value{};
}

}  // namespace

bool has_dynamic_quantization(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](Value node) {
    return as_dequantized(node).has_value() || as_scaled_product(node).has_value();
  });
}

ir::Graph with_dynamic_layers(const ir::Graph& graph, DynamicRounding rounding) {
  std::vector<ir::Rewrite> rewrites{
      {"a scaled product of codes is a layer", &kMul, symmetric_product_is_layer},
      {"so is one that is corrected for a zero point", &kSub, corrected_product_is_layer}};
  if (rounding == DynamicRounding::Kernel)
    rewrites.push_back({"rounding rows is one operator", &kMul, as_fake_quantize});
  if (rounding == DynamicRounding::None)
    rewrites.push_back({"a fixed scale replaces a dynamic one", &kMul, without_rounding});
  return ir::rewrite(graph, rewrites);
}

}  // namespace paddock::aten
