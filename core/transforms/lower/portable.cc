// Most core operators are a stock kernel as they stand. The others are first put in terms of those
// that are, as core nodes in the lowered graph, where they stay behind as dead code.
#include "core/transforms/lower/portable.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/ir/portable/kernels.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/fourier.h"
#include "core/transforms/lower/fourier_products.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/lower/portable_signal.h"
#include "core/transforms/lower/portable_tosa.h"
#include "core/transforms/lower/rules.h"
#include "core/transforms/lower/selection.h"

namespace paddock::lower {
namespace {

using aten::operator+;  // NOLINT(misc-unused-using-decls): used as operators.
using aten::operator-;  // NOLINT(misc-unused-using-decls)
using aten::operator*;  // NOLINT(misc-unused-using-decls)
using ir::Dtype;
using ir::Value;
using ir::Values;

Value plus_bias(Value x, const Values& operands, std::int64_t axis) {
  return operands.size() > 2 ? x + aten::along(operands[2], axis, x.rank()) : x;
}

Value linear_by_bmm(Value node, const Values& operands) {
  const Value rows = aten::view(operands[0], {1, -1, operands[0].dim(-1)});
  const Value product = aten::bmm(rows, aten::unsqueeze(aten::transpose(operands[1], 0, 1), 0));
  return aten::view(plus_bias(product, operands, -1), node.shape());
}

// The kernel pads both ends alike.
Value convolve(const ir::Op& op, Values operands, aten::Window window) {
  for (std::int64_t i = 0; i < std::ssize(window.kernel); ++i) {
    const std::int64_t both = std::min(window.before[i], window.after[i]);
    operands[0] = aten::pad(operands[0], 2 + i, window.before[i] - both, window.after[i] - both);
    window.before[i] = window.after[i] = both;
  }
  return operands[0].graph().add(op, operands, window.attributes());
}

// The kernel crops both ends alike, and adds less than a stride to the second.
Value convolve_transposed(Value node, const Values& operands) {
  const aten::Window asked = aten::Window::of(node);
  aten::Window window = asked;
  for (std::int64_t i = 0; i < std::ssize(window.kernel); ++i) {
    window.after[i] = std::min(asked.after[i], asked.before[i]);
    window.before[i] = std::min(asked.before[i], window.after[i] + window.stride[i] - 1);
  }
  Value y = operands[0].graph().add(node.op(), operands, window.attributes());
  for (std::int64_t i = 0; i < std::ssize(window.kernel); ++i)
    y = aten::pad(y, 2 + i, window.before[i] - asked.before[i], window.after[i] - asked.after[i]);
  return y;
}

// The kernel has no third dimension: sum over the depth of the window, with depth as the batch.
Value convolve_by_planes(Value node, const Values& operands) {
  const aten::Window window = aten::Window::of(node);
  const auto planar = [](const ir::Ints& sizes) { return ir::Ints{sizes[1], sizes[2]}; };
  const aten::Window plane{planar(window.kernel), planar(window.stride), planar(window.dilation),
                           planar(window.before), planar(window.after)};
  const Value x =
      aten::transpose(aten::pad(operands[0], 2, window.before[0], window.after[0]), 1, 2);
  Value total;
  for (std::int64_t tap = 0; tap < window.kernel[0]; ++tap) {
    const Value planes =
        aten::narrow(x, 1, tap * window.dilation[0], node.dim(2), window.stride[0]);
    const Value term = convolve(
        aten::kConvolution,
        {aten::view(planes, {-1, x.dim(2), x.dim(3), x.dim(4)}), aten::select(operands[1], 2, tap)},
        plane);
    total = total ? total + term : term;
  }
  return aten::transpose(
      aten::view(plus_bias(total, operands, 1), ir::permuted(node.shape(), {0, 2, 1, 3, 4})), 1, 2);
}

// The kernel pads both ends alike, by up to half a window, and may round the number of steps up.
bool suits_stock_pool(Value node) {
  const aten::Window window = aten::Window::of(node);
  const bool rounds_up = window.before != window.after;
  return std::ranges::all_of(std::array{0, 1}, [&](int i) {
    const std::int64_t end = node.operand(0).dim(2 + i) + window.before[i];
    const std::int64_t stride = window.stride[i];
    const std::int64_t travel =
        end + window.before[i] - window.extent(i) + (rounds_up ? stride - 1 : 0);
    const std::int64_t count =
        travel / stride + (rounds_up && travel / stride * stride >= end ? 0 : 1);
    return travel >= 0 && count == node.dim(2 + i) && 2 * window.before[i] <= window.kernel[i];
  });
}

Value pool_of_padded(Value node, Value x) {
  const auto pooled = [&](Value image, double fill) {
    aten::Window window = aten::Window::of(node);
    for (const int i : {0, 1}) {
      image = aten::pad(image, 2 + i, std::exchange(window.before[i], 0),
                        std::exchange(window.after[i], 0), fill);
    }
    return x.graph().add(node.op(), {image}, window.attributes());
  };
  if (node.is(aten::kMaxPool2d))
    return pooled(x,
                  is_float(x.dtype()) ? -aten::kInfinity : static_cast<double>(lowest(x.dtype())));
  const Value ones =
      x.graph().constant(ir::Tensor::filled(x.dtype(), {1, 1, x.dim(2), x.dim(3)}, 1));
  return pooled(x, 0) * aten::reciprocal(pooled(ones, 0));
}

// The kernel aligns either the corners or the centres of the pixels.
bool suits_stock_bilinear(Value node) {
  const ir::Attributes& at = node.attributes();
  return std::ranges::all_of(std::array{0, 1}, [&](int i) {
    const std::int64_t step = at.ints("step")[i];
    const std::int64_t unit = at.ints("denominator")[i];
    const std::int64_t from = node.operand(0).dim(2 + i);
    const std::int64_t to = node.dim(2 + i);
    if (at.ints("offset") == ir::Ints{0, 0}) return (to - 1) * step == (from - 1) * unit;
    return 2 * at.ints("offset")[i] == step - unit && to == from * unit / step;
  });
}

Value bilinear_by_neighbours(Value node, Value x) {
  const ir::Attributes& at = node.attributes();
  for (const int i : {0, 1}) {
    const std::int64_t unit = at.ints("denominator")[i];
    const std::int64_t last = x.dim(2 + i) - 1;
    ir::Ints before;
    ir::Ints after;
    std::vector<double> fractions;
    for (std::int64_t output = 0; output < node.dim(2 + i); ++output) {
      const std::int64_t position =
          std::clamp(output * at.ints("step")[i] + at.ints("offset")[i], 0L, last * unit);
      before.push_back(position / unit);
      after.push_back(std::min(before.back() + 1, last));
      fractions.push_back(static_cast<double>(position % unit) / static_cast<double>(unit));
    }
    const Value weight = aten::along(
        x.graph().constant(ir::Tensor::from_reals(x.dtype(), {std::ssize(fractions)}, fractions)),
        2 + i, 4);
    x = aten::take(x, 2 + i, before) * (1 - weight) + aten::take(x, 2 + i, after) * weight;
  }
  return x;
}

Value product_by_axes(Value node, Value x) {
  for (const std::int64_t dim : node.attributes().ints("dims"))
    x = aten::reduce(aten::kProd, x, {dim});
  return x;
}

Value per_channel(Value x, const ir::Quantization& quantization,
                  const std::vector<double>& values) {
  const Value vector =
      x.graph().constant(ir::Tensor::from_reals(Dtype::Float32, {std::ssize(values)}, values));
  return aten::along(vector, quantization.axis.value_or(0), x.rank());
}

Value dequantize_channels(Value x, const ir::Quantization& q) {
  const Value zero_points = per_channel(x, q, {q.zero_points.begin(), q.zero_points.end()});
  return (aten::cast(x, Dtype::Float32) - zero_points) * per_channel(x, q, q.scales);
}

Value to_kernels(Value node);

// Dividing by each channel's scale leaves a quantization per tensor.
Value quantize_channels(Value x, const ir::Type& type) {
  const ir::Quantization& q = *type.quantization;
  const Value steps = x * aten::reciprocal(per_channel(x, q, q.scales)) +
                      per_channel(x, q, {q.zero_points.begin(), q.zero_points.end()});
  return boundary::quantize(to_kernels(steps), {1, 0, q.min, q.max, type.dtype});
}

Value stock_form(Value node, const Values& operands) {
  if (node.is(aten::kLinear)) return linear_by_bmm(node, operands);
  if (node.is(aten::kConvolution) && node.rank() == 5) return convolve_by_planes(node, operands);
  if (node.is(aten::kConvolution) || node.is(aten::kDepthwiseConvolution))
    return convolve(node.op(), operands, aten::Window::of(node));
  if (node.is(aten::kTransposedConvolution)) return convolve_transposed(node, operands);
  if (is_any(node, {&aten::kAvgPool2d, &aten::kMaxPool2d}) && !suits_stock_pool(node))
    return pool_of_padded(node, operands[0]);
  if (node.is(aten::kUpsampleBilinear2d) && !suits_stock_bilinear(node))
    return bilinear_by_neighbours(node, operands[0]);
  if (node.is(aten::kProd)) return product_by_axes(node, operands[0]);
  if (node.is(aten::kQuantize)) return quantize_channels(operands[0], node.type());
  if (node.is(aten::kDequantize))
    return dequantize_channels(operands[0], *node.operand(0).type().quantization);
  return operands[0].graph().add_like(node, operands);
}

Value to_kernels(Value node) {
  if (!node.op().name.starts_with("aten.")) return node;
  Values operands;
  for (const Value operand : node.operands()) operands.push_back(to_kernels(operand));
  ir::Graph& graph = node.graph();
  if (!node.is(aten::kRepeat) &&
      std::ranges::all_of(operands, [](Value operand) { return operand.is(ir::kConstant); })) {
    return graph.constant(evaluate(graph.add_like(node, operands)));
  }

  if (node.is(aten::kArgmax))
    return boundary::cast(portable::add_call(node, operands, {Dtype::Int64, node.shape()}),
                          Dtype::Int32);
  if (node.is(aten::kTransposedConvolution))
    operands[1] = to_kernels(aten::transpose(operands[1], 0, 1));
  if (node.is(aten::kIndexPut)) {  // As a scatter, which has an index for each element.
    const Value indices = aten::along(operands[1], node.attributes().integer("dim"), node.rank());
    operands[1] = to_kernels(aten::expand(indices, operands[2].shape()));
  }
  if (node.is(aten::kIndexPut) || node.is(aten::kGather)) operands[1] = as_int64(operands[1]);
  return portable::add_call(node, operands, node.type());
}

bool is_boundary_conversion(Value node) {
  if (node.is(aten::kQuantize)) return !node.type().quantization->axis;
  if (node.is(aten::kDequantize)) return !node.operand(0).type().quantization->axis;
  return node.is(aten::kToCopy) &&
         (aten::only_for_io(node.dtype()) || aten::only_for_io(node.operand(0).dtype()));
}

}  // namespace

Value as_int64(Value indices) {
  const ir::Tensor* data = indices.constant();
  return data != nullptr ? indices.graph().constant(data->converted(Dtype::Int64))
                         : boundary::cast(indices, Dtype::Int64);
}

Value to_portable(Value node, const Values& operands) {
  if (is_real_constant(node)) return operands[0].graph().constant(evaluate(node));
  if (const Value selected = selection_to_portable(node, operands)) return selected;
  if (tosa::is_tosa(node)) return tosa_to_portable(node, operands);
  if (const Value calls = signal_to_portable(node, operands)) return calls;
  // ExecuTorch has FFTs only among its optimized kernels.
  if (custom::is_fourier(node)) return lower_formula(by_products(node, operands[0]), to_portable);
  if (is_lowered(node) || control::is_control(node) || node.is(aten::kAlias) ||
      node.is(aten::kBarrier) || is_boundary_conversion(node))
    return rule_for(node).plain(node, operands);
  return to_kernels(stock_form(node, operands));
}

}  // namespace paddock::lower
