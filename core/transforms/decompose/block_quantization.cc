// Quantization with a scale and a zero point for each block of a tensor, which the model may
// compute as it runs. dynamic_layers.h finds these formulas again.
#include "core/transforms/decompose/block_quantization.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include "core/support/error.h"
#include "core/transforms/decompose/dynamic_formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

// Views that undo each other leave no trace, so that a formula is the same nodes in every export.
Value floats_in_shape(Value x, const Shape& shape) {
  return cast(view(before_views(x), shape), Dtype::Float32);
}

// Arranges a tensor as a matrix with a row for each block.
class Blocks {
 public:
  Blocks(const Shape& shape, const Ints& block) : shape_(shape) {
    Ints inner;
    const auto add_axis = [&](std::int64_t size, Ints& axes) {
      if (size == 1) return;
      axes.push_back(std::ssize(split_));
      split_.push_back(size);
    };
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (block.size() != shape.size() || block[axis] < 1 || shape[axis] % block[axis] != 0)
        throw bad_input("blocks of {} do not tile {}", ir::to_string(block), ir::to_string(shape));
      counts_.push_back(shape[axis] / block[axis]);
      add_axis(counts_.back(), order_);
      add_axis(block[axis], inner);
    }
    order_.insert(order_.end(), inner.begin(), inner.end());
  }

  const Shape& counts() const { return counts_; }  // Of blocks, along each axis.

  Value rows_of(Value x) const {
    const Value moved = keeps_order() ? x : permute(view(x, split_), order_);
    return floats_in_shape(moved, {ir::element_count(counts_), -1});
  }

  Value from_rows(Value rows) const {
    if (keeps_order()) return view(rows, shape_);
    const Value split = view(rows, ir::permuted(split_, order_));
    return view(permute(split, ir::inverse_permutation(order_)), shape_);
  }

  // The scale is the argument at this position, and the zero point is the next.
  RowSteps steps_in(Call& c, std::size_t position) const {
    const Shape column{ir::element_count(counts_), 1};
    const Value scale = floats_in_shape(c.tensor(c.name_at(position)), column);
    const std::string_view name = c.name_at(position + 1);
    const bool has_zero_point = c.has(name) && c.tensor(name).type().elements() > 0;
    return {scale, has_zero_point ? floats_in_shape(c.tensor(name), column) : full_like(scale, 0)};
  }

 private:
  bool keeps_order() const { return std::ranges::is_sorted(order_); }

  Shape shape_;
  Shape counts_;
  Shape split_;
  Ints order_;
};

Blocks blocks_along_last(Value x, std::int64_t length) {
  Ints block(x.rank(), 1);
  if (!block.empty()) block.back() = std::min(length, x.dim(-1));
  return {x.shape(), block};
}

Blocks tokens_of(Value x) { return blocks_along_last(x, ir::kMaxElements); }

Blocks whole_or_channels(Call& c) {
  Ints block = c.self().shape();
  if (c.has("axis")) block.at(axis_of(c.integer("axis"), std::ssize(block))) = 1;
  return {c.self().shape(), block};
}

// With the range of codes that the call states, or else that of the dtype in this argument.
DynamicScheme scheme_in(Call& c, std::string_view dtype_name) {
  const auto* dtype = c.get(dtype_name).as<Dtype>();
  if (dtype != nullptr ? !is_integer(*dtype) : !c.has("quant_min") || !c.has("quant_max"))
    throw unsupported("a tensor can be quantized only to integers of a known range");
  const auto bound = [&](std::string_view name, std::int64_t (*of_dtype)(Dtype)) {
    const auto limit = c.has(name) ? c.real(name) : static_cast<double>(of_dtype(*dtype));
    return static_cast<std::int32_t>(std::clamp<double>(limit, INT32_MIN, INT32_MAX));
  };
  const DynamicScheme scheme{.min = bound("quant_min", ir::lowest),
                             .max = bound("quant_max", ir::highest)};
  ensure(scheme.min < scheme.max, "codes cannot range from {} to {}", scheme.min, scheme.max);
  return scheme;
}

Object chosen(Call& c, const Blocks& blocks, const DynamicScheme& scheme, const Shape& shape) {
  const auto [scale, zero_point] = choose_steps(blocks.rows_of(c.self()), scheme);
  return Values{view(scale, shape), view(before_views(zero_point), shape)};
}

template <RangeMapping kMapping>
Object choose_per_tensor(Call& c) {
  DynamicScheme scheme = scheme_in(c, "dtype");
  scheme.mapping = kMapping;
  scheme.epsilon = static_cast<float>(c.real("eps"));
  const auto* dtype = c.get("dtype").as<Dtype>();
  if (dtype != nullptr && *dtype == Dtype::Uint8) scheme.zero_point = -INT8_MIN;
  return chosen(c, whole_or_channels(c), scheme, {1});
}

Object choose_per_token(Call& c, RangeMapping mapping, float epsilon) {
  const Blocks tokens = tokens_of(c.self());
  return chosen(c, tokens, {.mapping = mapping, .epsilon = epsilon}, tokens.counts());
}

RangeMapping mapping_named(std::string_view name) {
  if (name == "ASYMMETRIC") return RangeMapping::Asymmetric;
  if (name == "SYMMETRIC") return RangeMapping::Symmetric;
  if (name == "SYMMETRIC_NO_CLIPPING_ERR") return RangeMapping::SymmetricByEnds;
  throw unsupported("the mapping type {} is not supported", name);
}

Object choose_affine(Call& c) {
  c.ignore({"scale_dtype", "zero_point_dtype"});
  DynamicScheme scheme = scheme_in(c, "target_dtype");
  scheme.mapping = mapping_named(c.text("mapping_type"));
  scheme.epsilon = static_cast<float>(c.real("eps", FLT_MIN));
  scheme.zero_point = middle_code(scheme);

  const Ints block = c.ints("block_size");
  const Blocks blocks(c.self().shape(), block);
  Shape shape;
  for (std::size_t axis = 0; const std::int64_t count : blocks.counts()) {
    if (const bool is_reduced = block[axis++] > 1 && count == 1; c.flag("keepdim") || !is_reduced)
      shape.push_back(count);
  }
  return chosen(c, blocks, scheme, shape);
}

Value quantize_blocks(Call& c, const Blocks& blocks, std::size_t scale,
                      const DynamicScheme& scheme) {
  const Value rows = blocks.rows_of(c.self());
  return blocks.from_rows(quantize_rows(rows, blocks.steps_in(c, scale), scheme));
}

Object quantize_per_token(Call& c) {
  DynamicScheme scheme = scheme_in(c, "dtype");
  scheme.rounds_last = 1;
  return quantize_blocks(c, tokens_of(c.self()), 1, scheme);
}

// Weights become floats at once, in which a back end finds the blocks again
// (core/eval/block_scales.h).
Value dequantize_blocks(Call& c, const Blocks& blocks, std::size_t scale) {
  c.ignore({"quant_min", "quant_max", "dtype", "input_dtype", "output_dtype"});
  const Value codes = blocks.rows_of(c.self());
  const Value reals = blocks.from_rows(dequantize_rows(codes, blocks.steps_in(c, scale)));
  return lower::is_constant_expression(reals) ? c.graph().constant(lower::evaluate(reals)) : reals;
}

Blocks stated_blocks(Call& c) { return {c.self().shape(), c.ints("block_size")}; }

constexpr std::array kBlockQuantizationTable{
    Operator{"quantized_decomposed.choose_qparams", choose_per_tensor<RangeMapping::Asymmetric>},
    Operator{"quantized_decomposed.choose_qparams_symmetric",
             choose_per_tensor<RangeMapping::Symmetric>},
    Operator{"quantized_decomposed.choose_qparams_per_token",
             [](Call& c) { return choose_per_token(c, RangeMapping::SymmetricByHighCode, 1e-5F); }},
    Operator{
        "quantized_decomposed.choose_qparams_per_token_asymmetric "
        "quantized_decomposed._choose_qparams_per_token_asymmetric_impl",
        [](Call& c) { return choose_per_token(c, RangeMapping::AsymmetricByEnds, FLT_EPSILON); }},
    Operator{"quantized_decomposed.quantize_per_token", quantize_per_token},
    Operator{"quantized_decomposed.dequantize_per_token",
             [](Call& c) { return dequantize_blocks(c, tokens_of(c.self()), 1); }},
    Operator{"quantized_decomposed.dequantize_per_channel_group",
             [](Call& c) {
               const Blocks groups = blocks_along_last(c.self(), c.integer("group_size", 128));
               return dequantize_blocks(c, groups, 1);
             }},
    Operator{"torchao.choose_qparams_affine", choose_affine},
    Operator{"torchao.quantize_affine",
             [](Call& c) {
               return quantize_blocks(c, stated_blocks(c), 2, scheme_in(c, "output_dtype"));
             }},
    Operator{"torchao.dequantize_affine",
             [](Call& c) { return dequantize_blocks(c, stated_blocks(c), 2); }},
};

}  // namespace

Object quantize_by_tensors(Call& c) {
  return quantize_blocks(c, whole_or_channels(c), 1, scheme_in(c, "dtype"));
}

Object dequantize_by_tensors(Call& c) { return dequantize_blocks(c, whole_or_channels(c), 1); }

const Family kBlockQuantization{"Dynamic and block quantization", kBlockQuantizationTable};

}  // namespace paddock::aten
