// Vela 5.1 fuses some neighbours into an operation that gives other results. These rewrites part
// them. Each has a test in which the emulator shows the fault.
#include <algorithm>
#include <optional>
#include <vector>

#include "core/backends/ethos_u/passes/parts.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/lower/emit.h"

namespace paddock::ethos_u {
namespace {

using ir::Dtype;
using ir::Uses;
using ir::Value;

// A RESCALE that is fused into a NEGATE loses its double rounding.
Value subtract_from_zero(Value node, const Uses& /*uses*/) {
  const Value negation = unviewed(node.operand(0));
  if (!negation.is(tosa::kNegate) || !tosa::rescale_attributes(node).double_round) return {};
  const ir::Type& type = negation.type();
  const auto [input_zp, output_zp] = tosa::negate_attributes(negation);
  const Value x = converted(negation.operand(0), Dtype::Int32);
  const Value difference = tosa::sub(lower::splat(x, static_cast<double>(input_zp)), x);
  return node.graph().add_like(
      node, {view(converted(difference, type.dtype, output_zp), node.operand(0).shape())});
}

// The factor of a RESCALE that widens to int32, if it is whole and fits int16.
std::optional<std::int64_t> small_factor_of(Value term) {
  if (!is_widening(term)) return std::nullopt;
  const tosa::Rescale how = tosa::rescale_attributes(term);
  const std::int64_t factor = how.multiplier[0] >> how.shift[0];
  if (factor << how.shift[0] != how.multiplier[0] || factor > INT16_MAX) return std::nullopt;
  return factor;
}

// U55 can give the terms of a sum any two small factors, but Vela then selects the mode in which
// the larger is a fixed power of two.
Value multiply_larger_term(Value node, const Uses& /*uses*/) {
  ir::Values terms = node.copy_operands();
  const auto first = small_factor_of(unviewed(terms[0]));
  const auto second = small_factor_of(unviewed(terms[1]));
  if (!first || !second || first == second) return {};
  Value& larger = terms[first > second ? 0 : 1];
  const std::int64_t factor = std::max(*first, *second);
  const Value source = unviewed(larger).operand(0);
  if (source.dtype() == Dtype::Int16 && factor == 1 << 14) return {};
  const tosa::Rescale how = tosa::rescale_attributes(unviewed(larger));
  const Value plain =
      tosa::rescale(view(source, larger.shape()), {.dtype = Dtype::Int32,
                                                   .multiplier = {1 << 30},
                                                   .shift = {30},
                                                   .input_zp = how.input_zp,
                                                   .input_unsigned = how.input_unsigned});
  larger = tosa::mul(plain, lower::splat(plain, static_cast<double>(factor)));
  return node.graph().add_like(node, std::move(terms));
}

// With so short a shift TOSA rounds once, whereas U55 would round the term of a sum twice.
Value round_once(Value node, const Uses& /*uses*/) {
  tosa::Rescale how = tosa::rescale_attributes(node);
  if (!is_widening(node) || !how.double_round || how.shift[0] > 31) return {};
  how.double_round = false;
  return tosa::rescale(node.operand(0), how);
}

// A TABLE that is fused into a TRANSPOSE is loaded past the end of the internal RAM.
Value look_up_before_moving(Value node, const Uses& /*uses*/) {
  const Value moved = unviewed(node.operand(0));
  if (!moved.is(tosa::kTranspose) || node.dtype() != Dtype::Int8) return {};
  ir::Graph& graph = node.graph();
  return view(graph.add_like(moved, {graph.add_like(node, {moved.operand(0)})}), node.shape());
}

bool reduces_an_axis(Value node) {
  return is_any(node, {&tosa::kArgmax, &tosa::kReduceAll, &tosa::kReduceAny, &tosa::kReduceMax,
                       &tosa::kReduceMin, &tosa::kReduceSum});
}

// The same values, from an operation that Vela keeps.
Value kept_copy(Value x) {
  if (x.dtype() == Dtype::Bool) return x.graph().add(tosa::kLogicalOr, {x, x});
  const Value wide = converted(x, Dtype::Int32);
  return converted(x.graph().add(tosa::kMaximum, {wide, wide}), x.dtype());
}

// `x` with a copy after the `source` that it comes from, if Vela can fuse all that lies between.
Value parted_from(bool (*is_source)(Value), Value x) {
  if (ir::is_float(x.dtype())) return {};
  if (is_source(x)) return kept_copy(x);
  if (!is_any(x, {&tosa::kCast, &tosa::kRescale, &tosa::kReshape})) return {};
  const Value parted = parted_from(is_source, x.operand(0));
  return parted ? x.graph().add_like(x, {parted}) : Value{};
}

// Vela reshapes a reduction's tensors, and forgets which part of them it was to read or write.
Value reduce_whole_tensors(Value node, const Uses& /*uses*/) {
  const bool joins = is_any(node, {&tosa::kConcat, &tosa::kPad});
  if (!joins && !reduces_an_axis(node)) return {};
  const auto is_slice = [](Value x) { return x.is(tosa::kSlice); };
  ir::Values operands = node.copy_operands();
  for (Value& operand : operands) {
    if (const Value parted = parted_from(joins ? reduces_an_axis : +is_slice, operand))
      operand = parted;
  }
  if (std::ranges::equal(operands, node.operands())) return {};
  return node.graph().add_like(node, std::move(operands));
}

}  // namespace

ir::Graph avoid_wrong_fusions(const ir::Graph& graph, std::string_view accelerator) {
  std::vector<ir::Rewrite> rewrites{
      {"negating is subtracting from zero", &tosa::kRescale, subtract_from_zero},
      {"a copy changes nothing", nullptr, reduce_whole_tensors}};
  if (family_of(accelerator) == Family::U55) {
    rewrites.push_back({"a whole factor is a product", &tosa::kAdd, multiply_larger_term});
    rewrites.push_back({"a whole factor is a product", &tosa::kSub, multiply_larger_term});
    rewrites.push_back({"a short shift rounds once", &tosa::kRescale, round_once});
  }
  // The larger ones always keep room for tables.
  if (accelerator == "ethos-u55-32" || accelerator == "ethos-u55-64")
    rewrites.push_back({"a table and a transpose commute", &tosa::kTable, look_up_before_moving});
  return ir::rewrite(graph, rewrites);
}

}  // namespace paddock::ethos_u
