#include "core/ir/portable/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ir/aten/ops.h"
#include "core/support/error.h"

namespace paddock::portable {
namespace {

using ir::Ints;
using ir::Value;
using Arguments = std::vector<Argument>;

constexpr Operand kFirst{0};
constexpr Operand kSecond{1};
constexpr Operand kThird{2};
constexpr std::monostate kNone;
constexpr bool kKeepDim = true;

ir::Type stated_type(ir::Operands, const ir::Attributes& attributes) {
  return {attributes.dtype("dtype"), attributes.ints("shape")};
}

std::int64_t dim_of(Value node) { return node.attributes().integer("dim"); }
const Ints& ints_of(Value node, std::string_view name) { return node.attributes().ints(name); }

// A Scalar must be of the tensor's kind, and within its range.
Argument scalar_for(Value node, std::string_view name) {
  const double real = node.attributes().real(name);
  if (is_float(node.dtype())) return double{static_cast<float>(real)};
  return static_cast<std::int64_t>(std::clamp(real, static_cast<double>(lowest(node.dtype())),
                                              static_cast<double>(highest(node.dtype()))));
}

Arguments operands_alone(Value node) {
  Arguments arguments;
  for (std::size_t i = 0; i < node.operands().size(); ++i) arguments.emplace_back(Operand{i});
  return arguments;
}

Arguments with_alpha(Value) { return {kFirst, kSecond, std::int64_t{1}}; }
Arguments truncating(Value) { return {kFirst, kSecond, std::string("trunc")}; }
Arguments converting(Value) { return {kFirst, false, kNone}; }
Arguments over_dims(Value node) { return {kFirst, ints_of(node, "dims"), kKeepDim}; }
Arguments summing(Value node) { return {kFirst, ints_of(node, "dims"), kKeepDim, kNone}; }
Arguments multiplying(Value node) {
  return {kFirst, ints_of(node, "dims").front(), kKeepDim, kNone};
}
Arguments locating(Value node) { return {kFirst, dim_of(node), !kKeepDim}; }
Arguments viewing(Value node) { return {kFirst, node.shape()}; }
Arguments permuting(Value node) { return {kFirst, ints_of(node, "dims")}; }
Arguments flipping(Value node) { return {kFirst, Ints{dim_of(node)}}; }
Arguments repeating(Value node) { return {kFirst, ints_of(node, "repeats")}; }
Arguments joining(Value node) { return {AllOperands{}, dim_of(node)}; }
Arguments selecting(Value node) { return {kFirst, dim_of(node), kSecond}; }
Arguments gathering(Value node) { return {kFirst, dim_of(node), kSecond, false}; }
Arguments scattering(Value node) { return {kFirst, dim_of(node), kSecond, kThird}; }

Arguments accumulating(Value node) { return {kFirst, node.rank() - 1, kNone}; }
Arguments ranking(Value node) {
  return {kFirst, node.dim(-1), node.rank() - 1, node.attributes().flag("descending"), true};
}

Arguments clamping(Value node) {
  const auto bound = [&](std::string_view name) {
    return std::isinf(node.attributes().real(name)) ? kNone : scalar_for(node, name);
  };
  return {kFirst, bound("min"), bound("max")};
}

Arguments slicing(Value node) {
  const ir::Attributes& at = node.attributes();
  const std::int64_t end =
      at.integer("start") + (at.integer("length") - 1) * at.integer("step") + 1;
  return {kFirst, dim_of(node), at.integer("start"), end, at.integer("step")};
}

Arguments padding(Value node) {
  Ints amounts;
  for (std::int64_t axis = node.rank() - 1; axis >= 0; --axis) {
    amounts.insert(amounts.end(), {ints_of(node, "before")[axis], ints_of(node, "after")[axis]});
  }
  return {kFirst, amounts, scalar_for(node, "value")};
}

template <bool kTransposed>
Arguments convolving(Value node) {
  const aten::Window window = aten::Window::of(node);
  Ints output_padding;
  std::ranges::transform(window.before, window.after, std::back_inserter(output_padding),
                         std::minus{});
  const std::int64_t groups = kTransposed ? 1 : node.operand(0).dim(1) / node.operand(1).dim(1);
  return {kFirst,        kSecond,        node.operands().size() > 2 ? Argument(kThird) : kNone,
          window.stride, window.before,  window.dilation,
          kTransposed,   output_padding, groups};
}

// A pool has more padding after than before only because of ceil_mode.
Arguments averaging(Value node) {
  const aten::Window window = aten::Window::of(node);
  return {kFirst, window.kernel, window.stride, window.before, window.before != window.after,
          false,  kNone};
}

Arguments max_pooling(Value node) {
  const aten::Window window = aten::Window::of(node);
  return {kFirst,        window.kernel,   window.stride,
          window.before, window.dilation, window.before != window.after};
}

Arguments upsampling(Value node) { return {kFirst, Ints{node.dim(2), node.dim(3)}, kNone}; }

// Sampling that starts at the first element aligns the corners.
Arguments interpolating(Value node) {
  if (ints_of(node, "offset") == Ints{0, 0})
    return {kFirst, Ints{node.dim(2), node.dim(3)}, true, kNone};
  std::vector<double> factors;
  for (const std::size_t i : {0, 1}) {
    const double factor = static_cast<double>(ints_of(node, "denominator")[i]) /
                          static_cast<double>(ints_of(node, "step")[i]);
    // The kernel rounds size * factor down.
    factors.push_back(factor * (1 + 1e-12));
  }
  return {kFirst, kNone, false, factors};
}

struct Kernel {
  const ir::Op* does;
  ir::Op op;
  Arguments (*arguments)(Value node);
};

constexpr Kernel kernel(const ir::Op& does, std::string_view name,
                        Arguments (*arguments)(Value) = operands_alone) {
  return {&does, {name, stated_type}, arguments};
}

constexpr std::string_view kSetPrefix = "portable.";

constexpr std::array kKernels{
    kernel(aten::kAbs, "portable.abs.out"),
    kernel(aten::kNeg, "portable.neg.out"),
    kernel(aten::kBitwiseNot, "portable.bitwise_not.out"),
    kernel(aten::kLogicalNot, "portable.logical_not.out"),
    kernel(aten::kCeil, "portable.ceil.out"),
    kernel(aten::kFloor, "portable.floor.out"),
    kernel(aten::kCos, "portable.cos.out"),
    kernel(aten::kSin, "portable.sin.out"),
    kernel(aten::kErf, "portable.erf.out"),
    kernel(aten::kExp, "portable.exp.out"),
    kernel(aten::kLog, "portable.log.out"),
    kernel(aten::kReciprocal, "portable.reciprocal.out"),
    kernel(aten::kRsqrt, "portable.rsqrt.out"),
    kernel(aten::kSigmoid, "portable.sigmoid.out"),
    kernel(aten::kTanh, "portable.tanh.out"),
    kernel(aten::kClamp, "portable.clamp.out", clamping),
    kernel(aten::kToCopy, "portable._to_copy.out", converting),
    kernel(aten::kAdd, "portable.add.out", with_alpha),
    kernel(aten::kSub, "portable.sub.out", with_alpha),
    kernel(aten::kMul, "portable.mul.out"),
    kernel(aten::kMaximum, "portable.maximum.out"),
    kernel(aten::kMinimum, "portable.minimum.out"),
    kernel(aten::kDiv, "portable.div.out_mode", truncating),
    kernel(aten::kPow, "portable.pow.Tensor_Tensor_out"),
    kernel(aten::kBitwiseAnd, "portable.bitwise_and.Tensor_out"),
    kernel(aten::kBitwiseOr, "portable.bitwise_or.Tensor_out"),
    kernel(aten::kBitwiseXor, "portable.bitwise_xor.Tensor_out"),
    kernel(aten::kLeftShift, "portable.bitwise_left_shift.Tensor_out"),
    kernel(aten::kRightShift, "portable.bitwise_right_shift.Tensor_out"),
    kernel(aten::kLogicalAnd, "portable.logical_and.out"),
    kernel(aten::kLogicalOr, "portable.logical_or.out"),
    kernel(aten::kLogicalXor, "portable.logical_xor.out"),
    kernel(aten::kEq, "portable.eq.Tensor_out"),
    kernel(aten::kGe, "portable.ge.Tensor_out"),
    kernel(aten::kGt, "portable.gt.Tensor_out"),
    kernel(aten::kWhere, "portable.where.self_out"),
    kernel(aten::kSum, "portable.sum.IntList_out", summing),
    kernel(aten::kProd, "portable.prod.int_out", multiplying),
    kernel(aten::kAmax, "portable.amax.out", over_dims),
    kernel(aten::kAmin, "portable.amin.out", over_dims),
    kernel(aten::kAny, "portable.any.dims_out", over_dims),
    kernel(aten::kArgmax, "portable.argmax.out", locating),
    kernel(aten::kView, "portable.view_copy.out", viewing),
    kernel(aten::kPermute, "portable.permute_copy.out", permuting),
    kernel(aten::kSlice, "portable.slice_copy.Tensor_out", slicing),
    kernel(aten::kFlip, "portable.flip.out", flipping),
    kernel(aten::kRepeat, "portable.repeat.out", repeating),
    kernel(aten::kCat, "portable.cat.out", joining),
    kernel(aten::kPad, "portable.constant_pad_nd.out", padding),
    kernel(aten::kIndexSelect, "portable.index_select.out", selecting),
    kernel(aten::kGather, "portable.gather.out", gathering),
    kernel(aten::kIndexPut, "portable.scatter.src_out", scattering),
    kernel(kScatterAdd, "portable.scatter_add.out", scattering),
    kernel(kTopK, "portable.topk.values", ranking),
    kernel(kCumsum, "portable.cumsum.out", accumulating),
    kernel(aten::kConvolution, "portable.convolution.out", convolving<false>),
    kernel(aten::kDepthwiseConvolution, "portable.convolution.out", convolving<false>),
    kernel(aten::kTransposedConvolution, "portable.convolution.out", convolving<true>),
    kernel(aten::kAvgPool2d, "portable.avg_pool2d.out", averaging),
    kernel(aten::kMaxPool2d, "portable.max_pool2d_with_indices.out", max_pooling),
    kernel(aten::kUpsampleNearest2d, "portable.upsample_nearest2d.vec_out", upsampling),
    kernel(aten::kUpsampleBilinear2d, "portable.upsample_bilinear2d.vec_out", interpolating),
    kernel(aten::kBmm, "portable.bmm.out"),
};

}  // namespace

const ir::Op kTopK{"topk", stated_type};
const ir::Op kCumsum{"cumsum", stated_type};
const ir::Op kScatterAdd{"scatter_add", stated_type};

bool is_call(Value node) { return node.op().name.starts_with(kSetPrefix); }

KernelCall kernel_call(Value node) {
  const auto* found =
      std::ranges::find_if(kKernels, [&](const Kernel& entry) { return node.is(entry.op); });
  ensure(found != kKernels.end(), "{} is no portable kernel", node.op().name);
  const std::string_view name = node.op().name.substr(kSetPrefix.size());
  const std::size_t dot = name.find('.');
  KernelCall call{fmt::format("aten::{}", name.substr(0, dot)), std::string(name.substr(dot + 1)),
                  found->arguments(node)};
  if (found->does == &aten::kMaxPool2d) call.discarded = ir::Type{ir::Dtype::Int64, node.shape()};
  call.discards_first = found->does == &kTopK;
  if (call.discards_first) call.discarded = ir::Type{node.operand(0).dtype(), node.shape()};
  call.copies_bytes = found->does == &aten::kView;
  return call;
}

Value add_call(const ir::Op& does, ir::Values operands, const ir::Type& result,
               const ir::Attributes& attributes) {
  const auto* found = std::ranges::find(kKernels, &does, &Kernel::does);
  ensure(found != kKernels.end(), "no portable kernel does {}", does.name);
  ir::Graph& graph = operands.at(0).graph();
  return graph.add(found->op, std::move(operands),
                   attributes.with("dtype", result.dtype).with("shape", result.shape));
}

Value add_call(Value like, ir::Values operands, const ir::Type& result) {
  return add_call(like.op(), std::move(operands), result, like.attributes());
}

}  // namespace paddock::portable
