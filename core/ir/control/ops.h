// Branches and loops, as ordinary nodes of the one graph.
//
// No node holds another graph. A value belongs to a branch if only that branch needs it, and to a
// loop if it depends on the iteration; blocks.h works that out when code is made. So passes need
// not know of control flow: whatever is true of a node is true each time that it runs.
//
// A branch or a loop hands values on through numbered slots, which kResult reads. Slots hold plain
// types, as states do. Conditions are bool[1], and counts int32[1].
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include "core/ir/graph.h"

namespace paddock::control {

using ir::Value;
using ir::Values;

// (condition, values if true..., values if false...). Only kResult reads it.
extern const ir::Op kBranch;
// (limit, initial values...), id. Starts each of at most `limit` iterations, and is its number.
extern const ir::Op kLoop;
// (loop, again, next values..., collected values...), carried. Ends an iteration, and starts
// another if `again` holds. Only kResult reads it.
extern const ir::Op kRepeat;
// (owner), slot, dtype, shape. Of a branch, the value from the side that ran. Of a loop, a carried
// value as the iteration finds it. Of a repeat, a carried value as the loop leaves it, or else a
// collected one from all iterations, along a new first axis.
extern const ir::Op kResult;

std::span<const ir::Op* const> all_ops();
bool is_control(Value node);
bool has_control_flow(const ir::Graph& graph);

// Views of a node's operands.
struct Branch {
  explicit Branch(Value branch);

  Value condition;
  ir::Operands if_true;
  ir::Operands if_false;
};

struct Loop {
  explicit Loop(Value repeat);

  // How many it makes, unless the data decide.
  std::optional<std::int64_t> iterations() const;

  Value start;  // The kLoop.
  Value limit;
  Value again;
  ir::Operands initial;
  ir::Operands next;
  ir::Operands collected;  // Only if the iterations are known.
};

Value result(Value owner, std::size_t slot, const ir::Type& type);
std::size_t slot_of(Value result);
// The slot to which a kBranch, kLoop or kRepeat writes one of its operands.
std::optional<std::size_t> slot_filled_by(Value owner, std::size_t operand);
// Both ends of a loop have the same slots, and go by the kLoop.
Value construct_of(Value owner);

// Follows values through slots. The start of a loop does not know its end, so this finds them all.
class Slots {
 public:
  explicit Slots(const Values& nodes);

  // The kBranch or kRepeat whose slot a kResult reads.
  Value owner_of(Value result) const;
  // All that is written to that slot.
  Values sources_of(Value result) const;

 private:
  std::unordered_map<std::size_t, Value> repeats_;  // By the id of their kLoop.
};

}  // namespace paddock::control
