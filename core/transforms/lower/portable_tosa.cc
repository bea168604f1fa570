// TOSA's integer operators, as their definitions in int64. The stock kernels have that type, though
// the core ATen operators do not, so these calls are built directly.
#include "core/transforms/lower/portable_tosa.h"

#include <algorithm>
#include <bit>

#include "core/ir/aten/ops.h"
#include "core/ir/portable/kernels.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"

namespace paddock::lower {
namespace portable_tosa {

using ir::Dtype;
using ir::Ints;
using ir::Shape;
using ir::Value;
using ir::Values;
using portable::add_call;

const Ints kToChannelsFirst{0, 3, 1, 2};

Value as(Value x, Dtype dtype) {
  return x.dtype() == dtype ? x : add_call(aten::kToCopy, {x}, {dtype, x.shape()});
}

Value constant_like(Value like, const Shape& shape, const Ints& values) {
  return like.graph().constant(ir::Tensor::from_ints(like.dtype(), shape, values));
}

Value apply(const ir::Op& op, Value a, Value b) {
  return add_call(op, {a, b}, {a.dtype(), aten::broadcast_shape(a.shape(), b.shape())});
}

Value apply(const ir::Op& op, Value a, const Ints& b) {
  return apply(op, a, constant_like(a, b.size() == 1 ? Shape{} : Shape{std::ssize(b)}, b));
}

Value plus(Value x, std::int64_t number) {
  return number == 0 ? x : apply(aten::kAdd, x, Ints{number});
}

Value clamped(Value x, std::int64_t min, std::int64_t max) {
  return add_call(aten::kClamp, {x}, x.type(),
                  {{"min", static_cast<double>(min)}, {"max", static_cast<double>(max)}});
}

Value viewed(Value x, const Shape& shape) { return add_call(aten::kView, {x}, {x.dtype(), shape}); }

Value permuted(Value x, const Ints& dims) {
  if (const ir::Tensor* data = x.constant()) return x.graph().constant(data->permuted(dims));
  return add_call(aten::kPermute, {x}, {x.dtype(), ir::permuted(x.shape(), dims)},
                  {{"dims", dims}});
}

Value selected(Value x, std::int64_t axis, Value indices) {
  Shape shape = x.shape();
  shape[axis] = indices.dim(0);
  return add_call(aten::kIndexSelect, {x, indices}, {x.dtype(), shape}, {{"dim", axis}});
}

Value padded(Value x, std::int64_t axis, std::int64_t before, std::int64_t after) {
  Shape shape = x.shape();
  Ints befores(x.rank());
  Ints afters(x.rank());
  befores[axis] = std::max(before, 0L);
  afters[axis] = std::max(after, 0L);
  shape[axis] += befores[axis] + afters[axis];
  if (shape != x.shape()) {
    x = add_call(aten::kPad, {x}, {x.dtype(), shape},
                 {{"before", befores}, {"after", afters}, {"value", 0.0}});
  }
  shape[axis] += std::min(before, 0L) + std::min(after, 0L);
  if (shape == x.shape()) return x;
  return add_call(
      aten::kSlice, {x}, {x.dtype(), shape},
      {{"dim", axis}, {"start", std::max(-before, 0L)}, {"length", shape[axis]}, {"step", 1L}});
}

// Halves round up.
Value shifted_right(Value x, Value bits) {
  const Value halves = apply(aten::kRightShift, apply(aten::kAdd, x, x), bits);
  return apply(aten::kRightShift, plus(halves, 1), Ints{1});
}

Value shifted_right(Value x, const Ints& bits) {
  Ints halves;
  for (const std::int64_t count : bits) halves.push_back((1L << count) / 2);
  return apply(aten::kRightShift, apply(aten::kAdd, x, halves), bits);
}

Value saturated(Value x, std::int64_t zero_point, Dtype dtype) {
  return as(clamped(plus(x, zero_point), lowest(dtype), highest(dtype)), dtype);
}

Value rescale(Value node, Value x) {
  const tosa::Rescale by = tosa::rescale_attributes(node);
  ensure(!by.input_unsigned && !by.output_unsigned, "an unsigned RESCALE cannot fall back");
  x = plus(as(x, Dtype::Int64), -by.input_zp);
  Value product = apply(aten::kMul, x, by.multiplier);
  if (by.double_round) {
    Ints first_halves;
    for (const std::int64_t shift : by.shift) first_halves.push_back(shift > 31 ? 1 << 30 : 0);
    product = apply(aten::kAdd, product, apply(aten::kMul, clamped(x, -1, 1), first_halves));
  }
  return saturated(shifted_right(product, by.shift), by.output_zp, by.dtype);
}

Value table(Value node, Value x) {
  const Value entries = x.graph().constant(node.attributes().tensor("table"));
  const Value codes = viewed(as(x, Dtype::Int32), {x.type().elements()});
  if (x.dtype() == Dtype::Int8) return viewed(selected(entries, 0, plus(codes, 128)), x.shape());
  const Value segment = apply(aten::kRightShift, codes, Ints{7});
  const Value base = as(selected(entries, 0, plus(segment, 256)), Dtype::Int32);
  const Value next = as(selected(entries, 0, plus(segment, 257)), Dtype::Int32);
  const Value rise =
      apply(aten::kMul, apply(aten::kSub, next, base), apply(aten::kBitwiseAnd, codes, Ints{127}));
  return viewed(apply(aten::kAdd, apply(aten::kMul, base, Ints{128}), rise), x.shape());
}

// Counts the powers of two that are above the bits as an unsigned number.
Value leading_zeros(Value x) {
  Ints powers;
  for (int bit = 0; bit < 32; ++bit) powers.push_back(1L << bit);
  const std::int64_t count = x.type().elements();
  const Value bits =
      viewed(apply(aten::kBitwiseAnd, as(x, Dtype::Int64), Ints{UINT32_MAX}), {count, 1});
  const Value above = clamped(apply(aten::kSub, constant_like(bits, {32}, powers), bits), 0, 1);
  const Value zeros =
      add_call(aten::kSum, {above}, {Dtype::Int64, {count, 1}}, {{"dims", Ints{1}}});
  return viewed(as(zeros, x.dtype()), x.shape());
}

// `x` has channels last, as does the result. `weight` is in PyTorch's order.
Value sums_of(Value x, Value weight, const tosa::Conv& conv, const ir::Type& result) {
  x = permuted(plus(as(x, result.dtype), -conv.input_zp), kToChannelsFirst);
  for (const std::int64_t i : {0, 1}) x = padded(x, 2 + i, conv.pad[2 * i], conv.pad[2 * i + 1]);
  const aten::Window window{
      {weight.dim(2), weight.dim(3)}, conv.stride, conv.dilation, {0, 0}, {0, 0}};
  const Value sums =
      add_call(aten::kConvolution, {x, plus(as(weight, result.dtype), -conv.weight_zp)},
               {result.dtype, ir::permuted(result.shape, kToChannelsFirst)}, window.attributes());
  return permuted(sums, ir::inverse_permutation(kToChannelsFirst));
}

Value transposed_sums(Value node, Value x, Value weight) {
  const tosa::Conv conv = tosa::conv_attributes(node);
  const aten::Window window{{weight.dim(1), weight.dim(2)}, conv.stride, {1, 1}, {0, 0}, {0, 0}};
  Shape shape = ir::permuted(node.shape(), kToChannelsFirst);
  for (const std::int64_t i : {0, 1}) shape[2 + i] -= conv.pad[2 * i] + conv.pad[2 * i + 1];
  Value sums = add_call(aten::kTransposedConvolution,
                        {permuted(plus(as(x, node.dtype()), -conv.input_zp), kToChannelsFirst),
                         plus(as(permuted(weight, {3, 0, 1, 2}), node.dtype()), -conv.weight_zp)},
                        {node.dtype(), shape}, window.attributes());
  for (const std::int64_t i : {0, 1})
    sums = padded(sums, 2 + i, conv.pad[2 * i], conv.pad[2 * i + 1]);
  return permuted(sums, ir::inverse_permutation(kToChannelsFirst));
}

Value convolution(Value node, const Values& operands) {
  Value weight = operands[1];
  if (node.is(tosa::kTransposeConv2d))
    return apply(aten::kAdd, transposed_sums(node, operands[0], weight), operands[2]);
  weight = node.is(tosa::kConv2d) ? permuted(weight, kToChannelsFirst)
                                  : viewed(permuted(weight, {2, 3, 0, 1}),
                                           {node.dim(3), 1, weight.dim(0), weight.dim(1)});
  return apply(aten::kAdd, sums_of(operands[0], weight, tosa::conv_attributes(node), node.type()),
               operands[2]);
}

Value average(Value node, Value x) {
  const tosa::Pool pool = tosa::pool_attributes(node);
  const Value ones = x.graph().constant(
      ir::Tensor::filled(Dtype::Int8, {x.dim(3), 1, pool.kernel[0], pool.kernel[1]}, 1));
  const Value sums = sums_of(x, ones, {pool.pad, pool.stride, {1, 1}, pool.input_zp},
                             {Dtype::Int64, node.shape()});
  const auto taps = [&](std::int64_t i, std::int64_t position) {
    const std::int64_t start = position * pool.stride[i] - pool.pad[2 * i];
    return std::min(start + pool.kernel[i], x.dim(1 + i)) - std::max(start, 0L);
  };
  Ints multipliers;
  Ints shifts;
  for (std::int64_t pixel = 0; pixel < node.dim(1) * node.dim(2); ++pixel) {
    const std::int64_t count = taps(0, pixel / node.dim(2)) * taps(1, pixel % node.dim(2));
    const auto bits = std::bit_width(static_cast<std::uint64_t>(count - 1));
    multipliers.push_back((((1L << 30) + 1) << bits) / count);
    shifts.push_back(30 + bits);
  }
  const Shape pixels{node.dim(1), node.dim(2), 1};
  const Value products = apply(aten::kMul, sums, constant_like(sums, pixels, multipliers));
  return saturated(shifted_right(products, constant_like(sums, pixels, shifts)), pool.output_zp,
                   node.dtype());
}

Value bilinear(Value node, Value x) {
  const tosa::Resize resize = tosa::resize_attributes(node);
  x = as(x, node.dtype());
  for (const std::int64_t i : {0, 1}) {
    const std::int64_t unit = resize.scale[2 * i];
    const auto neighbours = [&](bool later) {
      Ints indices;
      Ints weights;
      for (std::int64_t at = 0; at < node.dim(1 + i); ++at) {
        const std::int64_t position = at * resize.scale[2 * i + 1] + resize.offset[i] + unit;
        indices.push_back(std::clamp(position / unit - (later ? 0 : 1), 0L, x.dim(1 + i) - 1));
        weights.push_back(later ? position % unit : unit - position % unit);
      }
      Shape shape(3 - i, 1);
      shape[0] = std::ssize(weights);
      const Value sources =
          x.graph().constant(ir::Tensor::from_ints(Dtype::Int32, {shape[0]}, indices));
      return apply(aten::kMul, selected(x, 1 + i, sources), constant_like(x, shape, weights));
    };
    x = apply(aten::kAdd, neighbours(false), neighbours(true));
  }
  return x;
}

Value product(Value node, Value a, Value b) {
  if (node.is(tosa::kMul)) {
    const Value whole = apply(aten::kMul, as(a, Dtype::Int64), as(b, Dtype::Int64));
    return as(shifted_right(whole, Ints{tosa::mul_shift(node)}), node.dtype());
  }
  const auto [a_zp, b_zp] = tosa::matmul_attributes(node);
  return add_call(aten::kBmm, {plus(as(a, node.dtype()), -a_zp), plus(as(b, node.dtype()), -b_zp)},
                  node.type());
}

}  // namespace portable_tosa

ir::Value tosa_to_portable(ir::Value node, const ir::Values& operands) {
  namespace of = portable_tosa;
  const ir::Value x = operands[0];
  if (node.is(tosa::kRescale)) return of::rescale(node, x);
  if (node.is(tosa::kTable)) return of::table(node, x);
  if (node.is(tosa::kClz)) return of::leading_zeros(x);
  if (node.is(tosa::kAvgPool2d)) return of::average(node, x);
  if (node.is(tosa::kResize) && tosa::resize_attributes(node).bilinear)
    return of::bilinear(node, x);
  if (is_any(node, {&tosa::kMul, &tosa::kMatmul})) return of::product(node, x, operands[1]);
  if (is_any(node, {&tosa::kConv2d, &tosa::kDepthwiseConv2d, &tosa::kTransposeConv2d}))
    return of::convolution(node, operands);
  ensure(node.is(tosa::kArithmeticRightShift) && tosa::shift_rounds(node),
         "no portable kernels do {}", node.op().name);
  constexpr ir::Dtype kWide = ir::Dtype::Int64;
  return of::as(of::shifted_right(of::as(x, kWide), of::as(operands[1], kWide)), node.dtype());
}

}  // namespace paddock::lower
