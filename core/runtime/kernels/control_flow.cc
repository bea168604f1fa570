#include "core/runtime/control_flow.h"

#include "core/runtime/kernels/kernels.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime {

Status jump_kernel(const Operands& operands) {
  return operands.count() > 0 && *operands.at(0) != 0 ? Status::Ok : Status::Jumps;
}

Status loop_kernel(const Operands& operands) {
  *operands.at<std::int32_t>(1) = 0;
  return *operands.at<std::int32_t>(0) > 0 ? Status::Ok : Status::Jumps;
}

Status repeat_kernel(const Operands& operands) {
  const bool is_below_limit = ++*operands.at<std::int32_t>(2) < *operands.at<std::int32_t>(1);
  return is_below_limit && *operands.at(0) != 0 ? Status::Jumps : Status::Ok;
}

Status collect_kernel(const Operands& operands) {
  const std::int32_t size = operands.size(0);
  simd::copy_bytes(operands.at(0), operands.at(2) + *operands.at<std::int32_t>(1) * size, size);
  return Status::Ok;
}

}  // namespace paddock::runtime
