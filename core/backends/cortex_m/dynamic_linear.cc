// Dynamic quantization, alone or with the linear layer after it.
#include <algorithm>
#include <numeric>

#include "core/backends/cortex_m/filters.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/strip_task.h"
#include "core/eval/block_scales.h"
#include "core/ir/custom/dynamic.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

using runtime::DynamicLinear;
using runtime::kBlockWeights;
using runtime::Kernel;
using runtime::kGroupFilters;

bool is_pointwise_layer(ir::Value node) {
  if (!has_dense_filters(node)) return false;
  const auto is_all = [&](std::string_view name, std::int64_t value) {
    return std::ranges::all_of(node.attributes().ints(name), [&](auto x) { return x == value; });
  };
  return node.operand(1).dim(1) * node.operand(1).dim(2) == 1 && is_all("pad", 0) &&
         is_all("stride", 1);
}

PackedFilters pack_dynamic_filters(const eval::BlockScaled& weights, const DynamicLinear& layer) {
  const std::int64_t groups = runtime::round_up(layer.filters, kGroupFilters) / kGroupFilters;
  const std::int64_t block_bytes = kGroupFilters * layer.padded_block();
  std::vector<runtime::DynamicBlock> blocks(groups * layer.blocks());
  std::vector<std::int8_t> codes(blocks.size() * block_bytes);
  for (std::int64_t from = 0; from < std::ssize(weights.scales); ++from) {
    const std::int64_t filter = from / layer.blocks();
    const std::int64_t lane = filter % kGroupFilters;
    const std::int64_t to = filter / kGroupFilters * layer.blocks() + from % layer.blocks();
    const auto given = std::span(weights.codes).subspan(from * layer.block, layer.block);
    for (std::int64_t i = 0; i < layer.block; ++i) {
      const std::int64_t slot = i / kBlockWeights * kGroupFilters + lane;
      codes[to * block_bytes + slot * kBlockWeights + i % kBlockWeights] = given[i];
    }
    blocks[to].scale.at(lane) = weights.scales[from];
    blocks[to].zero_point.at(lane) = weights.zero_points[from];
    blocks[to].sum.at(lane) =
        std::accumulate(given.begin(), given.end(), -weights.zero_points[from] * layer.block);
  }
  Bytes bytes = array_bytes(codes);
  if (weights.bits == 4) bytes = as_int4_filters(bytes, layer.padded_block() / kBlockWeights);
  return {{{.data = std::move(bytes)}, {.data = array_bytes(blocks)}}};
}

Bytes padded_biases(ir::Value bias, std::int32_t filters) {
  const std::span given = bias.constant()->as<float>();
  std::vector<float> biases(runtime::round_up(filters, kGroupFilters));
  for (std::int32_t filter = 0; filter < filters; ++filter)
    biases[filter] = given[given.size() > 1 ? filter : 0];
  return array_bytes(biases);
}

// Layers that share an input each quantize it anew, which costs less than to keep floats of it.
std::optional<Task> dynamic_linear_task(ir::Value node, const Fusion& fusion) {
  const std::optional<runtime::Interval> interval = interval_of(node);
  const ir::Value sums = interval ? skip_reshapes(node.operand(0), fusion) : node;
  const ir::Value rows = custom::fake_quantized_input(sums);
  if (!rows || !is_pointwise_layer(sums) || (interval && !fusion.is_private(sums)))
    return std::nullopt;
  const std::int64_t depth = sums.operand(1).dim(3);
  if (rows.dim(1) % depth != 0 || depth > DynamicLinear::kMaxDepth) return std::nullopt;
  const auto weights =
      eval::find_block_scales(sums.operand(1).constant()->as<float>(), depth, depth);
  if (!weights) return std::nullopt;

  const DynamicLinear layer{.source = custom::dynamic_rows(rows),
                            .filters = int32(sums.dim(3)),
                            .depth = int32(depth),
                            .block = int32(weights->block),
                            .interval = interval.value_or(runtime::Interval{})};
  auto [codes, blocks] = pack_dynamic_filters(*weights, layer);
  const std::int64_t patches =
      std::min<std::int64_t>(rows.type().elements() / depth, DynamicLinear::kMaxTilePatches);
  return Task{.kernel = weights->bits == 4 ? Kernel::DynamicLinearInt4 : Kernel::DynamicLinear,
              .principal = sums,
              .parameters = struct_bytes(layer),
              .operands = {{.value = rows.operand(0)},
                           std::move(codes),
                           std::move(blocks),
                           {.data = padded_biases(sums.operand(2), layer.filters)}},
              .scratch_bytes = static_cast<std::uint64_t>(patches * layer.patch_pitch()),
              .scratch_traffic_bytes = static_cast<std::uint64_t>(tosa::count_macs(sums) / 2)};
}

}  // namespace

std::optional<Task> match_dynamic(ir::Value node, const Fusion& fusion) {
  if (!node.is(custom::kFakeQuantize)) return dynamic_linear_task(node, fusion);
  return Task{.kernel = Kernel::FakeQuantize,
              .principal = node,
              .parameters = struct_bytes(custom::dynamic_rows(node)),
              .operands = {{.value = node.operand(0), .in_place = true}}};
}

}  // namespace paddock::cortex_m
