#include "core/runtime/reference/selection.h"

#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {

Status top_k_kernel(const Operands& operands) {
  reference::top_k(operands.parameters<TopK>(), operands.at(0), operands.at<std::int32_t>(1),
                   operands.at<Candidate>(2));
  return Status::Ok;
}

Status nms_kernel(const Operands& operands) {
  const std::size_t result = operands.count() - 2;
  reference::nms(operands.parameters<Nms>(), operands.at(0), operands.at(1),
                 result > 2 ? operands.at<bool>(2) : nullptr, operands.at<std::int32_t>(result),
                 operands.at<Candidate>(result + 1));
  return Status::Ok;
}

Status scatter_reduce_kernel(const Operands& operands) {
  return reference::scatter_reduce(operands.parameters<ScatterReduce>(), operands.at(0),
                                   operands.at<std::int32_t>(1), operands.at(2), operands.at(3));
}

}  // namespace paddock::runtime
