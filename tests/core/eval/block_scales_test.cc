#include "core/eval/block_scales.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

namespace paddock::eval {
namespace {

constexpr std::int64_t kDepth = 64;

class BlockScales : public testing::Test {
 protected:
  // Any block may leave its extreme codes unused, and some are all zeros.
  std::vector<float> draw(int bits, std::int64_t block) {
    std::uniform_int_distribution code(-(1 << (bits - 1)), (1 << (bits - 1)) - 1);
    std::vector<float> weights;
    while (weights.size() < 100 * kDepth) {
      const float scale = random_() % 20 == 0 ? 0 : std::lognormal_distribution(-5.0F)(random_);
      const int zero_point = code(random_);
      for (std::int64_t i = 0; i < block; ++i)
        weights.push_back(static_cast<float>(code(random_) - zero_point) * scale);
    }
    return weights;
  }

  static std::vector<float> floats_of(const BlockScaled& found) {
    std::vector<float> weights;
    for (std::size_t i = 0; i < found.codes.size(); ++i) {
      EXPECT_LT(std::abs(found.codes[i] + 0.5), 1 << (found.bits - 1));
      weights.push_back(static_cast<float>(found.codes[i] - found.zero_points[i / found.block]) *
                        found.scales[i / found.block]);
    }
    return weights;
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc51-cpp)
};

TEST_F(BlockScales, AreFoundExactly) {
  for (const int bits : {4, 8}) {
    for (const std::int64_t block : {8, 16, 32, 64}) {
      const std::vector<float> weights = draw(bits, block);
      const BlockScaled found = find_block_scales(weights, kDepth, kDepth).value();
      EXPECT_EQ(std::pair(found.bits, found.block), std::pair(bits, block));
      EXPECT_TRUE(found.is_exact);
      EXPECT_EQ(floats_of(found), weights);
    }
  }
}

TEST_F(BlockScales, OutlastAFoldedFactor) {
  std::vector<float> weights = draw(4, 32);
  for (float& weight : weights) weight *= -1.2345F;
  const BlockScaled found = find_block_scales(weights, kDepth, kDepth).value();
  EXPECT_EQ(std::pair(found.bits, found.block), std::pair(4, std::int64_t{32}));
  EXPECT_FALSE(found.is_exact);
  for (std::size_t i = 0; const float weight : floats_of(found))
    EXPECT_FLOAT_EQ(weight, weights[i++]);
}

TEST_F(BlockScales, AreNotFoundIfOneWeightIsOff) {
  for (const float last : {0.123456F, INFINITY, NAN}) {
    std::vector<float> weights = draw(8, kDepth);
    weights.back() = last;
    EXPECT_FALSE(find_block_scales(weights, kDepth, kDepth)) << last;
  }
}

TEST_F(BlockScales, AreNotFoundInALayerThatOnlySums) {
  EXPECT_FALSE(find_block_scales(std::vector(10 * kDepth, 0.25F), kDepth, kDepth));
}

}  // namespace
}  // namespace paddock::eval
