#include "core/transforms/quantize/weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/eval/vectors.h"
#include "core/ir/aten/build.h"
#include "core/support/error.h"

namespace paddock::quantize {
namespace {

using ir::Dtype;
using ir::Tensor;
using ir::Value;

constexpr std::int64_t kPatchesPerTap = 16;

// The integers that a weight may be.
struct Codes {
  float least;
  float most;
};

constexpr Codes kInt8{-127, 127};
constexpr Codes kInt4{-8, 7};

// The values under a layer's kernel at one of its output positions, in the order of its weights.
class PatchReader {
 public:
  PatchReader(Value layer, const Tensor& input) : layer_(layer), values_(input.as<float>()) {}

  std::int64_t positions() const { return layer_.type().elements() / layer_.operand(1).dim(0); }

  void read(std::int64_t position, std::span<float> patch) const {
    if (layer_.is(aten::kLinear)) {
      std::ranges::copy(values_.subspan(position * patch.size(), patch.size()), patch.begin());
    } else {
      read_window(position, patch);
    }
    std::ranges::replace_if(patch, [](float x) { return !std::isfinite(x); }, 0.0F);
  }

 private:
  static constexpr std::int64_t kPadding = -1;

  void read_window(std::int64_t position, std::span<float> patch) const {
    const Value input = layer_.operand(0);
    const std::int64_t pixels = aten::span_of(layer_.shape(), 2, layer_.rank());
    const std::int64_t plane = aten::span_of(input.shape(), 2, input.rank());
    const ir::Ints offsets = offsets_under(position % pixels);
    const float* values = &values_[position / pixels * input.dim(1) * plane];
    for (auto to = patch.begin(); to != patch.end(); values += plane) {
      for (const std::int64_t offset : offsets) *to++ = offset == kPadding ? 0 : values[offset];
    }
  }

  // The offset of each tap within a plane of the input.
  ir::Ints offsets_under(std::int64_t pixel) const {
    const aten::Window window = aten::Window::of(layer_);
    const bool is_transposed = layer_.is(aten::kTransposedConvolution);
    ir::Ints offsets{0};
    for (std::int64_t i = 0; i < std::ssize(window.kernel); ++i) {
      const std::int64_t size = layer_.operand(0).dim(2 + i);
      const std::int64_t at =
          pixel / aten::span_of(layer_.shape(), 3 + i, layer_.rank()) % layer_.dim(2 + i);
      ir::Ints longer;
      for (const std::int64_t outer : offsets) {
        for (std::int64_t tap = 0; tap < window.kernel[i]; ++tap) {
          const std::int64_t shift = tap * window.dilation[i] - window.before[i];
          const std::int64_t stride = window.stride[i];
          const std::int64_t from = is_transposed ? (at - shift) / stride : at * stride + shift;
          const bool is_inside = outer != kPadding && from >= 0 && from < size &&
                                 (!is_transposed || (at - shift) % stride == 0);
          longer.push_back(is_inside ? outer * size + from : kPadding);
        }
      }
      offsets = std::move(longer);
    }
    return offsets;
  }

  Value layer_;
  std::span<const float> values_;
};

PADDOCK_WIDEST_VECTORS void add_products(std::span<const float> x, float* triangle) {
  for (std::size_t row = 0; row < x.size(); triangle += ++row) {
    const float factor = x[row];
    if (factor == 0) continue;
    for (std::size_t column = 0; column <= row; ++column) triangle[column] += factor * x[column];
  }
}

constexpr std::int64_t triangle_size(std::int64_t rows) { return rows * (rows + 1) / 2; }

// The least that clip nothing.
std::vector<double> channel_scales(const Tensor& reals, Codes codes) {
  const std::span<const float> weights = reals.as<float>();
  const std::size_t channels = reals.shape()[0];
  const std::size_t row = weights.size() / channels;
  std::vector<double> scales;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    float scale = 0;
    for (const float weight : weights.subspan(channel * row, row)) {
      if (!std::isfinite(weight)) throw bad_input("a weight is {}", weight);
      scale = std::max(scale, weight / (weight < 0 ? codes.least : codes.most));
    }
    scales.push_back(scale);
  }
  // An empty channel has only its bias, which any usual scale serves.
  constexpr double kEmpty = 0x1p-100;
  const double largest = std::ranges::max(scales);
  std::ranges::replace_if(
      scales, [](double scale) { return scale < kEmpty; }, largest < kEmpty ? 0x1p-14 : largest);
  return scales;
}

// Rounds one block of one output channel, from its last weight to its first. Returns the squared
// error that this adds to the output, in steps.
PADDOCK_WIDEST_VECTORS float round_block(std::span<const float> reals, float inverse_scale,
                                         Codes codes, const float* factor, std::int8_t* integers) {
  constexpr float kFurthestMove = 2;  // In steps. The samples are not all that is to come.
  std::array<float, PatchMoments::kBlock> carried{};
  float squares = 0;
  for (auto tap = std::ssize(reals); tap-- > 0;) {
    const float* row = factor + triangle_size(tap);
    const float real = reals[tap] * inverse_scale;
    const float move = std::clamp(-carried[tap] / row[tap], -kFurthestMove, kFurthestMove);
    // A pruned weight stays zero.
    const float integer =
        real == 0 ? 0 : std::clamp(std::nearbyint(real + move), codes.least, codes.most);
    integers[tap] = static_cast<std::int8_t>(integer);
    const float error = integer - real;
    for (std::int64_t before = 0; before < tap; ++before) carried[before] += error * row[before];
    const float left = carried[tap] + error * row[tap];
    squares += left * left;
  }
  return squares;
}

struct Rounded {
  Weights weights;
  std::vector<double> squared_errors;  // Of each output channel.
};

Rounded round_with(const std::vector<double>& scales, Codes codes, const Tensor& reals,
                   const PatchMoments& moments) {
  const std::span<const float> weights = reals.as<float>();
  const std::int64_t channels = reals.shape()[0];
  const std::int64_t taps = reals.elements() / channels;
  const std::int64_t per_group = channels / moments.groups();

  Bytes bytes(weights.size());
  auto* integers = reinterpret_cast<std::int8_t*>(bytes.data());
  std::vector<double> mean_errors(channels);
  std::vector<double> squared_errors(channels);
  for (std::int64_t group = 0; group < moments.groups(); ++group) {
    for (std::int64_t first = 0; first < taps; first += PatchMoments::kBlock) {
      const std::int64_t size = std::min(PatchMoments::kBlock, taps - first);
      const std::vector<float> factor = moments.factor(group, first);
      std::vector<double> means;
      for (std::int64_t i = 0; i < size; ++i) means.push_back(moments.mean(group, first + i));
      for (std::int64_t channel = group * per_group; channel < (group + 1) * per_group; ++channel) {
        const std::int64_t start = channel * taps + first;
        squared_errors[channel] +=
            scales[channel] * scales[channel] *
            round_block(weights.subspan(start, size), static_cast<float>(1 / scales[channel]),
                        codes, factor.data(), integers + start);
        for (std::int64_t i = 0; i < size; ++i)
          mean_errors[channel] +=
              (integers[start + i] * scales[channel] - weights[start + i]) * means[i];
      }
    }
  }
  const ir::Quantization each{scales, ir::Ints(channels), 0, -127, 127};
  return {{{Dtype::Int8, reals.shape(), std::move(bytes)},
           {Dtype::Int8, reals.shape(),
            std::make_shared<ir::Quantization>(
                aten::select_channels(each, 0, ir::identity_permutation(channels)))},
           std::move(mean_errors)},
          std::move(squared_errors)};
}

}  // namespace

PatchMoments::PatchMoments(Value layer, std::int64_t uses)
    : groups_(groups_of(layer)),
      taps_(layer.operand(1).type().elements() / layer.operand(1).dim(0)),
      block_(std::min(taps_, kBlock)),
      patches_per_use_(static_cast<double>(kPatchesPerTap * (block_ + kPatchesPerTap)) /
                       static_cast<double>(uses)),
      sums_(groups_ * taps_),
      products_(block_offset(groups_, 0)) {}

std::int64_t PatchMoments::groups_of(Value layer) {
  return layer.is(aten::kDepthwiseConvolution) ? layer.operand(0).dim(1) : 1;
}

std::size_t PatchMoments::block_offset(std::int64_t group, std::int64_t tap) const {
  const std::int64_t blocks = (taps_ + block_ - 1) / block_;
  return (group * blocks + tap / block_) * triangle_size(block_);
}

void PatchMoments::add(Value layer, const Tensor& input) {
  const PatchReader reader(layer, input);
  const auto positions = static_cast<double>(reader.positions());
  const bool takes_all = patches_per_use_ >= positions;
  std::vector<float> patch(sums_.size());
  patches_due_ += std::min(patches_per_use_, positions);
  for (std::int64_t i = 0; static_cast<double>(patches_) < patches_due_; ++i, ++patches_) {
    // Multiples of the golden ratio spread evenly, and fall in step with no row's length.
    const double spread = std::fmod(static_cast<double>(patches_) * std::numbers::phi, 1);
    reader.read(takes_all ? i : static_cast<std::int64_t>(spread * positions), patch);
    std::ranges::transform(sums_, patch, sums_.begin(), std::plus{});
    for (std::int64_t group = 0; group < groups_; ++group) {
      for (std::int64_t tap = 0; tap < taps_; tap += block_) {
        add_products(std::span(patch).subspan(group * taps_ + tap, std::min(block_, taps_ - tap)),
                     &products_[block_offset(group, tap)]);
      }
    }
  }
}

double PatchMoments::mean(std::int64_t group, std::int64_t tap) const {
  return sums_[group * taps_ + tap] / static_cast<double>(patches_);
}

std::vector<float> PatchMoments::factor(std::int64_t group, std::int64_t tap) const {
  const std::int64_t size = std::min(block_, taps_ - tap);
  const float* products = &products_[block_offset(group, tap)];
  std::vector<double> lower(products, products + triangle_size(size));
  const auto at = [&](std::int64_t row, std::int64_t column) -> double& {
    return lower[triangle_size(row) + column];
  };

  // Few patches show correlations that are not there, so the diagonal is given more weight.
  constexpr double kDamping = 0.01;
  const double doubt = static_cast<double>(size) / static_cast<double>(2 * patches_);
  double mean = 0;
  for (std::int64_t i = 0; i < size; ++i) mean += at(i, i) / static_cast<double>(size);
  const bool is_usable = std::isnormal(mean);
  for (double& product : lower) product = is_usable ? product / mean : 0;
  for (std::int64_t i = 0; i < size; ++i) at(i, i) += doubt * at(i, i) + kDamping;

  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t column = 0; column <= row; ++column) {
      double rest = at(row, column);
      for (std::int64_t i = 0; i < column; ++i) rest -= at(row, i) * at(column, i);
      at(row, column) =
          column < row ? rest / at(column, column) : std::sqrt(std::max(rest, kDamping / 2));
    }
  }
  return {lower.begin(), lower.end()};
}

Tensor Weights::reals() const {
  const std::vector<double>& scales = type.quantization->scales;
  const std::span<const std::int8_t> steps = integers.as<std::int8_t>();
  const std::size_t row = steps.size() / scales.size();
  Bytes bytes(steps.size() * sizeof(float));
  auto* real = reinterpret_cast<float*>(bytes.data());
  for (std::size_t channel = 0; channel < scales.size(); ++channel) {
    for (const std::int8_t step : steps.subspan(channel * row, row))
      *real++ = static_cast<float>(step * scales[channel]);
  }
  return {Dtype::Float32, integers.shape(), std::move(bytes)};
}

Weights round_weights(const Tensor& reals, const PatchMoments& moments) {
  return round_with(channel_scales(reals, kInt8), kInt8, reals, moments).weights;
}

// With so few steps it pays to clip the largest weights, and how far is found by trying.
Weights round_to_int4(const Tensor& reals, const PatchMoments& moments) {
  const std::vector<double> widest = channel_scales(reals, kInt4);
  std::vector<double> best = widest;
  std::vector<double> least_errors(widest.size(), INFINITY);
  for (const float share : {1.0F, 0.92F, 0.84F, 0.76F, 0.68F, 0.6F, 0.5F, 0.4F}) {
    std::vector<double> scales = widest;
    for (double& scale : scales) scale = static_cast<float>(scale) * share;
    const std::vector<double> errors = round_with(scales, kInt4, reals, moments).squared_errors;
    for (std::size_t channel = 0; channel < scales.size(); ++channel) {
      if (errors[channel] >= least_errors[channel]) continue;
      least_errors[channel] = errors[channel];
      best[channel] = scales[channel];
    }
  }
  return round_with(best, kInt4, reals, moments).weights;
}

Tensor corrected_bias(const Tensor& bias, const Weights& weights) {
  constexpr double kLargestShare = 1.0 / 32;
  if (bias.elements() > 1 && bias.is_uniform()) return bias;
  std::vector<double> values = bias.reals();
  for (std::size_t channel = 0; channel < values.size(); ++channel) {
    const double most = kLargestShare * std::abs(values[channel]);
    values[channel] -= std::clamp(weights.mean_errors[channel], -most, most);
  }
  return Tensor::from_reals(Dtype::Float32, bias.shape(), values);
}

}  // namespace paddock::quantize
