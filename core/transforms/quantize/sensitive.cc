#include "core/transforms/quantize/sensitive.h"

#include <algorithm>

#include "core/ir/aten/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/support/disjoint_sets.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/handovers.h"

namespace paddock::quantize {
namespace {

// An LSTM or a GRU has four functions and products in a row; squeeze and excitation has three.
constexpr int kRecurrentDepth = 4;

bool is_product(ir::Value node, const Operation& operation) {
  return node.is(aten::kMul) && operation.kind != Kind::Table && operation.reads.size() == 2;
}

bool is_division(ir::Value node, const Operation& operation) {
  return is_product(node, operation) && std::ranges::any_of(operation.reads, [](ir::Value read) {
           return lower::as_power(read).has_value();
         });
}

// The root or the logarithm of a sum of squares. Squares span twice the decibels of their roots.
bool is_magnitude(ir::Value node, const Operations& operations, const std::vector<int>& depths) {
  if (operations[node].kind != Kind::Table || !has_pole(node)) return false;
  const ir::Value squares = operations[node].reads[0];
  return operations[squares].kind == Kind::Arithmetic && depths[squares.id()] > 0;
}

}  // namespace

std::vector<bool> find_sensitive_regions(const Operations& operations) {
  const ir::Graph& graph = operations.graph();
  DisjointSets regions(graph.size());
  std::vector<int> depths(graph.size());
  ir::Values seeds;
  for (const ir::Value node : operations.nodes()) {
    const Operation& operation = operations[node];
    const bool leads_into_layer = operation.kind == Kind::Movement && operation.feeds_layer;
    int& depth = depths[node.id()];
    for (const ir::Value read : operation.reads) {
      if (operations[read].feeds_layer && !leads_into_layer) continue;  // Regions end at layers.
      regions.join(node.id(), read.id());
      depth = std::max(depth, depths[read.id()]);
    }
    if (operation.kind == Kind::Table || is_product(node, operation) || node.is(aten::kSum))
      ++depth;
    if (depth >= kRecurrentDepth || is_division(node, operation) || is_softmax_shift(node) ||
        is_magnitude(node, operations, depths) || custom::is_fourier(node))
      seeds.push_back(node);
  }
  for (const auto& [sources, results, recurs] : find_handovers(graph)) {
    if (!recurs) continue;
    // Errors add up in a state that is computed from itself.
    const ir::Value current = results.front();
    const ir::Value next = sources.back();
    if (regions.find(current.id()) == regions.find(next.id()) && !operations[current].feeds_layer)
      seeds.push_back(current);
    regions.join(current.id(), next.id());
  }

  std::vector<bool> is_seeded(graph.size());
  for (const ir::Value seed : seeds) is_seeded[regions.find(seed.id())] = true;
  std::vector<bool> is_sensitive(graph.size());
  for (const ir::Value node : operations.nodes())
    is_sensitive[node.id()] = is_seeded[regions.find(node.id())];
  return is_sensitive;
}

}  // namespace paddock::quantize
