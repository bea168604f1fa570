#include "core/transforms/fold/fold.h"

#include <vector>

#include "core/transforms/fold/rewrites.h"

namespace paddock::fold {

ir::Graph fold(const ir::Graph& graph, ir::Counterparts* counterparts) {
  // Quantization goes first, so that moving a dequantized weight keeps it quantized.
  std::vector<ir::Rewrite> rewrites;
  for (const auto family : {quantization_rewrites, constant_rewrites, algebra_rewrites,
                            weight_rewrites, selection_rewrites, control_rewrites}) {
    rewrites.insert(rewrites.end(), family().begin(), family().end());
  }
  ir::Graph folded = ir::rewrite(graph, rewrites, counterparts);
  // Dropping a slot may leave one of an inner branch unread.
  ir::Counterparts moved;
  while (std::optional<ir::Graph> smaller = with_less_control_flow(folded, moved)) {
    for (ir::Value& node : counterparts != nullptr ? *counterparts : std::span<ir::Value>()) {
      if (node) node = moved[node.id()];
    }
    folded = *std::move(smaller);
  }
  return folded;
}

}  // namespace paddock::fold
