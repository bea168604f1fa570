#include "core/eval/custom/dynamic.h"

#include "core/eval/elements.h"
#include "core/ir/custom/dynamic.h"
#include "core/runtime/kernels/dynamic_rows.h"

namespace paddock::eval {

std::optional<ir::Tensor> evaluate_dynamic(ir::Value node, std::span<const ir::Tensor> operands) {
  if (!node.is(custom::kFakeQuantize)) return std::nullopt;
  std::vector<float> values = elements_of<float>(operands[0]);
  runtime::simd::fake_quantize(custom::dynamic_rows(node), values.data(), values.data());
  return tensor_of(node.dtype(), node.shape(), values);
}

}  // namespace paddock::eval
