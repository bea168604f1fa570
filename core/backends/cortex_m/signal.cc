// TensorFlow Lite Micro's signal operators, each of which is one kernel.
#include "core/eval/custom/signal.h"

#include <utility>

#include "core/backends/cortex_m/select.h"

namespace paddock::cortex_m {

std::optional<Task> match_signal(ir::Value node, const Fusion&) {
  std::optional<eval::SignalCall> call = eval::encode_signal(node);
  if (!call) return std::nullopt;
  // A transform goes through its scratch about once for each stage.
  constexpr std::uint64_t kTypicalPasses = 6;
  Task task{.kernel = call->kernel,
            .principal = node,
            .parameters = std::move(call->parameters),
            .scratch_bytes = call->scratch_bytes,
            .scratch_traffic_bytes = kTypicalPasses * call->scratch_bytes};
  for (const ir::Value operand : node.operands()) task.operands.push_back({.value = operand});
  task.operands.front().in_place = call->in_place;
  return task;
}

}  // namespace paddock::cortex_m
