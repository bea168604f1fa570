#include "core/transforms/quantize/operations.h"

#include <algorithm>
#include <ranges>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/ops.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/handovers.h"
#include "core/transforms/quantize/sensitive.h"

namespace paddock::quantize {
namespace {

using namespace aten;  // NOLINT(google-build-using-namespace): lists of operators.

Kind kind_of(Value node) {
  if (control::is_control(node)) return is_activation(node) ? Kind::Source : Kind::None;
  if (node.dtype() != Dtype::Float32)
    return std::ranges::any_of(node.operands(), is_activation) ? Kind::Arithmetic : Kind::None;
  if (node.is(ir::kConstant)) return Kind::None;
  if (is_any(node, {&ir::kInput, &kToCopy})) return Kind::Source;
  if (is_layer(node)) return Kind::Layer;
  return is_any(node, {&kView, &kPermute, &kSlice, &kFlip, &kRepeat, &kCat, &kPad, &kIndexSelect,
                       &kIndexPut, &kGather, &kAmax, &kAmin, &kClamp, &kBarrier})
             ? Kind::Movement
             : Kind::Arithmetic;
}

// Whether int32 arithmetic computes this step of a chain as precisely as a table would.
bool is_plain_link(Value node, Value argument) {
  if (node.is(kMul) && node.operand(0) == argument && node.operand(1) == argument) return true;
  const auto is_variable = [](Value operand) { return !operand.is(ir::kConstant); };
  return std::ranges::count_if(node.operands(), is_variable) == 1 &&
         is_any(node, {&kAdd, &kSub, &kMul, &kNeg, &kAbs, &kClamp, &kMaximum, &kMinimum});
}

}  // namespace

bool is_activation(Value node) { return node.dtype() == Dtype::Float32 && !node.is(ir::kConstant); }

bool is_layer(Value node) {
  return has_weights(node) ||
         is_any(node, {&kBmm, &kAvgPool2d, &kMaxPool2d, &kUpsampleNearest2d, &kUpsampleBilinear2d});
}

bool has_weights(Value node) {
  return is_any(node, {&kConvolution, &kDepthwiseConvolution, &kTransposedConvolution, &kLinear});
}

bool is_softmax_shift(Value node) {
  if (!node.is(kSub) || !is_activation(node)) return false;
  const Value largest = node.operand(1).is(kClamp) ? node.operand(1).operand(0) : node.operand(1);
  return largest.is(kAmax) && largest.operand(0) == node.operand(0);
}

bool has_pole(Value node) { return node.is(kLog) || lower::as_power(node); }

// In a sensitive region a pole has an integer form of its own, which is more precise than a table.
// The regions are found from the operations, so those are found twice.
Operations::Operations(const ir::Graph& graph) : graph_(graph) {
  const Values all = graph.nodes();
  find_chains(all, std::vector<bool>(graph.size()));
  find_operations(all);
  std::vector<bool> is_sensitive = find_sensitive_regions(*this);
  for (const Value node : std::views::reverse(all)) {
    if (!is_sensitive[node.id()] || !argument(node)) continue;
    for (const Value operand : node.operands()) {
      if (argument(operand)) is_sensitive[operand.id()] = true;
    }
  }
  find_chains(all, is_sensitive);
  find_operations(all);
  for (const Value node : nodes_) operations_[node.id()].is_sensitive = is_sensitive[node.id()];
}

Value Operations::inverse_in(Value node) const {
  if (!node.is(kMul) || chains_[node.id()].needs_table) return {};
  for (const Value operand : node.operands()) {
    const std::optional<lower::Power> power = lower::as_power(operand);
    if (power && power->exponent < 0 && !chains_[operand.id()].needs_table) return operand;
  }
  return {};
}

bool Operations::keeps_scale(Value node) const {
  if (node.is(kMaxPool2d) || node.is(kUpsampleNearest2d)) return true;
  if ((*this)[node].kind != Kind::Movement || node.is(kCat) || node.is(kIndexPut)) return false;
  const ir::Attributes& at = node.attributes();
  if (node.is(kClamp)) return at.real("min") == 0 && at.real("max") == kInfinity;
  return !node.is(kPad) || at.real("value") == 0;
}

void Operations::find_chains(const Values& all, const std::vector<bool>& is_sensitive) {
  const std::vector<int> uses = ir::use_counts(graph_);
  chains_.assign(graph_.size(), {});
  for (const Value node : all) {
    if (!node.op().elementwise) continue;
    Chain chain;
    bool has_one_argument = true;
    for (const Value operand : node.operands()) {
      if (lower::uniform_value(operand)) continue;
      const Value own = argument(operand) ? argument(operand) : operand;
      has_one_argument &= !chain.argument || chain.argument == own;
      chain = {own, chain.needs_table || chains_[operand.id()].needs_table};
    }
    if (!has_one_argument || !chain.argument || !is_activation(chain.argument) ||
        chain.argument.shape() != node.shape())
      continue;
    // The ReLU after a layer belongs to the layer.
    if (node.is(kClamp) && node.operand(0) == chain.argument && uses[chain.argument.id()] == 1)
      continue;
    if (has_pole(node) && is_sensitive[node.id()] && !chain.needs_table) continue;
    chain.needs_table |= !is_plain_link(node, chain.argument);
    chains_[node.id()] = chain;
  }
}

Operation Operations::operation_of(Value node) const {
  if (node.dtype() == Dtype::Float32 && chains_[node.id()].needs_table)
    return {Kind::Table, {argument(node)}};
  Operation operation{kind_of(node)};
  if (control::is_control(node)) return operation;
  const Value inverse = inverse_in(node);
  const std::optional<lower::Power> power = lower::as_power(node);
  for (Value operand : node.operands()) {
    if (operand == inverse) operand = lower::as_power(inverse)->base;
    if (power) operand = power->base;
    if (is_activation(operand)) operation.reads.push_back(operand);
  }
  return operation;
}

void Operations::find_operations(const Values& all) {
  operations_.assign(graph_.size(), {});
  std::vector<bool> is_needed(graph_.size());
  for (const ir::Port& output : graph_.outputs()) {
    operations_[output.value.id()].is_output = true;
    for (const Value value : values_behind(output.value)) operations_[value.id()].is_output = true;
  }
  for (const ir::State& state : graph_.states()) operations_[state.next.id()].is_next_state = true;
  for (const Value node : all | std::views::filter(control::is_control)) {
    for (const Value source : node.operands()) operations_[source.id()].is_next_state = true;
  }
  nodes_.clear();
  for (const Value node : std::views::reverse(all)) {
    Operation& operation = operations_[node.id()];
    if (!is_needed[node.id()] && !operation.is_output && !operation.is_next_state &&
        !node.is(ir::kInput))
      continue;
    Operation found = operation_of(node);
    operation.kind = found.kind;
    operation.reads = std::move(found.reads);
    if (operation.kind != Kind::None) nodes_.push_back(node);
    for (const Value operand : node.operands()) {
      if (operation.kind != Kind::Table && !is_activation(operand)) is_needed[operand.id()] = true;
    }
    for (const Value read : operation.reads) {
      is_needed[read.id()] = true;
      operations_[read.id()].readers.push_back(node);
      operations_[read.id()].feeds_layer |=
          operation.kind == Kind::Layer ||
          (operation.kind == Kind::Movement && operation.feeds_layer);
    }
  }
  std::ranges::reverse(nodes_);
}

}  // namespace paddock::quantize
