#include "core/backends/cortex_m/codegen/schedule.h"

#include <climits>
#include <list>
#include <tuple>

namespace paddock::cortex_m::codegen {
namespace {

using timing::Registers;

constexpr int kLookAhead = 24;

struct Pending {
  Op op;
  timing::Instruction instruction;
  Registers reads = 0;
  Registers writes = 0;
};

Pending describe(Op op) {
  const timing::Instruction one = decode(op);
  // The stack counts as part of its pointer.
  const Registers stack = one.stores() ? one.addresses & timing::kStackPointer : 0;
  return {.op = op,
          .instruction = one,
          .reads = (one.reads | one.addresses | one.accumulators) & ~timing::kProgramCounter,
          .writes = one.writes | one.base_update | stack};
}

std::list<Pending>::const_iterator earliest(const std::list<Pending>& pending,
                                            const timing::Pipeline& pipeline,
                                            const timing::Scoreboard& scoreboard) {
  auto best = pending.begin();
  int best_cycle = INT_MAX;
  Registers read = 0;
  Registers written = 0;
  int left = kLookAhead;
  for (auto next = pending.begin(); next != pending.end() && left > 0; ++next, --left) {
    if (((next->reads | next->writes) & written) == 0 && (next->writes & read) == 0) {
      const int cycle = timing::Scoreboard(scoreboard).issue(pipeline, next->instruction);
      if (cycle < best_cycle) std::tie(best, best_cycle) = std::tie(next, cycle);
    }
    read |= next->reads;
    written |= next->writes;
  }
  return best;
}

}  // namespace

timing::Instruction decode(Op op) {
  const auto low = static_cast<std::uint16_t>(op.bits);
  return op.is_wide() ? timing::decode(static_cast<std::uint16_t>(op.bits >> 16), low)
                      : timing::decode(low, 0);
}

std::vector<Op> schedule(std::span<const Op> ops, const timing::Pipeline& pipeline,
                         timing::Scoreboard& scoreboard) {
  std::list<Pending> pending;
  for (const Op op : ops) pending.push_back(describe(op));
  std::vector<Op> ordered;
  while (!pending.empty()) {
    const auto next = earliest(pending, pipeline, scoreboard);
    scoreboard.issue(pipeline, next->instruction);
    ordered.push_back(next->op);
    pending.erase(next);
  }
  return ordered;
}

}  // namespace paddock::cortex_m::codegen
