#include <algorithm>

#include "core/ir/custom/fourier.h"
#include "core/transforms/fourier/fourier.h"
#include "core/transforms/lower/fourier_products.h"

namespace paddock::fourier {

bool has_transforms(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), custom::is_fourier);
}

ir::Graph expand(const ir::Graph& graph, Kept kept, ir::Counterparts* counterparts) {
  // An NPU does one large product quickly, and rounds only once in it.
  constexpr std::int64_t kLongestQuantizedTable = 1024;
  const auto stays = [&](ir::Value node) {
    if (custom::takes_logarithm(node)) return kept != Kept::None;
    return kept == Kept::All && custom::length_of(node) <= kLongestQuantizedTable;
  };
  const auto translate = [&](ir::Graph& target, ir::Value node, ir::Values operands) {
    if (!custom::is_fourier(node) || stays(node)) return target.add_like(node, std::move(operands));
    return kept == Kept::None ? lower::by_products(node, operands[0])
                              : lower::by_products(node, operands[0], kLongestQuantizedTable);
  };
  return ir::rebuild(graph, translate, counterparts);
}

}  // namespace paddock::fourier
