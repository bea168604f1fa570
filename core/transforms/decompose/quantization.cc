#include <array>

#include "core/ir/verify.h"
#include "core/support/error.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

// TOSA has no uint8, so such tensors are int8 inside, this much lower.
constexpr std::int64_t kUint8Offset = 128;

// A number, or a tensor of them that is known when compiling.
std::vector<double> parameters(Call& c, std::string_view name) {
  const auto* tensor = c.get(name).as<Value>();
  if (tensor == nullptr) return {c.real(name, 0)};
  if (!lower::is_constant_expression(*tensor)) {
    throw unsupported("the {} is computed when the model runs", name)
        .remedy("Quantize statically, with calibration data.");
  }
  return lower::evaluate(*tensor).reals();
}

Dtype stated_dtype(Call& c) {
  const auto* dtype = c.get("dtype").as<Dtype>();
  if (dtype == nullptr) return c.integer("quant_min") < 0 ? Dtype::Int8 : Dtype::Uint8;
  if (!is_integer(*dtype) || *dtype == Dtype::Int64)
    throw unsupported("a tensor cannot be quantized to {}", name_of(*dtype));
  return *dtype;
}

ir::Type quantized_type(Call& c, const Shape& shape) {
  const Dtype dtype = stated_dtype(c);
  const std::int64_t offset = dtype == Dtype::Uint8 ? kUint8Offset : 0;
  ir::Quantization quantization{.scales = parameters(c, c.name_at(1)),
                                .min = c.integer("quant_min") - offset,
                                .max = c.integer("quant_max") - offset};
  std::vector<double> zero_points = parameters(c, c.name_at(2));
  if (!c.has(c.name_at(2))) zero_points.resize(quantization.scales.size());
  quantization.zero_points =
      ir::Tensor::from_reals(Dtype::Int32, {std::ssize(zero_points)}, zero_points).ints();
  for (std::int64_t& zero_point : quantization.zero_points) zero_point -= offset;
  if (c.has("axis")) quantization.axis = axis_of(c.integer("axis"), std::ssize(shape));

  ir::Type type{offset == 0 ? dtype : Dtype::Int8, shape,
                std::make_shared<ir::Quantization>(quantization)};
  ir::verify_quantization(type);
  if (quantization.axis) {
    const Ints all = ir::identity_permutation(std::ssize(quantization.scales));
    type.quantization =
        std::make_shared<ir::Quantization>(select_channels(quantization, *quantization.axis, all));
  }
  return type;
}

Value quantize_self(Call& c) { return quantize(c.self(), quantized_type(c, c.self().shape())); }

Object quantize_call(Call& c) {
  const Value stored = quantize_self(c);
  return stated_dtype(c) == Dtype::Uint8 ? widen(stored) + kUint8Offset : stored;
}

Object dequantize_call(Call& c) {
  const auto* given = c.get(c.name_at(0)).as<Value>();
  ensure(given != nullptr && is_integer(given->dtype()), "the argument is not an integer tensor");
  ir::Type type = quantized_type(c, given->shape());
  if (!given->is(ir::kConstant)) {  // Dequantizing does not clamp, so its range promises nothing.
    const ir::Quantization* made =
        given->dtype() == type.dtype ? given->type().quantization.get() : nullptr;
    ir::Quantization read = *type.quantization;
    read.min = made != nullptr ? made->min : lowest(type.dtype);
    read.max = made != nullptr ? made->max : highest(type.dtype);
    type.quantization = std::make_shared<ir::Quantization>(read);
  }
  Value stored = *given;
  if (stated_dtype(c) == Dtype::Uint8) stored = widen(stored) - kUint8Offset;
  if (stored.dtype() != type.dtype) stored = cast(widen(stored), type.dtype);
  return dequantize(retype(stored, type));
}

// (codes - zero points) * scales, with one of each of those for every block. Weights become floats
// at once, in which a back end finds the blocks again (core/eval/block_scales.h).
Value dequantize_blocks(Call& c, const Ints& block, std::string_view scales,
                        std::string_view zero_points) {
  const Value codes = c.tensor(c.name_at(0), Dtype::Float32);
  Shape split;
  Shape one_for_each;
  for (std::int64_t axis = 0; axis < codes.rank(); ++axis) {
    if (std::ssize(block) != codes.rank() || block[axis] < 1 || codes.dim(axis) % block[axis] != 0)
      throw bad_input("blocks of {} do not tile {}", ir::to_string(block), to_string(codes.type()));
    split.insert(split.end(), {codes.dim(axis) / block[axis], block[axis]});
    one_for_each.insert(one_for_each.end(), {codes.dim(axis) / block[axis], 1});
  }
  const auto by_block = [&](std::string_view name) {
    return view(c.tensor(name, Dtype::Float32), one_for_each);
  };
  Value steps = view(codes, split);
  if (c.has(zero_points)) steps = steps - by_block(zero_points);
  c.ignore({"quant_min", "quant_max", "dtype", "input_dtype", "output_dtype"});
  const Value reals = view(steps * by_block(scales), codes.shape());
  return lower::is_constant_expression(reals) ? c.graph().constant(lower::evaluate(reals)) : reals;
}

Object dequantize_groups(Call& c) {
  const Value codes = c.self();
  Ints block(std::max<std::int64_t>(codes.rank(), 1), 1);
  block.back() = std::min(c.integer("group_size", 128), codes.dim(-1));
  return dequantize_blocks(c, block, "scales", "zero_points");
}

constexpr std::array kQuantizationTable{
    Operator{
        "torchao.dequantize_affine",
        [](Call& c) { return dequantize_blocks(c, c.ints("block_size"), "scale", "zero_point"); }},
    Operator{"quantized_decomposed.dequantize_per_channel_group", dequantize_groups},
    Operator{"quantized_decomposed.quantize_per_tensor quantized_decomposed.quantize_per_channel",
             quantize_call},
    Operator{
        "quantized_decomposed.dequantize_per_tensor quantized_decomposed.dequantize_per_channel",
        dequantize_call},
    Operator{"fake_quantize_per_tensor_affine fake_quantize_per_channel_affine",
             [](Call& c) { return dequantize(quantize_self(c)); }},
};

}  // namespace

const Family kQuantization{"Quantization", kQuantizationTable};

}  // namespace paddock::aten
