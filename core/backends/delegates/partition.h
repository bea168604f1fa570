// Splits a lowered graph into what delegates run and what stays with portable kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/ir/control/blocks.h"
#include "core/ir/graph.h"
#include "core/ir/tosa/spec.h"

namespace paddock::delegates {

struct Partition {
  ir::Graph graph;  // Constants and tosa.* nodes.
  // The values of the whole graph that its inputs and outputs stand for.
  ir::Values inputs;
  ir::Values outputs;
  std::optional<std::uint64_t> runs;  // As a statement's.
};

// A Compute statement is of a node that a portable kernel computes: portable.*, boundary.* or a
// RESHAPE.
using Stage = std::variant<control::Statement, Partition>;

// The stages in the order of execution, with the fewest partitions that the portable calls allow:
// each operator joins the first that can have its operands. Conversions between two TOSA ones
// are spelt out in TOSA if the specification allows it.
//
// The side of a branch and the body of a loop have partitions of their own. To the block around it,
// a whole branch or loop is one portable call.
//
// A partition's inputs and outputs are distinct. Those that are the graph's own come first, in the
// graph's order, with states after the others.
std::vector<Stage> partition(const ir::Graph& graph, const tosa::Spec& spec);

}  // namespace paddock::delegates
