#include "core/frontends/assumptions.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <unordered_set>

#include "core/ir/control/ops.h"
#include "core/ir/rewrite.h"
#include "core/support/error.h"
#include "core/transforms/lower/constants.h"

namespace paddock {
namespace {

using ir::Value;

// The input of which `x` shows some elements, or null.
Value input_behind(Value x) {
  static constexpr std::array kPicking{&aten::kView, &aten::kPermute, &aten::kSlice,
                                       &aten::kFlip, &aten::kRepeat,  &aten::kToCopy,
                                       &aten::kAmax, &aten::kAmin,    &aten::kIndexSelect};
  while (std::ranges::count(kPicking, &x.op()) != 0) x = x.operand(0);
  return x.is(ir::kInput) ? x : Value{};
}

// What a branch or a loop checks where it runs.
ir::Values checked_inside(Value result) {
  const Value owner = result.operand(0);
  if (owner.is(control::kLoop)) return {};
  return control::Slots({owner}).sources_of(result);
}

class RangeFinder {
 public:
  explicit RangeFinder(const ir::Graph& graph) : graph_(graph), ranges_(graph.inputs().size()) {}

  // Understands conjunctions of comparisons with a number, which is what most assumptions are.
  void learn(Value condition) {
    for (ir::Values pending{condition}; !pending.empty();) {
      Value next = pending.back();
      pending.pop_back();
      while (next.is(aten::kView)) next = next.operand(0);
      if (next.is(aten::kLogicalAnd) && budget_-- > 0)
        pending.insert(pending.end(), next.operands().begin(), next.operands().end());
      if (next.is(control::kResult) && budget_-- > 0)
        std::ranges::copy(checked_inside(next), std::back_inserter(pending));
      if (next.is(aten::kGe) || next.is(aten::kGt))
        learn_order(next.operand(0), next.operand(1), next.is(aten::kGt) ? 1 : 0);
      if (next.is(aten::kEq)) learn_equality(next.operand(0), next.operand(1));
    }
  }

  std::vector<std::optional<ValueRange>> take() { return std::move(ranges_); }

 private:
  void learn_equality(Value a, Value b) {
    // Only the largest element is pinned by a pinned maximum.
    Value picked = a;
    while (picked.is(aten::kView)) picked = picked.operand(0);
    if (!picked.is(aten::kAmax)) learn_order(a, b, 0);
    if (!picked.is(aten::kAmin)) learn_order(b, a, 0);
  }

  // greater >= lesser + margin
  void learn_order(Value greater, Value lesser, std::int64_t margin) {
    if (is_float(greater.dtype())) return;
    if (const std::optional<double> bound = lower::uniform_value(lesser))
      narrow(greater, {static_cast<std::int64_t>(*bound) + margin, INT32_MAX});
    if (const std::optional<double> bound = lower::uniform_value(greater))
      narrow(lesser, {INT32_MIN, static_cast<std::int64_t>(*bound) - margin});
  }

  void narrow(Value x, ValueRange to) {
    const auto input = std::ranges::find(graph_.inputs(), input_behind(x), &ir::Port::value);
    if (input == graph_.inputs().end()) return;
    std::optional<ValueRange>& range = ranges_[input - graph_.inputs().begin()];
    range = range ? ValueRange{std::max(range->min, to.min), std::min(range->max, to.max)} : to;
  }

  const ir::Graph& graph_;
  std::vector<std::optional<ValueRange>> ranges_;
  int budget_ = 1 << 20;  // Conjunctions that share operands could take exponential time.
};

// What an int32 node would be without overflow, roughly. Null if it cannot overflow.
Value float_estimate(Value node) {
  using aten::operator*;
  ir::Values reals;
  for (const Value operand : node.operands())
    reals.push_back(aten::cast(operand, ir::Dtype::Float32));
  if (node.is(aten::kAdd) || node.is(aten::kSub) || node.is(aten::kMul) || node.is(aten::kSum))
    return node.graph().add_like(node, reals);
  if (node.is(aten::kLeftShift)) return reals[0] * aten::exp(reals[1] * std::numbers::ln2);
  if (!node.is(aten::kToCopy) || !is_float(node.operand(0).dtype())) return {};
  const ir::Attributes& bounds = reals[0].attributes();
  const bool is_bounded =
      reals[0].is(aten::kClamp) && std::max(-bounds.real("min"), bounds.real("max")) < 0x1p31;
  return is_bounded ? Value{} : reals[0];
}

}  // namespace

ir::Values int32_range_checks(Value result, std::size_t first_node) {
  ir::Values checks;
  std::unordered_set<std::size_t> seen;
  for (ir::Values pending{result}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (node.id() < first_node || node.dtype() != ir::Dtype::Int32 ||
        !seen.insert(node.id()).second)
      continue;
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
    if (const Value estimate = float_estimate(node))
      checks.push_back(aten::logical_not(aten::ge(aten::abs(estimate), 0x1p31)));
  }
  return checks;
}

InputConstraints constraints_from(const ir::Graph& graph,
                                  std::span<const aten::Assumption> assumptions) {
  RangeFinder finder(graph);
  std::vector<ir::Port> checks;
  for (const auto& [holds, otherwise] : assumptions) {
    if (holds.type().elements() == 0) continue;
    if (!lower::is_constant_expression(holds)) {
      finder.learn(holds);
      checks.push_back({otherwise, holds});
    } else if (std::ranges::count(lower::evaluate(holds).ints(), 0) != 0) {
      throw bad_input("{}", otherwise)
          .remedy(
              "This holds whatever the inputs' values: check their shapes, and the model's "
              "constants.");
    }
  }
  return {checks.empty() ? ir::Graph() : ir::with_ports(graph, graph.inputs(), checks),
          finder.take()};
}

}  // namespace paddock
