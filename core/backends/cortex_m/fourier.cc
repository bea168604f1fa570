// Fourier transforms and spectrograms.
#include "core/ir/custom/fourier.h"

#include <bit>

#include "core/backends/cortex_m/select.h"
#include "core/eval/custom/fourier_plan.h"

namespace paddock::cortex_m {

std::optional<Task> match_fourier(ir::Value node, const Fusion& /*fusion*/) {
  if (!custom::is_fourier(node)) return std::nullopt;
  const eval::FourierPlan plan = eval::plan_fourier(node);
  const runtime::Fourier& fourier = plan.parameters;
  const ByteView factors = plan.factors.bytes();
  const std::int64_t frames = std::int64_t{fourier.rows} * fourier.frames;
  const std::int64_t scratch_bytes = fourier.scratch_words() * size_of(node.dtype());
  // Counted as for radix 2: four for each butterfly, and one for each sample and each weight.
  const std::int64_t passes = std::bit_width(static_cast<std::uint32_t>(fourier.points));
  const std::int64_t weights = fourier.bands == 0 ? 0 : plan.factors.elements() - fourier.weights;
  return Task{
      .kernel = is_float(node.dtype()) ? runtime::Kernel::FourierFloat : runtime::Kernel::Fourier,
      .principal = node,
      .parameters = struct_bytes(fourier),
      .operands = {{.value = node.operand(0)},
                   {.data = {factors.begin(), factors.end()}},
                   {.data = array_bytes(plan.integers)}},
      .scratch_bytes = static_cast<std::uint64_t>(scratch_bytes),
      .scratch_traffic_bytes = static_cast<std::uint64_t>(frames * passes * scratch_bytes / 2),
      .other_macs = frames * (2 * passes * fourier.points + fourier.samples + weights)};
}

}  // namespace paddock::cortex_m
