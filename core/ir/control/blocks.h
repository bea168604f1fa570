// Puts a graph's nodes into the branches and loops that they belong to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::control {

struct Statement {
  enum class Kind : std::uint8_t {
    Compute,  // Any node but a kBranch, kLoop or kRepeat.
    If,       // Of a kBranch. Goes on after the Else unless the condition holds.
    Else,     // Fills the slots from the true side, and goes on after the EndIf.
    EndIf,    // Fills them from the false side.
    Loop,     // Of a kRepeat. Fills the slots, and goes on after the Repeat if the limit is 0.
    Repeat,   // Collects, fills the slots all at once, and may go on after the Loop.
  };

  Kind kind = Kind::Compute;
  ir::Value node;
  // In a graph with control flow, how often a call runs it, unless the data decide.
  std::optional<std::uint64_t> runs;
};

// As reports spell it: END_IF.
std::string_view name_of(Statement::Kind kind);

// The loops on whose iteration each node depends.
class OpenLoops {
 public:
  explicit OpenLoops(const ir::Values& nodes);

  ir::Operands of(ir::Value node) const;  // Their kLoop nodes, in order.

 private:
  std::unordered_map<std::size_t, ir::Values> loops_;  // By node id.
};

// `nodes` are in order, and are all that `roots` need. Each goes into the innermost branch that
// holds all its users, and outside each loop that it does not depend on. Inputs and constants are
// outside all blocks. Within a block, nodes keep their order.
std::vector<Statement> linearize(const ir::Values& nodes, ir::Operands roots);

// Keeps `open` as the If, Else and Loop statements whose blocks hold what follows `statement`.
void track_blocks(std::vector<Statement>& open, const Statement& statement);

// By node id, how often a call runs it. Where the data decide, that counts as once.
std::vector<double> likely_runs(const ir::Graph& graph);

}  // namespace paddock::control
