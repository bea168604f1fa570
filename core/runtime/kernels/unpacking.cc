// Kernels that must have the very floats that packed weights stand for, and so unpack whole
// filters.
#include <array>
#include <cstdint>

#include "core/runtime/kernels/kernels.h"
#include "core/runtime/packed_weights.h"
#include "core/runtime/reference/families.h"

namespace paddock::runtime {
namespace {

void unpack_filter(const ScaledFilters& all, const void* codes, std::int32_t filter,
                   float* weights) {
  const std::int32_t lane = filter % kGroupFilters;
  const bool is_low_half = all.bits == 4 && filter % (2 * kGroupFilters) < kGroupFilters;
  const std::int8_t* byte = all.codes_of(codes, filter) + lane;
  const BlockScale* block = all.scales_of(filter);
  for (std::int32_t left = all.depth; left > 0; left -= all.block, ++block) {
    for (std::int32_t i = 0; i < all.block; ++i, byte += kGroupFilters) {
      const std::int32_t code =
          static_cast<std::int8_t>(is_low_half ? *byte << 4 : *byte) >> (8 - all.bits);
      *weights++ = static_cast<float>(code - block->zero_point[lane]) * block->scale[lane];
    }
  }
}

}  // namespace

Status conv_exact_float_kernel(const Operands& operands) {
  const auto& conv = operands.parameters<ExactConvolution>();
  const ScaledFilters& all = *operands.at<const ScaledFilters>(2);
  const std::int32_t pixels = operands.size(3) / size_of(Dtype::Float32) / all.filters;
  float* result = operands.at<float>(3);
  float* weights = operands.at<float>(4);
  float* sums = weights + all.depth;
  const auto floats = [](float* data, std::int32_t elements) {
    return Tensor{.data = data, .elements = elements, .dtype = Dtype::Float32};
  };
  float bias = 0;
  const std::array inputs = {
      floats(operands.at<float>(0), operands.size(0) / size_of(Dtype::Float32)),
      floats(weights, all.depth), floats(&bias, 1)};
  const reference::Call call = {.opcode = conv.is_transposed != 0 ? reference::Opcode::TransposeConv
                                                                  : reference::Opcode::Conv,
                                .params = &conv.one_filter,
                                .inputs = inputs.data(),
                                .input_count = inputs.size(),
                                .output = floats(sums, pixels)};
  for (std::int32_t filter = 0; filter < all.filters; ++filter) {
    unpack_filter(all, operands.at(1), filter, weights);
    bias = all.biases()[filter];
    if (const Status status = reference::run_convolution(call); status != Status::Ok) return status;
    for (std::int32_t pixel = 0; pixel < pixels; ++pixel) {
      result[pixel * all.filters + filter] = sums[pixel];
    }
  }
  return Status::Ok;
}

Status gather_packed_kernel(const Operands& operands) {
  const auto* indices = operands.at<const std::int32_t>(0);
  const ScaledFilters& all = *operands.at<const ScaledFilters>(2);
  for (std::int32_t i = 0; i < operands.size(0) / size_of(Dtype::Int32); ++i) {
    if (indices[i] < 0 || indices[i] >= all.filters) return Status::IndexOutOfRange;
    unpack_filter(all, operands.at(1), indices[i], operands.at<float>(3) + i * all.depth);
  }
  return Status::Ok;
}

}  // namespace paddock::runtime
