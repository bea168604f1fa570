// Which parts of a model run on portable kernels instead of a delegate, and why.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/backends/refused.h"
#include "core/ir/graph.h"

namespace paddock {

// A call of a portable kernel, other than a boundary conversion.
struct FallbackOp {
  std::string op;  // Such as aten::avg_pool2d.out.
  std::string reason;
  ir::Origin origin;
};

// Nodes fall back by origin: all that one node of the export became goes together.
class FallbackSet {
 public:
  static FallbackSet everything(std::string reason);

  // False if all of those nodes have fallen back already.
  bool add(const Refused& refused);
  bool empty() const { return reasons_.empty() && reason_for_all_.empty(); }
  bool contains(ir::Value node) const { return !reason_for(node).empty(); }
  std::vector<FallbackOp> calls_in(const ir::Graph& lowered) const;

 private:
  const std::string& reason_for(ir::Value node) const;

  // By the whole origin, since nodes of different subgraphs may have one name.
  std::map<std::string, std::string> reasons_;
  std::string reason_for_all_;
};

}  // namespace paddock
