// Operators that take graphs: If, Loop and Scan.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/frontends/onnx/node.h"
#include "core/frontends/refusals.h"

namespace paddock::onnx {

struct Subgraphs {
  // Returns the outputs of a graph that sees the names around the node.
  std::function<std::vector<Binding>(const GraphDef&, std::vector<Binding> inputs)> run;
  Refusals& refusals;  // To which `run` adds.
};

bool takes_subgraphs(std::string_view op);
// Returns nothing if a result is unknown.
std::vector<Binding> import_with_subgraphs(Node& node, const Subgraphs& subgraphs);

}  // namespace paddock::onnx
