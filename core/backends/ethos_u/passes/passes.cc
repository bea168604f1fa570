#include "core/backends/ethos_u/passes/passes.h"

#include <algorithm>
#include <set>
#include <vector>

#include "core/backends/ethos_u/passes/parts.h"
#include "core/ir/tosa/ops.h"

namespace paddock::ethos_u {
namespace {

using ir::Dtype;
using ir::Shape;
using ir::Value;
using ir::Values;

constexpr std::int64_t kOneBit = 30;  // A multiplier of 2^30 and this shift make one.

// Lowering widens by 2^n to keep the bits of a finer operand. If there is none, U55 fuses the
// rescales only without that factor, and (x * 2^n * m) >> s is (x * m) >> (s - n).
Value drop_common_factor(Value node, const ir::Uses& uses) {
  const Value sum = node.operand(0);
  if (!is_any(sum, {&tosa::kAdd, &tosa::kSub}) || !uses.single(sum) ||
      !std::ranges::all_of(sum.operands(), is_widening)) {
    return {};
  }
  tosa::Rescale narrowing = tosa::rescale_attributes(node);
  const ir::Ints shift = tosa::rescale_attributes(sum.operand(0)).shift;
  const std::int64_t bits = kOneBit - shift[0];
  // TOSA requires a value to have fewer bits than the shift, and these have up to 17.
  if (bits <= 0 || narrowing.double_round || std::ranges::min(narrowing.shift) - bits < 19)
    return {};

  Values terms;
  for (const Value term : sum.operands()) {
    tosa::Rescale widening = tosa::rescale_attributes(term);
    if (widening.multiplier[0] != 1 << kOneBit || widening.shift != shift) return {};
    widening.shift = {kOneBit};
    const ir::OriginScope scope(node.graph(), term);
    terms.push_back(tosa::rescale(term.operand(0), widening));
  }
  const Value plain_sum = [&] {
    const ir::OriginScope scope(node.graph(), sum);
    return node.graph().add_like(sum, terms);
  }();
  for (std::int64_t& right : narrowing.shift) right -= bits;
  return tosa::rescale(plain_sum, narrowing);
}

const ir::Rewrite kCommonFactor{"a sum needs no factor that both terms share", &tosa::kRescale,
                                drop_common_factor};

// Vela fuses a widening only into its one reader, and otherwise stores it as int32. A graph merges
// equal nodes, so the copies are numbered.
ir::Graph unshare_widenings(const ir::Graph& graph) {
  const std::vector<int> uses = ir::use_counts(graph);
  std::int64_t copies = 0;
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, Values operands) {
    if (is_any(node, {&tosa::kAdd, &tosa::kSub, &tosa::kMul, &tosa::kReduceSum})) {
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const Value widened = unviewed(operands[i]);
        const bool is_shared = uses[node.operand(i).id()] > 1 || widened != operands[i];
        if (!is_widening(widened) || !is_shared) continue;
        operands[i] = target.add(tosa::kRescale, {view(widened.operand(0), operands[i].shape())},
                                 widened.attributes().with("copy", copies++));
      }
    }
    return target.add_like(node, std::move(operands));
  });
}

// Vela gives an operand of SELECT the wrong shape if something else reads it in another. So that
// operand is copied, by an operator that keeps the shapes apart.
ir::Graph unshare_selected(const ir::Graph& graph) {
  std::vector<std::set<Shape>> shapes_read(graph.size());
  const auto note_reads = [&](ir::Operands values) {
    for (const Value value : values) shapes_read[unviewed(value).id()].insert(value.shape());
  };
  note_reads(graph.results());
  for (const Value node : graph.nodes()) {
    if (!node.is(tosa::kReshape)) note_reads(node.operands());
  }
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, Values operands) {
    for (std::size_t i = 0; node.is(tosa::kSelect) && i < operands.size(); ++i) {
      const Value x = operands[i];
      if (shapes_read[unviewed(node.operand(i)).id()].size() > 1 && !ir::is_float(x.dtype()))
        operands[i] =
            target.add(x.dtype() == Dtype::Bool ? tosa::kLogicalOr : tosa::kBitwiseOr, {x, x});
    }
    return target.add_like(node, std::move(operands));
  });
}

// Vela turns the ones of a bool input into the NPU's -1, but not if that input is also an output in
// another shape. So such a view leaves the NPU through an operator.
ir::Graph compute_passed_masks(const ir::Graph& graph) {
  std::vector<bool> is_read_inside(graph.size());
  std::vector<bool> is_read_outside(graph.size());
  for (const Value result : graph.results()) is_read_outside[result.id()] = true;
  for (const Value node : graph.nodes()) {
    for (const Value operand : node.operands()) {
      if (!tosa::is_tosa(node)) {
        is_read_outside[operand.id()] = true;
      } else if (!node.is(tosa::kReshape)) {
        is_read_inside[unviewed(operand).id()] = true;
      }
    }
  }
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, Values operands) {
    const Value x = target.add_like(node, std::move(operands));
    const bool passes_mask = node.is(tosa::kReshape) && node.dtype() == Dtype::Bool &&
                             is_read_outside[node.id()] && is_read_inside[unviewed(node).id()];
    return passes_mask ? target.add(tosa::kLogicalOr, {x, x}) : x;
  });
}

// U55 reverses rows and columns, but not channels.
Value reverse_as_columns(Value x) {
  const Shape columns{1, x.type().elements() / x.dim(-1), x.dim(-1), 1};
  return view(tosa::reverse(view(x, columns), 2), x.shape());
}

ir::Graph with_native_shapes(const ir::Graph& graph, Family family) {
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, Values operands) {
    const ir::Attributes& at = node.attributes();
    if (node.is(tosa::kTranspose)) return native_transpose(operands[0], at.ints("perms"), family);
    if (family == Family::U55 && node.is(tosa::kReverse) && at.integer("axis") == node.rank() - 1) {
      return reverse_as_columns(operands[0]);
    }
    return at_native_shape(target, node, std::move(operands));
  });
}

}  // namespace

bool is_widening(Value node) {
  return node.is(tosa::kRescale) && tosa::is_elementwise(node) && node.dtype() == Dtype::Int32 &&
         ir::size_of(node.operand(0).dtype()) < ir::size_of(Dtype::Int32);
}

Value converted(Value x, Dtype dtype, std::int64_t zero_point) {
  if (x.dtype() == dtype) return x;
  const bool scale16 = x.dtype() == Dtype::Int48;
  const std::int64_t bits = scale16 ? 14 : kOneBit;
  return tosa::rescale(x, {.dtype = dtype,
                           .multiplier = {1 << bits},
                           .shift = {bits},
                           .output_zp = zero_point,
                           .scale16 = scale16});
}

Family family_of(std::string_view accelerator) {
  return accelerator.starts_with("ethos-u85") ? Family::U85 : Family::U55;
}

ir::Graph avoid_limits(const ir::Graph& graph, Family family) {
  std::vector<ir::Rewrite> all = {kCommonFactor};
  const auto add = [&](std::span<const ir::Rewrite> some) {
    all.insert(all.end(), some.begin(), some.end());
  };
  add(window_rewrites(family));
  if (family == Family::U55) {
    add(u55_resize_rewrites());
    add(u55_selection_rewrites());
    add(u55_integer_rewrites());
  }
  return ir::rewrite(graph, all);
}

// Kernels are split only now, since layout choice makes large ones of linear layers. It also
// decides whether an ARGMAX has the axis that U55 wants.
ir::Graph suit_vela(const ir::Graph& graph, Family family) {
  if (family == Family::U85) {
    const ir::Graph native = unshare_widenings(with_native_shapes(graph, family));
    return unshare_selected(compute_passed_masks(native));
  }
  const ir::Graph split =
      ir::rewrite(ir::rewrite(graph, u55_kernel_rewrites()), u55_argmax_rewrites());
  return unshare_widenings(with_native_shapes(split, family));
}

}  // namespace paddock::ethos_u
