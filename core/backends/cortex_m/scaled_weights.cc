// Float layers and embeddings whose weights are integers times scales, and are stored as such.
#include <algorithm>
#include <cstring>
#include <iterator>

#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/strip_task.h"
#include "core/eval/block_scales.h"
#include "core/eval/encode.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/packed_weights.h"

namespace paddock::cortex_m {
namespace {

using eval::BlockScaled;
using runtime::Kernel;
using runtime::kGroupFilters;

Bytes interleaved_codes(const BlockScaled& weights, std::int64_t filters) {
  const std::int64_t depth = std::ssize(weights.codes) / filters;
  const std::int64_t per_line = kGroupFilters * 8 / weights.bits;
  Bytes bytes((filters + per_line - 1) / per_line * depth * kGroupFilters);
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    const std::int64_t shift = filter % per_line / kGroupFilters * weights.bits;
    for (std::int64_t i = 0; i < depth; ++i) {
      const int code = weights.codes[filter * depth + i] & ((1 << weights.bits) - 1);
      bytes[(filter / per_line * depth + i) * kGroupFilters + filter % kGroupFilters] |=
          static_cast<std::byte>(code << shift);
    }
  }
  return bytes;
}

// `bias` is null for a table.
Bytes scales_and_biases(const BlockScaled& weights, std::int64_t filters, ir::Value bias) {
  const std::int64_t blocks = std::ssize(weights.scales) / filters;
  const std::int64_t padded = runtime::round_up(int32(filters), kGroupFilters);
  std::vector<runtime::BlockScale> scales(padded / kGroupFilters * blocks);
  std::vector<float> biases(bias ? padded : 0);
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    for (std::int64_t block = 0; block < blocks; ++block) {
      runtime::BlockScale& four = scales[filter / kGroupFilters * blocks + block];
      four.scale.at(filter % kGroupFilters) = weights.scales[filter * blocks + block];
      four.zero_point.at(filter % kGroupFilters) = weights.zero_points[filter * blocks + block];
    }
    if (bias) biases[filter] = bias.constant()->as<float>()[bias.dim(0) > 1 ? filter : 0];
  }
  Bytes bytes = struct_bytes(runtime::ScaledFilters{
      weights.bits, int32(filters), int32(blocks * weights.block), int32(weights.block)});
  std::ranges::copy(array_bytes(scales), std::back_inserter(bytes));
  std::ranges::copy(array_bytes(biases), std::back_inserter(bytes));
  return bytes;
}

Task task_with_scales(Kernel kernel, ir::Value principal, ir::Value source,
                      const BlockScaled& weights, std::int64_t filters, ir::Value bias = {}) {
  return {.kernel = kernel,
          .principal = principal,
          .operands = {{.value = source},
                       {.data = interleaved_codes(weights, filters)},
                       {.data = scales_and_biases(weights, filters, bias)}}};
}

std::optional<BlockScaled> scales_in(std::span<const float> weights, ir::Value convolution) {
  const ir::Value filters = convolution.operand(1);
  return eval::find_block_scales(weights, std::ssize(weights) / filters.dim(0), filters.dim(3));
}

std::vector<float> in_patch_order(ir::Value convolution, const Window& window) {
  const std::span given = convolution.operand(1).constant()->as<float>();
  const auto offset = [](const WindowAxis& axis, std::int64_t tap) {
    return (axis.tap_pitch < 0 ? tap + 1 - axis.taps : tap) * axis.tap_pitch;
  };
  std::vector<float> weights;
  for (std::size_t first = 0; first < given.size(); first += given.size() / window.filters) {
    for (std::int64_t x = 0; x < window.x.taps; ++x) {
      for (std::int64_t y = 0; y < window.y.taps; ++y) {
        const auto tap = given.subspan(first + offset(window.x, x) + offset(window.y, y));
        weights.insert(weights.end(), tap.begin(), tap.begin() + window.channels);
      }
    }
  }
  return weights;
}

std::optional<Task> tuned_task(ir::Value node, const Fusion& fusion) {
  const std::optional<runtime::Interval> interval = interval_of(node);
  const ir::Value sums = interval ? skip_reshapes(node.operand(0), fusion) : node;
  if (!has_dense_filters(sums) || (interval && !fusion.is_private(sums))) return std::nullopt;
  const std::optional<Window> window = window_of(sums, fusion);
  const auto weights = window ? scales_in(in_patch_order(sums, *window), sums) : std::nullopt;
  if (!weights) return std::nullopt;

  Task task = task_with_scales(weights->bits == 4 ? Kernel::ConvInt4Float : Kernel::ConvInt8Float,
                               sums, window->source, *weights, window->filters, sums.operand(2));
  runtime::Convolution convolution = convolution_of(*window, sizeof(float));
  convolution.row.interval = interval.value_or(runtime::Interval{});
  return swept(std::move(task), *window, convolution, std::nullopt);
}

std::optional<Task> exact_task(ir::Value node) {
  if (!has_dense_filters(node)) return std::nullopt;
  const auto weights = scales_in(node.operand(1).constant()->as<float>(), node);
  if (!weights || !weights->is_exact) return std::nullopt;

  const std::int64_t filters = node.dim(3);
  Task task = task_with_scales(Kernel::ConvExactFloat, node, node.operand(0), *weights, filters,
                               node.operand(2));
  runtime::ExactConvolution convolution{.is_transposed = node.is(tosa::kTransposeConv2d) ? 1 : 0};
  std::memcpy(&convolution.one_filter, eval::encode(node).params.data(),
              sizeof(convolution.one_filter));
  convolution.one_filter.output_channels = 1;
  task.parameters = struct_bytes(convolution);
  task.scratch_bytes = (node.operand(1).type().size_bytes() + node.type().size_bytes()) / filters;
  return task;
}

std::optional<Task> gather_task(ir::Value node) {
  const ir::Value table = node.operand(0);
  if (table.constant() == nullptr || table.dim(0) != 1) return std::nullopt;
  const auto rows =
      eval::find_block_scales(table.constant()->as<float>(), table.dim(2), table.dim(2));
  if (!rows || !rows->is_exact) return std::nullopt;
  return task_with_scales(Kernel::GatherPacked, node, node.operand(1), *rows, table.dim(1));
}

}  // namespace

std::optional<Task> match_scaled_weights(ir::Value node, const Fusion& fusion) {
  if (node.dtype() != ir::Dtype::Float32) return std::nullopt;
  if (node.is(tosa::kGather)) return gather_task(node);
  return fusion.must_be_exact(node) ? exact_task(node) : tuned_task(node, fusion);
}

}  // namespace paddock::cortex_m
