#include "core/runner/schemas.h"

#include <ranges>

namespace paddock::runner {
namespace {

// Both lists are separated by spaces.
struct Schema {
  std::string_view parameters;
  std::string_view kernels;
};

constexpr Schema kSchemas[] = {
    {"condition self other", "where.self_out"},
    {"end", "arange.out"},
    {"input grid interpolation_mode padding_mode align_corners", "grid_sampler_2d.out"},
    {"input normalized_shape weight bias eps", "native_layer_norm.out"},
    {"input output_size align_corners scale_factors", "upsample_bilinear2d.vec_out"},
    {"input output_size scale_factors", "upsample_nearest2d.vec_out"},
    {"input scale zero_point quant_min quant_max dtype",
     "quantized_decomposed.quantize_per_tensor.out "
     "quantized_decomposed.quantize_per_tensor.Tensor_out"},
    {"input scale zero_point quant_min quant_max dtype out_dtype",
     "quantized_decomposed.dequantize_per_tensor.out "
     "quantized_decomposed.dequantize_per_tensor.Tensor_out"},
    {"input scales zero_points axis quant_min quant_max dtype",
     "quantized_decomposed.quantize_per_channel.out"},
    {"input scales zero_points axis quant_min quant_max dtype out_dtype",
     "quantized_decomposed.dequantize_per_channel.out"},
    {"input weight bias N C HxW group eps", "native_group_norm.out"},
    {"input weight bias running_mean running_var momentum eps",
     "_native_batch_norm_legit_no_training.out"},
    {"input weight bias stride padding dilation transposed output_padding groups",
     "convolution.out"},
    {"repeats output_size", "repeat_interleave.Tensor_out"},
    {"s", "scalar_tensor.out"},
    {"self",
     "abs.out acos.out acosh.out alias_copy.out any.all_out asin.out asinh.out atan.out "
     "atanh.out bitwise_not.out ceil.out cos.out cosh.out detach_copy.out erf.out exp.out "
     "expm1.out floor.out isinf.out isnan.out lift_fresh_copy.out log.out log10.out log1p.out "
     "log2.out logical_not.out max.unary_out min.unary_out neg.out reciprocal.out relu.out "
     "round.out rsqrt.out sigmoid.out sign.out sin.out sinh.out sqrt.out t_copy.out tan.out "
     "tanh.out trunc.out"},
    {"self alpha scale input_scale", "elu.out"},
    {"self approximate", "gelu.out"},
    {"self diagonal", "tril.out"},
    {"self dim",
     "glu.out squeeze_copy.dim_out squeeze_copy.dims_out unbind_copy.int_out "
     "unsqueeze_copy.out"},
    {"self dim correction keepdim", "var.correction_out var_mean.correction_out"},
    {"self dim dtype", "cumsum.out"},
    {"self dim half_to_float", "_log_softmax.out _softmax.out"},
    {"self dim index", "index_select.out select_copy.int_out"},
    {"self dim index sparse_grad", "gather.out"},
    {"self dim index src", "scatter.src_out scatter_add.out"},
    {"self dim index value", "scatter.value_out"},
    {"self dim keepdim",
     "amax.out amin.out any.dims_out any.out argmax.out argmin.out max.dim_max min.dim_min"},
    {"self dim keepdim dtype", "mean.out prod.int_out sum.IntList_out"},
    {"self dim start end step", "slice_copy.Tensor_out"},
    {"self dim start length", "narrow_copy.out"},
    {"self dim unbiased keepdim", "var.out"},
    {"self dim0 dim1", "transpose_copy.int_out"},
    {"self dimension size step", "unfold_copy.out"},
    {"self dims", "flip.out permute_copy.out"},
    {"self downscale_factor", "pixel_unshuffle.out"},
    {"self dtype", "mean.dtype_out prod.out"},
    {"self eps", "logit.out"},
    {"self exponent", "pow.Scalar_out pow.Tensor_Scalar_out pow.Tensor_Tensor_out"},
    {"self fill_value memory_format", "full_like.out"},
    {"self indices", "index.Tensor_out"},
    {"self indices values accumulate", "index_put.out index_put_"},
    {"self k dim largest sorted", "topk.values"},
    {"self kernel_size stride padding ceil_mode count_include_pad divisor_override",
     "avg_pool2d.out"},
    {"self kernel_size stride padding dilation ceil_mode", "max_pool2d_with_indices.out"},
    {"self mask source", "masked_scatter.out"},
    {"self mask value", "masked_fill.Scalar_out"},
    {"self mat1 mat2 beta alpha", "addmm.out"},
    {"self mat2", "bmm.out mm.out"},
    {"self memory_format", "clone.out"},
    {"self min max", "clamp.out clamp.Tensor_out"},
    {"self min_val max_val", "hardtanh.out"},
    {"self negative_slope", "leaky_relu.out"},
    {"self non_blocking dim_order",
     "dim_order_ops._to_dim_order_copy.out dim_order_ops._clone_dim_order.out"},
    {"self non_blocking memory_format", "_to_copy.out"},
    {"self offset dim1 dim2", "diagonal_copy.out"},
    {"self other",
     "atan2.out bitwise_and.Scalar_out bitwise_and.Tensor_out bitwise_or.Scalar_out "
     "bitwise_or.Tensor_out bitwise_xor.Scalar_out bitwise_xor.Tensor_out "
     "bitwise_left_shift.Tensor_out bitwise_left_shift.Tensor_Scalar_out "
     "bitwise_right_shift.Tensor_out bitwise_right_shift.Tensor_Scalar_out div.out "
     "div.Scalar_out eq.Scalar_out eq.Tensor_out floor_divide.out fmod.Tensor_out "
     "fmod.Scalar_out ge.Scalar_out ge.Tensor_out gt.Scalar_out gt.Tensor_out le.Scalar_out "
     "le.Tensor_out logical_and.out logical_or.out logical_xor.out lt.Scalar_out lt.Tensor_out"
     " maximum.out minimum.out mul.out mul.Scalar_out ne.Scalar_out ne.Tensor_out "
     "remainder.Tensor_out remainder.Scalar_out"},
    {"self other alpha", "add.out add.Scalar_out rsub.Scalar_out sub.out sub.Scalar_out"},
    {"self other rounding_mode", "div.Scalar_mode_out div.out_mode"},
    {"self output_size", "_adaptive_avg_pool2d.out"},
    {"self pad value", "constant_pad_nd.out"},
    {"self padding",
     "reflection_pad1d.out reflection_pad2d.out reflection_pad3d.out replication_pad1d.out "
     "replication_pad2d.out replication_pad3d.out"},
    {"self repeats", "repeat.out"},
    {"self shifts dims", "roll.out"},
    {"self size", "view_copy.out"},
    {"self size implicit", "expand_copy.out"},
    {"self size stride storage_offset", "as_strided_copy.out"},
    {"self split_size dim", "split_copy.Tensor_out"},
    {"self split_sizes dim", "split_with_sizes_copy.out"},
    {"self src dim index", "select_scatter.out"},
    {"self src dim start end step", "slice_scatter.out"},
    {"self src non_blocking", "copy.out copy_"},
    {"self upscale_factor", "pixel_shuffle.out"},
    {"self value", "fill.Scalar_out fill.Tensor_out"},
    {"size", "ones.out zeros.out"},
    {"size fill_value", "full.out"},
    {"start end step", "arange.start_out"},
    {"tensors dim", "cat.out stack.out"},
    {"weight indices padding_idx scale_grad_by_freq sparse", "embedding.out"},
};

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

}  // namespace

std::optional<std::vector<std::string_view>> parameters_of(std::string_view kernel) {
  for (const Schema& schema : kSchemas) {
    for (const std::string_view name : words_of(schema.kernels)) {
      if (name == kernel) return words_of(schema.parameters);
    }
  }
  return std::nullopt;
}

}  // namespace paddock::runner
