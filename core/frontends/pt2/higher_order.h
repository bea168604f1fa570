// Operators that take graphs: cond, while_loop, scan and map.
#pragma once

#include <string_view>
#include <vector>

#include "core/frontends/pt2/interpreter.h"

namespace paddock::pt2 {

using BindingList = std::vector<Interpreter::Binding>;

// Refuses an argument that is no graph.
const ExportedGraph& subgraph_at(const ExportedNode& node, std::size_t position);
// Returns the graph's outputs.
BindingList run_subgraph(ImportContext& context, const ExportedGraph& graph,
                         const BindingList& inputs);

bool is_control_flow(std::string_view target);
// Returns the node's results. `outer` has its arguments.
BindingList run_control_flow(ImportContext& context, Interpreter& outer, const ExportedNode& node);

}  // namespace paddock::pt2
