#include <algorithm>
#include <array>

#include "core/ir/verify.h"
#include "core/support/error.h"
#include "core/transforms/decompose/block_quantization.h"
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

bool has_computed_steps(Call& c) {
  return std::ranges::any_of(std::array{c.name_at(1), c.name_at(2)}, [&](std::string_view name) {
    const auto* tensor = c.get(name).as<Value>();
    return tensor != nullptr && !lower::is_constant_expression(*tensor);
  });
}

Object quantize_call(Call& c) {
  if (has_computed_steps(c)) return quantize_by_tensors(c);
  const Value stored = quantize_self(c);
  return stated_dtype(c) == Dtype::Uint8 ? widen(stored) + kUint8Offset : stored;
}

Object dequantize_call(Call& c) {
  if (has_computed_steps(c)) return dequantize_by_tensors(c);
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

constexpr std::array kQuantizationTable{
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
