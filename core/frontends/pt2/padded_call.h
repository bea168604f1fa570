// Operators whose operands or results have a size that depends on the data; see padded.h.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/padded.h"

namespace paddock::pt2 {

// A number that the graph has read from such a size.
struct Count {
  ir::Value value;
  aten::Length length;
  bool is_of_suppression = false;
};

struct PaddedResult {
  aten::Object object;
  aten::Length length;
};
using PaddedResults = std::vector<PaddedResult>;

struct PaddedCall {
  ir::Graph& graph;
  std::string_view target;
  aten::Operator::Decomposition decompose;
  std::vector<aten::Call::Argument> arguments;
  aten::Call::Facts facts;
  std::vector<aten::Padded> operands;  // Every tensor among the arguments.
  std::vector<aten::Assumption>& assumptions;
  std::vector<Count>& counts;
};

// Whether the operator can give such a size without being given one.
bool may_set_length(std::string_view target);

// Nothing if the call is an ordinary one.
std::optional<PaddedResults> decompose_padded(PaddedCall call);

}  // namespace paddock::pt2
