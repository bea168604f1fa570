#include "core/transforms/lower/selection.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/ir/aten/build.h"
#include "core/ir/control/build.h"
#include "core/ir/custom/selection.h"
#include "core/ir/portable/kernels.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/support/error.h"
#include "core/transforms/lower/formula.h"
#include "core/transforms/lower/portable.h"
#include "core/transforms/lower/rules.h"

namespace paddock::lower {
namespace selection {

using namespace aten;  // NOLINT(google-build-using-namespace): formulas of its operators.
using custom::Reduction;

Value stock_call(const Op& kernel, Values operands, const ir::Type& result,
                 const ir::Attributes& attributes) {
  for (Value& operand : operands) operand = lower_formula(operand, to_portable);
  return portable::add_call(kernel, std::move(operands), result, attributes);
}

Value comparable(Value x) { return is_float(x.dtype()) ? x : aten::cast(x, Dtype::Int32); }

double largest_of(Value x) { return is_float(x.dtype()) ? kInfinity : INT32_MAX; }
double least_of(Value x) { return -largest_of(x) - 1; }

// Takes the first of the best elements that are left, again and again.
Value top_k_by_rounds(Value x, std::int64_t count, bool descending) {
  const Value positions = unsqueeze(arange(x.graph(), x.dim(1)), 0);
  const auto length = static_cast<double>(x.dim(1));
  const Value is_nan = is_float(x.dtype()) ? ne(x, x) : Value{};
  const auto first = [&](Value mask) { return reduce(kAmin, where(mask, positions, length), {1}); };
  const Value numbers = is_nan && !descending ? where(is_nan, kInfinity, x) : x;
  Value is_left = full(x.graph(), Dtype::Bool, x.shape(), 1);
  Values picks;
  while (std::ssize(picks) < count) {
    const Value best = descending ? reduce(kAmax, where(is_left, numbers, least_of(x)), {1})
                                  : reduce(kAmin, where(is_left, numbers, largest_of(x)), {1});
    Value pick = first(logical_and(is_left, eq(x, best)));
    // Nothing equals the best if it is the turn of a NaN.
    if (is_nan) pick = where(eq(pick, length), first(logical_and(is_left, is_nan)), pick);
    is_left = logical_and(is_left, ne(positions, pick));
    picks.push_back(pick);
  }
  return cat(picks, 1);
}

// Leaves equal values in any order.
Value stock_top_k(Value x, std::int64_t count, bool descending) {
  return boundary::cast(stock_call(portable::kTopK, {x}, {Dtype::Int64, {x.dim(0), count}},
                                   {{"descending", descending}}),
                        Dtype::Int32);
}

// The least of `levels`, which span less than `span`, with ties in the order of `positions`.
Value least_levels(Value levels, std::int64_t span, Value positions, std::int64_t count) {
  if (span * levels.dim(1) > INT32_MAX) {
    throw unsupported("portable kernels cannot sort {} elements and keep equal ones in order",
                      levels.dim(1))
        .remedy("Take only the first of them, with topk.");
  }
  return stock_top_k(levels * static_cast<double>(levels.dim(1)) + positions, count, false);
}

// 1 where `a` ranks before `b`, and otherwise 0.
Value precedes(Value a, Value b, bool descending) {
  if (descending) std::swap(a, b);
  const Value is_less =
      is_float(a.dtype()) ? logical_and(eq(a, a), logical_not(ge(a, b))) : lt(a, b);
  return aten::cast(is_less, Dtype::Int32);
}

// Numbers the runs of equal values after a first sort, and sorts again by run and position.
Value stable_order(Value x, bool descending) {
  const std::int64_t length = x.dim(1);
  if (length == 1) return full(x.graph(), Dtype::Int32, x.shape(), 0);
  const Value order = stock_top_k(x, length, descending);
  const Value sorted = gather(x, 1, order);
  const Value steps = precedes(pad(sorted, 1, 0, -1), pad(sorted, 1, -1, 0), descending);
  const Value runs = stock_call(portable::kCumsum, {pad(steps, 1, 1, 0)}, order.type(), {});
  return gather(order, 1, least_levels(runs, length, order, length));
}

Value top_k_by_stock_kernels(Value keys, std::int64_t count, bool descending) {
  const Value x = comparable(keys);
  const Value positions = arange(x.graph(), x.dim(1));
  if (size_of(keys.dtype()) <= 2) {
    const std::int64_t span = highest(keys.dtype()) - lowest(keys.dtype()) + 1;
    if (span * x.dim(1) <= INT32_MAX)
      return least_levels(descending ? -x : x, span, positions, count);
  }
  if (count == x.dim(1)) return stable_order(x, descending);
  // The value in the last place is certain, even if its position is not.
  const Value last = gather(x, 1, narrow(stock_top_k(x, count, descending), 1, count - 1, 1));
  const Value sides = precedes(last, x, descending) - precedes(x, last, descending);
  const Value chosen = least_levels(sides, 3, positions, count);
  return gather(chosen, 1, stable_order(gather(x, 1, chosen), descending));
}

// Whether a / b, rounded to float, is above `limit`, for b >= 0. There is no exact division, so
// this compares with the point halfway to the next float. Products of 12-bit halves are exact.
Value quotient_exceeds(Value a, Value b, float limit) {
  const double halfway = (double{limit} + std::nextafter(limit, INFINITY)) / 2;
  const double high = std::bit_cast<float>(std::bit_cast<std::uint32_t>(limit) & ~0xFFFU);
  const Value b_high = b * 4097 - (b * 4097 - b);
  return gt(a - b_high * high - (b - b_high) * high, b * (halfway - high));
}

// Each round picks the best box that is left in each class, and drops those that overlap it.
class Suppressor {
 public:
  Suppressor(Value node, const Values& operands)
      : shape_(node.shape()),
        most_overlap_(static_cast<float>(std::min(node.attributes().real("most_overlap"), 1.0))),
        boxes_(operands[1]),
        scores_(aten::clamp(aten::cast(operands[0], Dtype::Float32),
                            std::numeric_limits<float>::lowest(), kInfinity)) {
    if (operands.size() > 2) scores_ = where(operands[2], scores_, kDropped);
  }

  Value unrolled() const {
    Values picks;
    for (Value left = scores_; std::ssize(picks) < shape_.back();) {
      const Round made = round(left);
      picks.push_back(made.pick);
      left = made.left;
    }
    return cat(picks, 2);
  }

  // In portable kernels. It ends when no box is left.
  Value looped() const {
    ir::Graph& graph = boxes_.graph();
    const auto calls = [](Value formula) { return lower_formula(formula, to_portable); };
    const auto iterate = [&](Value number, const Values& carried) {
      const auto [pick, left] = round(carried[0]);
      const Value picks = where(eq(arange(graph, shape_.back()), number), pick, carried[1]);
      const Value is_any_found = reduce(kAny, view(ge(pick, 0), {-1}), {0});
      return control::Iteration{{calls(left), calls(picks)}, {}, calls(is_any_found)};
    };
    const Value rounds = index_vector(graph, {shape_.back()});
    const Value none = full(graph, Dtype::Int32, shape_, -1);
    return control::loop(rounds, {}, {calls(scores_), calls(none)}, iterate)[1];
  }

 private:
  static constexpr double kDropped = -kInfinity;

  struct Round {
    Value pick;  // -1 if no box was left.
    Value left;  // The scores of those that still are.
  };

  Round round(Value left) const {
    const auto corner = [&](std::int64_t index) { return narrow(boxes_, 2, index, 1); };
    const auto row = [](Value column) { return view(column, {column.dim(0), 1, -1}); };
    const Value areas = (corner(2) - corner(0)) * (corner(3) - corner(1));
    const Value best = unsqueeze(argmax(left, 2), 2);
    const auto shared = [&](Value low, Value high) {
      return aten::clamp(
          minimum(row(high), gather(high, 1, best)) - maximum(row(low), gather(low, 1, best)), 0,
          kInfinity);
    };
    const Value common = shared(corner(0), corner(2)) * shared(corner(1), corner(3));
    const Value united = aten::clamp(row(areas) + gather(areas, 1, best) - common, 0, kInfinity);
    const Value is_spent = logical_or(quotient_exceeds(common, united, most_overlap_),
                                      eq(arange(left.graph(), left.dim(2)), best));
    return {where(eq(gather(left, 2, best), kDropped), -1, best), where(is_spent, kDropped, left)};
  }

  Shape shape_;
  float most_overlap_;
  Value boxes_;
  Value scores_;
};

Value indices_like_values(const Values& operands) {
  return operands[1].rank() == 1 ? along(operands[1], 1, 3) : operands[1];
}

// Each element of the result looks through all values for those that name it.
Value scatter_by_comparing(Reduction reduction, const Values& operands) {
  const Value x = operands[0];
  const Value names =
      eq(unsqueeze(indices_like_values(operands), 1), along(arange(x.graph(), x.dim(1)), 1, 4));
  const auto combined = [&](const Op& of_two, const Op& of_all, double identity) {
    const Value terms = where(names, unsqueeze(operands[2], 1), identity);
    return apply(of_two, x, view(reduce(of_all, terms, {2}), x.shape()));
  };
  switch (reduction) {
    case Reduction::Sum: return combined(kAdd, kSum, 0);
    case Reduction::Product: return combined(kMul, kProd, 1);
    case Reduction::Max: return combined(kMaximum, kAmax, least_of(x));
    case Reduction::Min: return combined(kMinimum, kAmin, largest_of(x));
  }
  std::unreachable();
}

Value stock_scatter(const Op& kernel, Value x, Value indices, Value values) {
  const Value each = lower_formula(expand(indices, values.shape()), to_portable);
  return stock_call(kernel, {x, as_int64(each), values}, x.type(), {{"dim", std::int64_t{1}}});
}

// The stock scatter writes in order, so the last value stays. Sorting makes that the extreme one.
Value scatter_extremes(Reduction reduction, const Values& operands) {
  const bool wants_max = reduction == Reduction::Max;
  const Value indices = expand(indices_like_values(operands), operands[2].shape());
  const Value rows = aten::transpose(operands[2], 1, 2);
  // Negating leaves NaN the largest.
  const Value keys = wants_max ? rows : is_float(rows.dtype()) ? -rows : -1 - rows;
  const Value ranked = stock_top_k(view(keys, {-1, rows.dim(2)}), rows.dim(2), false);
  const Value order = aten::transpose(view(ranked, rows.shape()), 1, 2);
  const Value written = stock_scatter(kIndexPut, operands[0], gather(indices, 1, order),
                                      gather(operands[2], 1, order));
  return apply(wants_max ? kMaximum : kMinimum, operands[0], written);
}

// Values with the same index all write the product of them all.
Value scatter_products(const Values& operands) {
  const Value indices = indices_like_values(operands);
  const Value values = operands[2];
  const Value factors =
      where(eq(unsqueeze(indices, 2), unsqueeze(indices, 1)), unsqueeze(values, 1), 1);
  const Value products = gather(operands[0], 1, expand(indices, values.shape())) *
                         view(reduce(kProd, factors, {2}), values.shape());
  return stock_scatter(kIndexPut, operands[0], indices, products);
}

Value scatter_by_stock_kernels(Reduction reduction, const Values& operands) {
  if (reduction == Reduction::Product) {
    return operands[2].dim(1) < operands[0].dim(1) ? scatter_products(operands)
                                                   : scatter_by_comparing(reduction, operands);
  }
  if (reduction != Reduction::Sum) return scatter_extremes(reduction, operands);
  return stock_scatter(portable::kScatterAdd, operands[0], indices_like_values(operands),
                       operands[2]);
}

Value as_it_is(Value node, const Values& operands) {
  return operands[0].graph().add_like(node, operands);
}

// All values may go to one element, so the scale must have room for their sum.
std::optional<Fixed> integer_scatter(Value node, const Forms& forms) {
  const Reduction reduction = custom::reduction_of(node);
  if (reduction == Reduction::Product) return std::nullopt;
  if (reduction != Reduction::Sum) return on_aligned_operands(node, forms);
  const std::optional<Fixed> x = forms.fixed(node.operand(0));
  std::optional<Fixed> values = forms.fixed(node.operand(2));
  if (!x || !values) return std::nullopt;
  const auto count = static_cast<double>(node.operand(2).dim(1));
  values->bound *= count;
  const std::vector<Fixed> terms = align(std::array{*x, *values});
  return Fixed{as_it_is(node, {terms[0].value, forms.plain(node.operand(1)), terms[1].value}),
               terms[0].scale, 0, terms[0].bound + terms[1].bound,
               terms[0].error + count * terms[1].error};
}

constexpr std::array kRules{
    Rule{&custom::kTopK, as_it_is, on_aligned_operands},
    Rule{&custom::kScatterReduce, as_it_is, integer_scatter},
};

// Comparing each write with each element is quadratic, so a large scatter takes portable kernels.
bool suits_tosa(Value scatter) {
  constexpr std::int64_t kMostComparisons = 1 << 16;
  constexpr std::int64_t kFewWrites = 4;
  const std::int64_t writes = scatter.operand(2).dim(1);
  const bool multiplies_integers =
      custom::reduction_of(scatter) == Reduction::Product && !is_float(scatter.dtype());
  return !multiplies_integers &&
         (writes <= kFewWrites || scatter.type().elements() * writes <= kMostComparisons);
}

Value in_core_operators(Value node) {
  const Values operands = node.copy_operands();
  if (node.is(custom::kScatterReduce))
    return suits_tosa(node) ? scatter_by_comparing(custom::reduction_of(node), operands) : node;
  constexpr std::int64_t kMostRounds = 100;  // Each is a pass over all elements.
  if (!node.attributes().flag("unrolls") || node.dim(-1) > kMostRounds) return node;
  if (node.is(custom::kNms)) return Suppressor(node, operands).unrolled();
  return top_k_by_rounds(comparable(operands[0]), node.dim(1),
                         node.attributes().flag("descending"));
}

Value in_stock_kernels(Value node, const Values& operands) {
  if (node.is(custom::kScatterReduce))
    return scatter_by_stock_kernels(custom::reduction_of(node), operands);
  if (node.is(custom::kTopK))
    return top_k_by_stock_kernels(operands[0], node.dim(1), node.attributes().flag("descending"));
  constexpr std::int64_t kMostUnrolled = 10;
  const Suppressor suppressor(node, operands);
  return node.dim(2) <= kMostUnrolled ? suppressor.unrolled() : suppressor.looped();
}

}  // namespace selection

std::span<const Rule> selection_rules() { return selection::kRules; }

ir::Value selection_in_tosa(ir::Value node) {
  if (!custom::is_selection(node)) return node;
  return lower_formula(selection::in_core_operators(node));
}

ir::Value selection_to_portable(ir::Value node, const ir::Values& operands) {
  if (!custom::is_selection(node)) return {};
  return lower_formula(selection::in_stock_kernels(node, operands), to_portable);
}

}  // namespace paddock::lower
