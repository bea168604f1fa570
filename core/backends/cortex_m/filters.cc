#include "core/backends/cortex_m/filters.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <vector>

#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

using runtime::kBlockWeights;
using runtime::kFloatGroupFilters;
using runtime::kGroupFilters;

// Calls visit(x, y, the weights of the channels there) for each tap of a filter, in a patch's
// order.
template <typename T, typename Visit>
void for_each_tap(ir::Value node, const Window& window, std::int64_t filter, Visit visit) {
  const std::span weights = node.operand(1).constant()->as<T>();
  const bool one_channel = node.is(tosa::kDepthwiseConv2d);
  const std::int64_t first = one_channel ? filter : filter * std::ssize(weights) / window.filters;
  const auto tap = [](const WindowAxis& axis, std::int64_t index) {
    return (axis.tap_pitch < 0 ? index - (axis.taps - 1) : index) * axis.tap_pitch;
  };
  for (std::int64_t x = 0; x < window.x.taps; ++x) {
    for (std::int64_t y = 0; y < window.y.taps; ++y) {
      visit(x, y,
            weights.subspan(first + tap(window.x, x) + tap(window.y, y),
                            one_channel ? 1 : window.channels));
    }
  }
}

template <typename Sum>
PackedFilters pack_groups(const Narrowed& narrowed, const Window& window) {
  const ir::Value node = narrowed.source;
  const ir::Ints biases = node.operand(2).constant()->ints();
  const auto zero_point = static_cast<std::int8_t>(tosa::conv_attributes(node).weight_zp);
  const std::int64_t blocks = window.patch_blocks();
  std::vector<runtime::FilterGroup<Sum>> groups(window.filter_groups());
  std::vector<std::int8_t> weights(groups.size() * kGroupFilters * blocks * kBlockWeights);

  for (std::int64_t filter = 0; filter < window.filters; ++filter) {
    const auto [group, lane] = std::lldiv(filter, kGroupFilters);
    const std::vector<std::int8_t> patch = patch_weights(node, window, filter, zero_point);
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t slot = (group * blocks + block) * kGroupFilters + lane;
      std::copy_n(patch.begin() + block * kBlockWeights, kBlockWeights,
                  weights.begin() + slot * kBlockWeights);
    }
    // Padding holds the zero point, so the same correction serves every patch.
    const std::int64_t total =
        std::accumulate(patch.begin(), patch.end(), -zero_point * window.patch_size());
    const runtime::Scaling scaling = narrowed.scaling(filter);
    groups[group].bias.at(lane) =
        static_cast<Sum>(biases[biases.size() > 1 ? filter : 0] - window.zero_point * total);
    groups[group].multiplier.at(lane) = scaling.multiplier;
    groups[group].exponent.at(lane) = scaling.exponent;
  }
  Bytes constants = array_bytes(groups);
  if (zero_point != 0)
    std::ranges::copy(struct_bytes(int32(zero_point)), std::back_inserter(constants));
  return {{{.data = array_bytes(weights)}, {.data = std::move(constants)}}};
}

}  // namespace

std::vector<std::int8_t> patch_weights(ir::Value node, const Window& window, std::int64_t filter,
                                       std::int8_t zero_point) {
  const bool multiplies = node.is(tosa::kDepthwiseConv2d) && !window.depthwise;
  const std::int64_t first_channel = multiplies ? filter / (window.filters / window.channels) : 0;
  std::vector<std::int8_t> patch(window.patch_blocks() * kBlockWeights);
  std::fill_n(patch.begin(), window.patch_size(), zero_point);
  for_each_tap<std::int8_t>(node, window, filter, [&](auto x, auto y, auto weights) {
    const std::int64_t place = x * window.x.dilation * window.y.extent() + y * window.y.dilation;
    std::ranges::copy(weights, patch.begin() + place * window.patch_channels() + first_channel);
  });
  return patch;
}

PackedFilters pack_integer_filters(const Narrowed& narrowed, const Window& window) {
  return window.width == 1 ? pack_groups<std::int32_t>(narrowed, window)
                           : pack_groups<std::int64_t>(narrowed, window);
}

Bytes as_int4_filters(ByteView weights, std::int64_t blocks) {
  constexpr std::int64_t kHalf = kGroupFilters / 2;
  Bytes bytes;
  for (; !weights.empty(); weights = weights.subspan(blocks * kGroupFilters * kBlockWeights)) {
    for (std::int64_t filter = 0; filter < kHalf; ++filter) {
      for (std::int64_t block = 0; block < blocks; ++block) {
        const ByteView low = weights.subspan((block * kGroupFilters + filter) * kBlockWeights);
        for (std::int64_t i = 0; i < kBlockWeights; ++i)
          bytes.push_back((low[i] & std::byte{0xF}) | low[kHalf * kBlockWeights + i] << 4);
      }
    }
  }
  return bytes;
}

PackedFilters pack_float_filters(ir::Value convolution, const Window& window) {
  const std::span given = convolution.operand(2).constant()->as<float>();
  const std::int64_t depth = convolution.operand(1).type().elements() / window.filters;
  std::vector<float> biases(runtime::round_up(int32(window.filters), kFloatGroupFilters));
  std::vector<float> weights(biases.size() * depth);
  for (std::int64_t filter = 0; filter < window.filters; ++filter) {
    biases[filter] = given[given.size() > 1 ? filter : 0];
    const auto [group, lane] = std::lldiv(filter, kFloatGroupFilters);
    std::int64_t row = group * depth;
    for_each_tap<float>(convolution, window, filter, [&](auto, auto, auto tap) {
      for (const float weight : tap) weights[row++ * kFloatGroupFilters + lane] = weight;
    });
  }
  return {{{.data = array_bytes(weights)}, {.data = array_bytes(biases)}}};
}

}  // namespace paddock::cortex_m
