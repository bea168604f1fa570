#include "core/transforms/quantize/detours.h"

#include "core/ir/control/blocks.h"
#include "core/ir/control/ops.h"

namespace paddock::quantize {

Change detour_to(ir::Value node) {
  using enum control::Statement::Kind;
  const ir::Graph& graph = node.graph();
  std::vector<control::Statement> around;
  for (const control::Statement& statement : control::linearize(graph.nodes(), graph.results())) {
    if (statement.node == node) break;
    control::track_blocks(around, statement);
  }
  Change change;
  const auto set = [&](ir::Value value, double number) {
    change.push_back({value, [number](const ir::Tensor& own) {
                        return ir::Tensor::filled(own.dtype(), own.shape(), number);
                      }});
  };
  for (const auto& [kind, construct, runs] : around) {
    if (kind != Loop) {
      set(control::Branch(construct).condition, kind == If ? 1 : 0);
    } else if (const control::Loop loop(construct); !loop.iterations()) {
      set(loop.limit, 1);
    }
  }
  return change;
}

}  // namespace paddock::quantize
