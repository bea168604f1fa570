#include "core/eval/block_scales.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace paddock::eval {
namespace {

using WeightSpan = std::span<const float>;

constexpr std::int64_t kFewestWeights = 256;
constexpr std::int64_t kShortestBlock = 8;

bool is_nearly_multiple(float weight, float scale) {
  constexpr float kRoundings = 6 * 0x1p-24F;
  return std::abs(weight - std::rint(weight / scale) * scale) <= kRoundings * std::abs(weight);
}

// A quotient of the largest weight may be a few floats away from the scale that made them all.
std::optional<float> exact_scale_near(float scale, WeightSpan weights) {
  for (const int distance : {0, -1, 1, -2, 2}) {
    const auto near = std::bit_cast<float>(std::bit_cast<std::int32_t>(scale) + distance);
    const auto is_multiple = [&](float weight) {
      return std::rint(weight / near) * near == weight;
    };
    if (std::ranges::all_of(weights, is_multiple)) return near;
  }
  return std::nullopt;
}

// Tries each number of steps that the largest weight may be. Returns whether one suits the block.
bool add_block(WeightSpan weights, BlockScaled& all) {
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }))
    return false;
  const auto [least, most] = std::ranges::minmax(weights);
  const float largest = std::max(-least, most);
  const float half = all.bits == 4 ? 8 : 128;
  std::optional<float> found;
  bool is_exact = largest == 0;
  for (int steps = 1; steps < 2 * half && !is_exact; ++steps) {
    const float scale = largest / static_cast<float>(steps);
    if (!std::isnormal(scale) || std::rint((most - least) / scale) >= 2 * half) break;
    if (!std::ranges::all_of(weights, [&](float x) { return is_nearly_multiple(x, scale); }))
      continue;
    const std::optional<float> exact = exact_scale_near(scale, weights);
    is_exact = exact.has_value();
    if (is_exact || !found) found = exact.value_or(scale);
  }
  if (!found && largest != 0) return false;

  const float scale = found.value_or(1);
  const float zero_point =
      std::clamp(0.0F, -half - std::rint(least / scale), half - 1 - std::rint(most / scale));
  for (const float weight : weights)
    all.codes.push_back(static_cast<std::int8_t>(std::rint(weight / scale) + zero_point));
  all.scales.push_back(scale);
  all.zero_points.push_back(static_cast<std::int8_t>(zero_point));
  all.is_exact &= is_exact;
  return true;
}

std::optional<BlockScaled> in_blocks(WeightSpan weights, int bits, std::int64_t block) {
  BlockScaled all{.bits = bits, .block = block};
  for (; !weights.empty(); weights = weights.subspan(block)) {
    if (!add_block(weights.first(block), all)) return std::nullopt;
  }
  return all;
}

// As in the layers with which the compiler sums and picks. Those are not the model's weights.
bool have_one_magnitude(WeightSpan weights) {
  const float largest = std::abs(std::ranges::max(weights, {}, [](float x) { return x * x; }));
  return std::ranges::all_of(weights, [&](float x) { return x == 0 || std::abs(x) == largest; });
}

}  // namespace

std::optional<BlockScaled> find_block_scales(WeightSpan weights, std::int64_t depth,
                                             std::int64_t channels) {
  if (std::ssize(weights) < kFewestWeights || depth < kShortestBlock) return std::nullopt;
  std::vector<std::int64_t> blocks{depth};
  for (std::int64_t count = 1; channels / count >= kShortestBlock; ++count) {
    if (channels % count == 0 && channels / count < depth) blocks.push_back(channels / count);
  }
  for (const int bits : {4, 8}) {
    for (const std::int64_t block : blocks) {
      if (std::optional<BlockScaled> found = in_blocks(weights, bits, block))
        return have_one_magnitude(weights) ? std::nullopt : std::move(found);
    }
  }
  return std::nullopt;
}

}  // namespace paddock::eval
