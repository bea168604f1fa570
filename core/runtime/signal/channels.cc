// The filter bank and the routines after it, on uint32. A uint64 is two words, the low one first.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/runtime/signal/formulas.h"
#include "core/runtime/signal/signal.h"
#include "core/runtime/simd/inline.h"

#ifdef __ARM_FEATURE_MVE
#include <arm_mve.h>
#endif

namespace paddock::runtime::signal {
namespace {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

uint64_t weighted_sum(const uint32_t* x, const uint32_t* weights, int32_t count) {
  uint64_t sum = 0;
#ifdef __ARM_FEATURE_MVE
  for (; count > 0; count -= 4, x += 4, weights += 4) {
    const mve_pred16_t on = vctp32q(count);
    sum = vmlaldavaq_p_u32(sum, vldrwq_z_u32(x, on), vldrwq_z_u32(weights, on), on);
  }
#else
  for (int32_t at = 0; at < count; ++at) sum += wide_product(x[at], weights[at]);
#endif
  return sum;
}

// Rounded down, of at least 2^30. Newton's steps come from above.
uint32_t root_of_word(uint32_t x) {
  uint32_t root = (x >> 17) + (1U << 15);
  for (int step = 0; step < 3; ++step) root = (root + x / root) / 2;
  root = std::min<uint32_t>(root, UINT16_MAX);
  return root * root > x ? root - 1 : root;
}

// Rounded to the nearest, but no wider than half of the narrowest type that holds x.
uint32_t root_of(uint64_t x) {
  if (x == 0) return 0;
  const int spare_bits = std::countl_zero(x) / 2;
  const uint64_t normal = x << 2 * spare_bits;
  const uint32_t high = normal >> 32;
  const uint32_t upper = root_of_word(high);
  // One more of Newton's steps gives the lower half of the root, or one too many.
  const uint32_t rest = (high - upper * upper) << 15 | static_cast<uint32_t>(normal) >> 17;
  uint32_t root = (upper << 16 | std::min<uint32_t>(rest / upper, UINT16_MAX)) >> spare_bits;
  if (wide_product(root, root) > x) --root;
  const uint32_t widest = x > UINT32_MAX ? UINT32_MAX : UINT16_MAX;
  return x - wide_product(root, root) > root && root != widest ? root + 1 : root;
}

auto table_at(const std::int16_t* entries) {
  return [entries](uint32_t index) -> uint32_t { return entries[index]; };
}

}  // namespace

void filter_bank(const Call& call) {
  const auto& bank = call.parameters<FilterBank>();
  const auto* bands = Call::table_after<FilterBank::Band>(bank);
  const auto* weights = reinterpret_cast<const uint32_t*>(bands + bank.channels);
  const uint32_t* energies = call.at<uint32_t>(0);
  auto* result = call.at<uint32_t>(1);
  PADDOCK_NO_UNROLL
  for (int32_t channel = 0; channel < bank.channels; ++channel) {
    const auto [start, width] = bands[channel];
    const uint64_t sum = weighted_sum(energies + start, weights, width);
    weights += width;
    *result++ = word_from(sum, 0);
    *result++ = word_from(sum, 32);
  }
}

void square_root(const Call& call) {
  const int32_t channels = call.parameters<Elements>().count;
  const uint32_t* words = call.at<uint32_t>(0);
  const uint32_t shift = *call.at<uint32_t>(1) & 31;
  auto* result = call.at<uint32_t>(2);
  PADDOCK_NO_UNROLL
  for (int32_t at = 0; at < channels; ++at)
    result[at] = root_of(uint64_t{words[2 * at + 1]} << 32 | words[2 * at]) >> shift;
}

void noise_estimate(const Call& call) {
  const auto by = call.parameters<NoiseEstimate>();
  const uint32_t* x = call.at<uint32_t>(0);
  const uint32_t* noise = call.at<uint32_t>(1);
  auto* result = call.at<uint32_t>(2);
  PADDOCK_NO_UNROLL
  for (int32_t at = 0; at < by.channels; ++at) {
    result[at] =
        next_noise(by, x[at], noise[at], by.signal_weights[at & 1], by.noise_weights[at & 1]);
  }
}

void subtraction(const Call& call) {
  const auto by = call.parameters<Subtraction>();
  const uint32_t* x = call.at<uint32_t>(0);
  const uint32_t* noise = call.at<uint32_t>(1);
  auto* result = call.at<uint32_t>(2);
  PADDOCK_NO_UNROLL
  for (int32_t at = 0; at < by.channels; ++at) result[at] = without_noise(by, x[at], noise[at]);
}

void gain_control(const Call& call) {
  const auto by = call.parameters<GainControl>();
  const uint32_t* x = call.at<uint32_t>(0);
  const uint32_t* noise = call.at<uint32_t>(1);
  const auto gains = table_at(call.at<std::int16_t>(2));
  auto* result = call.at<uint32_t>(3);
  PADDOCK_NO_UNROLL
  for (int32_t at = 0; at < by.channels; ++at)
    result[at] = gain_controlled(by, x[at], noise[at], gains);
}

void logarithm(const Call& call) {
  const auto& by = call.parameters<Logarithm>();
  const auto corrections = table_at(Call::table_after<std::int16_t>(by));
  const uint32_t* x = call.at<uint32_t>(0);
  auto* result = call.at<std::int16_t>(1);
  PADDOCK_NO_UNROLL
  for (int32_t at = 0; at < by.channels; ++at)
    result[at] = static_cast<std::int16_t>(scaled_logarithm(by, x[at], corrections));
}

}  // namespace paddock::runtime::signal
