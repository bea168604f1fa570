#include "core/backends/cortex_m/codegen/effort.h"

#include <functional>
#include <map>

#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m::codegen {
namespace {

// Tiles are graphs of their own, but have the very bytes of the whole graph's constants.
const std::byte* weights_of(ir::Value convolution) {
  const ir::Tensor* weights = convolution.operand(1).constant();
  return weights != nullptr ? weights->bytes().data() : nullptr;
}

// The node whose sums a RESCALE scales.
ir::Value sums_of(ir::Value rescale) {
  ir::Value sums = rescale.operand(0);
  while (sums.is(tosa::kReshape)) sums = sums.operand(0);
  return sums;
}

bool would_share_constants(ir::Value rescale, ir::Value other) {
  const ir::Value sums = sums_of(rescale);
  const ir::Value other_sums = sums_of(other);
  return rescale.attributes() == other.attributes() &&
         sums.attributes() == other_sums.attributes() && sums.operand(2) == other_sums.operand(2) &&
         sums.shape() == other_sums.shape();
}

std::set<const std::byte*> weights_shared_unevenly(const ir::Graph& graph) {
  std::map<const std::byte*, ir::Value> first_rescales;
  std::set<const std::byte*> shared;
  for (const ir::Value node : graph.nodes()) {
    if (!node.is(tosa::kRescale)) continue;
    const ir::Value sums = sums_of(node);
    if (!is_any(sums, {&tosa::kConv2d, &tosa::kDepthwiseConv2d, &tosa::kTransposeConv2d})) continue;
    const auto& [weights, first] = *first_rescales.emplace(weights_of(sums), node).first;
    if (!would_share_constants(first, node)) shared.insert(weights);
  }
  return shared;
}

std::int64_t least_winograd_pixels(const ir::Graph& graph) {
  std::map<std::int64_t, std::int64_t, std::greater<>> growth;  // By a layer's pixels.
  std::set<const std::byte*> counted;
  std::int64_t room = 0;
  for (const ir::Value node : graph.nodes()) {
    if (!node.is(tosa::kConv2d) || !counted.insert(weights_of(node)).second) continue;
    const ir::Value weights = node.operand(1);
    room += weights.type().elements() / 3;
    const ir::Ints strides = tosa::conv_attributes(node).stride;
    if ((weights.dim(1) == 3 && strides[0] == 1) || (weights.dim(2) == 3 && strides[1] == 1)) {
      growth[node.type().elements() / node.dim(3)] += weights.type().elements() * 5 / 3;
    }
  }
  std::int64_t least = INT64_MAX;
  for (const auto& [pixels, bytes] : growth) {
    room -= bytes;
    if (room >= 0) least = pixels;
  }
  return least;
}

}  // namespace

Effort Effort::of(const ir::Graph& graph, Goal goal) {
  return {.goal = goal,
          .winograd_pixels = goal == Goal::Speed ? least_winograd_pixels(graph) : INT64_MAX,
          .library_weights = weights_shared_unevenly(graph)};
}

bool Effort::leaves_to_library(ir::Value convolution) const {
  return library_weights.contains(weights_of(convolution));
}

}  // namespace paddock::cortex_m::codegen
