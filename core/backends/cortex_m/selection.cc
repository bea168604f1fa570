// Ranking, non-maximum suppression and scattering.
#include "core/ir/custom/selection.h"

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/eval/custom/selection.h"
#include "core/eval/encode.h"

namespace paddock::cortex_m {
namespace {

template <typename Parameters>
Task selection_task(ir::Value node, runtime::Kernel kernel, const Parameters& parameters) {
  Task task{.kernel = kernel, .principal = node, .parameters = struct_bytes(parameters)};
  for (const ir::Value operand : node.operands()) task.operands.push_back({.value = operand});
  if constexpr (requires { parameters.scratch_bytes(); })
    task.scratch_bytes = task.scratch_traffic_bytes = parameters.scratch_bytes();
  return task;
}

// Quantized boxes stay so: the kernel converts only those that it comes to.
Task nms_task(ir::Value node, const Fusion& fusion) {
  runtime::Nms nms = eval::nms_parameters(node);
  ir::Value boxes = skip_reshapes(node.operand(1), fusion);
  if (const std::optional<runtime::Dequantize> dequantize = dequantize_of(boxes)) {
    boxes = boxes.operand(0);
    nms.box_dtype = eval::runtime_dtype(boxes.dtype());
    nms.box_scale = dequantize->scale;
    nms.box_zero_point = dequantize->zero_point;
  }
  Task task = selection_task(node, runtime::Kernel::Nms, nms);
  task.operands[1].value = boxes;
  return task;
}

}  // namespace

std::optional<Task> match_selection(ir::Value node, const Fusion& fusion) {
  if (node.is(custom::kTopK))
    return selection_task(node, runtime::Kernel::TopK, eval::top_k_parameters(node));
  if (node.is(custom::kNms)) return nms_task(node, fusion);
  if (!node.is(custom::kScatterReduce)) return std::nullopt;
  return selection_task(node, runtime::Kernel::ScatterReduce,
                        eval::scatter_reduce_parameters(node));
}

}  // namespace paddock::cortex_m
