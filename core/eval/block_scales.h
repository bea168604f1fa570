// Finds the integers behind float weights.
//
// A model whose weights alone are quantized computes in float, and each format has its own ways to
// spell that. Folding turns them all into float constants, which every pass understands. What is
// left of the quantization is that each block of weights holds small multiples of one scale, and
// from that a back end gets the integers back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace paddock::eval {

// Weight i is (codes[i] - zero_points[i / block]) * scales[i / block].
struct BlockScaled {
  int bits = 8;  // Of a code: 4 or 8.
  std::int64_t block = 0;
  std::vector<std::int8_t> codes;
  std::vector<float> scales;
  std::vector<std::int8_t> zero_points;
  // Otherwise a weight may be a few roundings off, as after a batch norm was folded into it.
  bool is_exact = true;
};

// `weights` are rows of `depth`, and a block is a whole row or divides `channels`, which divides
// the depth. Nothing for ordinary floats, and for weights too few to be worth packing.
std::optional<BlockScaled> find_block_scales(std::span<const float> weights, std::int64_t depth,
                                             std::int64_t channels);

}  // namespace paddock::eval
