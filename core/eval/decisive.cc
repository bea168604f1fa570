#include "core/eval/decisive.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "core/ir/control/ops.h"
#include "core/ir/custom/dynamic.h"
#include "core/ir/custom/selection.h"
#include "core/ir/tosa/ops.h"

namespace paddock::eval {
namespace {

using ir::Dtype;
using ir::Value;

// What becomes of a value. A later one reaches further back.
enum class Fate : std::uint8_t { Kept, Compared, Rounded };

// Of a node's operands, given its own.
Fate fate_of_operands(Value node, Fate own) {
  if (node.is(tosa::kFloor) || node.is(tosa::kCeil)) return Fate::Rounded;
  const bool is_discrete = node.dtype() != Dtype::Float32 && node.dtype() != Dtype::Float64;
  if (node.operands().empty() || node.operand(0).dtype() != Dtype::Float32 || !is_discrete)
    return own;
  const bool has_threshold = custom::ranks(node) && node.operands().size() >= 3;
  if (node.dtype() == Dtype::Bool || has_threshold) return Fate::Compared;
  return node.is(tosa::kArgmax) || custom::ranks(node) ? own : Fate::Rounded;
}

// Returns whether that is news.
bool meet(Value node, Fate fate, std::vector<Fate>& fates) {
  constexpr std::int64_t kMostExactMacs = 1024;
  if (fate <= fates[node.id()]) return false;
  if (fate == Fate::Compared && tosa::count_macs(node) > kMostExactMacs) return false;
  fates[node.id()] = fate;
  return true;
}

// Returns whether it changed a node that it had passed, as the slots of a loop can make it.
bool pass_back(const ir::Values& nodes, std::vector<Fate>& fates) {
  const control::Slots slots(nodes);
  bool has_gone_back = false;
  for (const Value node : std::views::reverse(nodes)) {
    if (node.is(control::kLoop) || custom::fake_quantized_input(node)) continue;
    const Fate fate = fate_of_operands(node, fates[node.id()]);
    if (fate == Fate::Kept) continue;
    for (const Value source :
         node.is(control::kResult) ? slots.sources_of(node) : node.copy_operands())
      has_gone_back |= meet(source, fate, fates) && source.id() > node.id();
  }
  return has_gone_back;
}

}  // namespace

std::vector<bool> decisive_values(const ir::Graph& graph) {
  const ir::Values nodes = graph.nodes();
  std::vector<Fate> fates(graph.size());
  for (bool has_changed = true; has_changed;) {
    has_changed = pass_back(nodes, fates);
    // Through other states, any state may reach the one that is rounded or compared.
    Fate furthest = Fate::Kept;
    for (const ir::State& state : graph.states())
      furthest = std::max(furthest, fates[state.current.id()]);
    for (const ir::State& state : graph.states()) has_changed |= meet(state.next, furthest, fates);
  }
  std::vector<bool> decisive(graph.size());
  // In a dynamically quantized layer, last bits are lost in the noise of its codes.
  for (const Value node : nodes)
    decisive[node.id()] = fates[node.id()] != Fate::Kept && !custom::fake_quantized_input(node);
  return decisive;
}

}  // namespace paddock::eval
