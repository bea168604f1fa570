#include "core/pipeline/fallback.h"

#include "core/ir/portable/kernels.h"

namespace paddock {

FallbackSet FallbackSet::everything(std::string reason) {
  FallbackSet set;
  set.reason_for_all_ = std::move(reason);
  return set;
}

bool FallbackSet::add(const Refused& refused) {
  const std::size_t before = reasons_.size();
  for (const auto& [origin, reason] : refused.nodes()) reasons_.emplace(to_string(origin), reason);
  return reasons_.size() > before;
}

const std::string& FallbackSet::reason_for(ir::Value node) const {
  const auto found = reasons_.empty() ? reasons_.end() : reasons_.find(to_string(node.origin()));
  return found == reasons_.end() ? reason_for_all_ : found->second;
}

std::vector<FallbackOp> FallbackSet::calls_in(const ir::Graph& lowered) const {
  std::vector<FallbackOp> calls;
  for (const ir::Value node : lowered.nodes()) {
    if (!portable::is_call(node)) continue;
    const portable::KernelCall call = portable::kernel_call(node);
    calls.push_back({call.name + "." + call.overload, reason_for(node), node.origin()});
  }
  return calls;
}

}  // namespace paddock
