// Each pixel's window is laid out as the filters are, in int16 and less its zero point. A result is
// then one dot product, in the form for which processors have an instruction.
#include "core/quantize/int8_convolution.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/quantize/vectors.h"
#include "core/tosa/ops.h"

namespace paddock::quantize {
namespace {

constexpr std::int64_t kPixelsAtOnce = 4;
constexpr std::int64_t kLanes = 16;

// Rows of equal length, which zeros fill up to whole vectors.
class Rows {
 public:
  Rows(std::int64_t count, std::int64_t length)
      : vectors_((length + kLanes - 1) / kLanes), values_(count * vectors_ * kLanes) {}

  std::int64_t padded_length() const { return vectors_ * kLanes; }
  std::int16_t* operator[](std::int64_t row) { return &values_[row * padded_length()]; }
  const std::int16_t* operator[](std::int64_t row) const { return &values_[row * padded_length()]; }

 private:
  std::int64_t vectors_;
  std::vector<std::int16_t> values_;
};

void copy_centred(const std::int8_t* codes, std::int64_t count, std::int64_t zero_point,
                  std::int16_t* out) {
  std::transform(codes, codes + count, out,
                 [zero = static_cast<std::int16_t>(zero_point)](std::int8_t code) -> std::int16_t {
                   return static_cast<std::int16_t>(code - zero);
                 });
}

class Windows {
 public:
  Windows(ir::Value node, const ir::Tensor& input)
      : conv_(tosa::conv_attributes(node)),
        codes_(input.as<std::int8_t>().data()),
        input_(input.shape()),
        filters_(node.operand(1).shape()),
        output_(node.shape()) {}

  void copy(std::int64_t pixel, std::int16_t* out) const {
    const std::int64_t channels = input_[3];
    const std::int64_t image = pixel / (output_[1] * output_[2]);
    const std::int64_t top = pixel / output_[2] % output_[1] * conv_.stride[0] - conv_.pad[0];
    const std::int64_t left = pixel % output_[2] * conv_.stride[1] - conv_.pad[2];
    for (std::int64_t i = 0; i < filters_[1]; ++i) {
      const std::int64_t y = top + i * conv_.dilation[0];
      for (std::int64_t j = 0; j < filters_[2]; ++j, out += channels) {
        const std::int64_t x = left + j * conv_.dilation[1];
        if (y < 0 || y >= input_[1] || x < 0 || x >= input_[2]) {
          std::fill_n(out, channels, 0);
        } else {
          copy_centred(codes_ + ((image * input_[1] + y) * input_[2] + x) * channels, channels,
                       conv_.input_zp, out);
        }
      }
    }
  }

 private:
  tosa::Conv conv_;
  const std::int8_t* codes_;
  const ir::Shape& input_;
  const ir::Shape& filters_;
  const ir::Shape& output_;
};

// out[pixel, channel] = bias[channel] + the dot product of windows[pixel] and filters[channel].
PADDOCK_WIDEST_VECTORS void multiply_rows(const Rows& windows, const Rows& filters,
                                          std::span<const std::int32_t> bias, std::int32_t* out) {
  const std::int64_t length = filters.padded_length();
  const std::int16_t* values = windows[0];
  for (std::int64_t channel = 0; channel < std::ssize(bias); ++channel) {
    const std::int16_t* filter = filters[channel];
    std::array<std::int32_t, kPixelsAtOnce> sums{};
    for (std::int64_t i = 0; i < length; ++i) {
      for (std::int64_t pixel = 0; pixel < kPixelsAtOnce; ++pixel)
        sums[pixel] += values[pixel * length + i] * filter[i];
    }
    for (std::int64_t pixel = 0; pixel < kPixelsAtOnce; ++pixel)
      out[pixel * std::ssize(bias) + channel] = sums[pixel] + bias[channel];
  }
}

std::int64_t pixels_of(ir::Value node) { return node.type().elements() / node.dim(3); }

}  // namespace

bool is_int8_convolution(ir::Value node) {
  return node.is(tosa::kConv2d) && node.operand(0).dtype() == ir::Dtype::Int8 &&
         pixels_of(node) >= kPixelsAtOnce;
}

ir::Tensor evaluate_int8_convolution(ir::Value node, std::span<const ir::Tensor> operands) {
  const std::int64_t channels = node.dim(3);
  const std::int64_t taps = operands[1].elements() / channels;
  const std::int64_t weight_zp = tosa::conv_attributes(node).weight_zp;
  Rows filters(channels, taps);
  for (std::int64_t channel = 0; channel < channels; ++channel)
    copy_centred(&operands[1].as<std::int8_t>()[channel * taps], taps, weight_zp, filters[channel]);
  const std::span<const std::int32_t> given = operands[2].as<std::int32_t>();
  std::vector<std::int32_t> bias(given.begin(), given.end());
  bias.resize(channels, given[0]);

  const Windows windows(node, operands[0]);
  const std::int64_t pixels = pixels_of(node);
  Rows some(kPixelsAtOnce, taps);
  Bytes result(node.type().size_bytes());
  for (std::int64_t next = 0; next < pixels; next += kPixelsAtOnce) {
    const std::int64_t first = std::min(next, pixels - kPixelsAtOnce);  // The last ones overlap.
    for (std::int64_t i = 0; i < kPixelsAtOnce; ++i) windows.copy(first + i, some[i]);
    multiply_rows(some, filters, bias,
                  reinterpret_cast<std::int32_t*>(result.data()) + first * channels);
  }
  return {node.dtype(), node.shape(), std::move(result)};
}

}  // namespace paddock::quantize
