// A ranking costs by how many results it gives, and models often take only the first of them:
// x.sort()[0][:5], or boxes[nms(...)][:100].
#include "core/ir/custom/selection.h"

#include <algorithm>
#include <array>

#include "core/ir/aten/views.h"
#include "core/transforms/fold/rewrites.h"

namespace paddock::fold {
namespace {

using ir::Value;

// Finds the start of an axis by way of a shorter ranking.
class Shortener {
 public:
  explicit Shortener(std::int64_t length) : length_(length) {}

  // Null if no ranking becomes shorter.
  Value start_of(Value x, std::int64_t axis) {
    if (x.dim(axis) <= length_ || x.operands().empty() || visits_left_-- <= 0) return {};
    const ir::OriginScope scope(x.graph(), x);
    const ir::Attributes& at = x.attributes();
    if (custom::ranks(x) && axis == x.rank() - 1)
      return x.graph().add(x.op(), x.copy_operands(), at.with("count", length_));
    if (x.op().elementwise) return on_starts(x, axis, 0);
    if (x.is(aten::kView)) return through_view(x, axis);
    if (x.is(aten::kPermute)) return on_starts(x, at.ints("dims")[axis], 0);
    if (x.is(aten::kPad)) return through_padding(x, axis);
    const bool is_along = at.has("dim") && at.integer("dim") == axis;
    if (x.is(aten::kGather)) return on_starts(x, axis, is_along ? 1 : 0);
    if (x.is(aten::kIndexSelect) && is_along) {
      const Value indices = start_of(x.operand(1), 0);
      return indices ? x.graph().add_like(x, {x.operand(0), indices}) : Value{};
    }
    const bool keeps_axis = ((x.is(aten::kCat) || x.is(aten::kSlice)) && !is_along) ||
                            (x.is(aten::kRepeat) && at.ints("repeats")[axis] == 1);
    return keeps_axis ? on_starts(x, axis, 0) : Value{};
  }

 private:
  // The same operator, with its operands from `first` on cut short unless they broadcast.
  Value on_starts(Value x, std::int64_t axis, std::size_t first) {
    ir::Values operands = x.copy_operands();
    bool has_shortened = false;
    for (Value& operand : std::span(operands).subspan(first)) {
      const std::int64_t own = axis - (x.rank() - operand.rank());
      if (own < 0 || operand.dim(own) == 1) continue;
      if (operand.type().quantization && operand.type().quantization->axis) return {};
      const Value start = start_of(operand, own);
      has_shortened |= static_cast<bool>(start);
      operand = start ? start : aten::narrow(operand, own, 0, length_);
    }
    return has_shortened ? x.graph().add_like(x, operands) : Value{};
  }

  Value through_view(Value x, std::int64_t axis) {
    const ir::Ints sources = aten::axes_after_view(x.shape(), axis, x.operand(0).shape());
    const Value start = sources.empty() ? Value{} : start_of(x.operand(0), sources[0]);
    ir::Shape shape = x.shape();
    shape[axis] = length_;
    return start ? aten::view(start, shape) : Value{};
  }

  Value through_padding(Value x, std::int64_t axis) {
    ir::Ints after = x.attributes().ints("after");
    after[axis] = 0;
    const ir::Ints none(x.rank());
    const bool pads_only_the_end = after == none && x.attributes().ints("before") == none;
    return pads_only_the_end ? start_of(x.operand(0), axis) : Value{};
  }

  std::int64_t length_;
  int visits_left_ = 200;  // Every slice is tried, so each must be quick.
};

Value shorten_ranking(Value node, const ir::Uses&) {
  const ir::Attributes& at = node.attributes();
  if (at.integer("start") != 0 || at.integer("step") != 1 || at.integer("length") == 0) return {};
  return Shortener(at.integer("length")).start_of(node.operand(0), at.integer("dim"));
}

// Dequantizing keeps the order.
Value rank_integers(Value node, const ir::Uses&) {
  ir::Values operands = node.copy_operands();
  if (!operands[0].is(aten::kDequantize)) return {};
  operands[0] = operands[0].operand(0);
  const ir::Type& stored = operands[0].type();
  return stored.quantization->axis || aten::only_for_io(stored.dtype)
             ? Value{}
             : node.graph().add_like(node, operands);
}

constexpr std::array kSelectionRewrites{
    ir::Rewrite{"the start of a ranking is a shorter ranking", &aten::kSlice, shorten_ranking},
    ir::Rewrite{"integers rank as their reals do", &custom::kTopK, rank_integers},
    ir::Rewrite{"integer scores rank as their reals do", &custom::kNms, rank_integers},
};

}  // namespace

std::span<const ir::Rewrite> selection_rewrites() { return kSelectionRewrites; }

}  // namespace paddock::fold
