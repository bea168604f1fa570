#include <algorithm>

#include "core/ir/custom/fourier.h"
#include "core/transforms/fourier/fourier.h"
#include "core/transforms/lower/fourier_products.h"

namespace paddock::fourier {

bool has_transforms(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), custom::is_fourier);
}

ir::Graph expand(const ir::Graph& graph, bool will_quantize, ir::Counterparts* counterparts) {
  // An NPU does one large product quickly, and rounds only once in it.
  constexpr std::int64_t kLongestQuantizedTable = 1024;
  const auto translate = [&](ir::Graph& target, ir::Value node, ir::Values operands) {
    if (!custom::is_fourier(node) || (will_quantize && custom::takes_logarithm(node)))
      return target.add_like(node, std::move(operands));
    return will_quantize ? lower::by_products(node, operands[0], kLongestQuantizedTable)
                         : lower::by_products(node, operands[0]);
  };
  return ir::rebuild(graph, translate, counterparts);
}

}  // namespace paddock::fourier
