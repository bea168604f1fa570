// A fully connected layer with int16 results.
#include <algorithm>
#include <cstdint>

#include "core/runtime/fused.h"
#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/dot_products.h"
#include "core/runtime/kernels/filters.h"

namespace paddock::runtime {
namespace simd {
namespace {

// With kBlocks, the depth is known to take that many.
template <Rounding kRounding, std::int32_t kBlocks>
[[gnu::noinline]] void connect_gates(const Operands& operands, const std::int8_t* patch) {
  const auto& gates = operands.parameters<Gates>();
  const std::int32_t depth = kBlocks > 0 ? kBlocks * kBlockWeights : gates.depth;
  const Words low = splat(gates.narrowing.min);
  const Words high = splat(gates.narrowing.max);
  const std::int8_t* weights = operands.at(1);
  const auto* group = operands.at<const FilterGroup<std::int32_t>>(2);
  auto* result = operands.at<std::int16_t>(3);
  PADDOCK_NO_UNROLL
  for (std::int32_t left = operands.size(3) / 2; left > 0; left -= kGroupFilters) {
    const auto [sums] =
        dot_products<std::int32_t, 1, kGroupFilters, kBlocks>(patch, 0, weights, depth);
    Quad quad;
    quad.set_even(sums[0], sums[2]);
    quad.set_odd(sums[1], sums[3]);
    PADDOCK_UNROLL
    for (std::int32_t lane = 0; lane < kGroupFilters; lane += kLanes) {
      if (lane >= left) break;
      const Words x =
          scale<kRounding>(add(quad.from(lane), load(&group->bias[lane])),
                           load(&group->multiplier[lane]), load(&group->exponent[lane]));
      store(result + lane, min(max(x, low), high), first_lanes(left));
    }
    weights += group_size(depth);
    result += kGroupFilters;
    ++group;
  }
}

template <Rounding kRounding>
Status compute_gates(const Operands& operands) {
  const auto& gates = operands.parameters<Gates>();
  // Whole blocks are read, which must not reach beyond the source.
  std::int8_t* patch = operands.at(4);
  copy_bytes(operands.at(0) + gates.source_offset, patch, gates.depth);
  if constexpr (kHasHelium) {
    if (gates.depth <= 2 * kBlockWeights) {
      (gates.depth <= kBlockWeights ? connect_gates<kRounding, 1>
                                    : connect_gates<kRounding, 2>)(operands, patch);
      return Status::Ok;
    }
  }
  connect_gates<kRounding, 0>(operands, patch);
  return Status::Ok;
}

}  // namespace
}  // namespace simd

PADDOCK_IN_BOTH_ROUNDINGS(gates, simd::compute_gates<kRounding>(operands))

}  // namespace paddock::runtime
