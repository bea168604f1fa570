#include "core/transforms/decompose/complex.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <ranges>
#include <unordered_map>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::aten {
namespace {

ir::Type infer_mark(ir::Operands operands, const ir::Attributes& /*attributes*/) {
  const Value z = operands[0];
  ensure(z.dtype() == Dtype::Float32 && z.rank() > 0 && z.dim(-1) == 2,
         "a complex tensor needs a last axis of two floats");
  return {z.dtype(), {z.shape().begin(), z.shape().end() - 1}};
}

// `serial` keeps it from being merged with an older mark.
const Op kComplexMark{"aten.complex", infer_mark};

// Beside the two families of complex operators. Others, such as var, square where they should
// multiply by the conjugate.
constexpr std::string_view kHoldForComplex =
    "_assert_tensor_metadata _to_copy _unsafe_view abs absolute add addmm adjoint alias baddbmm "
    "bmm broadcast_to cat chunk clone concat concatenate constant_pad_nd contiguous copy cumsum "
    "detach diagonal diff div divide dot einsum empty empty_like exp expand expand_as fill flatten "
    "flip full full_like gather index index_put index_select lift_fresh linear log mH mT "
    "masked_fill matmul matrix_H mean mm moveaxis movedim mul multiply mv narrow neg negative "
    "new_empty new_full new_ones new_zeros numpy_T ones ones_like outer pad permute pow ravel "
    "reciprocal reflection_pad1d reflection_pad2d repeat repeat_interleave replication_pad1d "
    "replication_pad2d reshape reshape_as resolve_conj resolve_neg roll rsub scalar_tensor select "
    "select_scatter slice slice_scatter split split_with_sizes square squeeze stack sub subtract "
    "sum swapaxes swapdims sym_numel sym_size t tile to transpose tril triu true_divide type_as "
    "unbind unflatten unfold unsqueeze view view_as where zero zeros zeros_like";

bool lists_name(std::string_view names, std::string_view name) {
  return std::ranges::any_of(std::views::split(names, ' '),
                             [&](const auto& word) { return std::ranges::equal(word, name); });
}

Value with_zero_imaginary_part(Value x) {
  return pad(unsqueeze(cast(x, Dtype::Float32), -1), -1, 0, 1);
}

Value squared_magnitude(Value z) {
  return real_part(z) * real_part(z) + imaginary_part(z) * imaginary_part(z);
}

Value phase_of(Value z) { return atan2(imaginary_part(z), real_part(z)); }

Value from_polar(Value size, Value angle) {
  return pairs_from(size * cos(angle), size * sin(angle));
}

class Unmarker {
 public:
  struct Number {
    Value value;
    bool is_complex = false;

    Value pairs() const { return is_complex ? value : with_zero_imaginary_part(value); }
    Value real() const { return is_complex ? real_part(value) : value; }
  };
  using Numbers = std::vector<Number>;

  explicit Unmarker(std::size_t first) : first_(first) {}

  Number visit(Value node) {
    if (node.id() < first_ || node.operands().empty()) return {node};
    if (is_marked(node)) return {node.operand(0), true};
    if (const auto found = done_.find(node.id()); found != done_.end()) return found->second;
    Numbers operands;
    for (const Value operand : node.operands()) operands.push_back(visit(operand));
    return done_[node.id()] = redo(node, operands);
  }

 private:
  static Value on_values(Value node, const Numbers& operands) {
    Values values;
    for (const Number& operand : operands) values.push_back(operand.value);
    return node.graph().add_like(node, values);
  }

  static Number redo(Value node, const Numbers& operands) {
    if (std::ranges::none_of(operands, &Number::is_complex)) return {on_values(node, operands)};
    if (node.is(kAbs)) return {magnitude(operands[0].value)};
    if (node.is(kMul) || node.is(kBmm) || node.is(kLinear)) return {product(node, operands), true};
    return {node.op().elementwise ? pointwise(node, operands) : moved(node, operands), true};
  }

  static Value product(Value node, const Numbers& operands) {
    const Number& a = operands[0];
    const Number& b = operands[1];
    if (node.is(kMul)) {
      if (a.is_complex && b.is_complex) return complex_product(a.value, b.value);
      return a.is_complex ? a.value * unsqueeze(b.value, -1) : b.value * unsqueeze(a.value, -1);
    }
    const auto times = [&](Value x, Value y) { return node.graph().add_like(node, {x, y}); };
    Value re = times(a.real(), b.real());
    Value im = a.is_complex ? times(imaginary_part(a.value), b.real()) : full_like(re, 0);
    if (b.is_complex) im = im + times(a.real(), imaginary_part(b.value));
    if (a.is_complex && b.is_complex)
      re = re - times(imaginary_part(a.value), imaginary_part(b.value));
    return operands.size() > 2 ? pairs_from(re, im) + operands[2].pairs() : pairs_from(re, im);
  }

  static Value pointwise(Value node, const Numbers& operands) {
    const Value z = operands[0].value;
    if (node.is(kNeg)) return -z;
    if (node.is(kAdd) || node.is(kSub))
      return apply(node.op(), operands[0].pairs(), operands[1].pairs());
    if (node.is(kWhere)) return where(unsqueeze(z, -1), operands[1].pairs(), operands[2].pairs());
    if (node.is(kReciprocal)) return conjugate(z) / unsqueeze(squared_magnitude(z), -1);
    if (node.is(kExp)) return from_polar(exp(real_part(z)), imaginary_part(z));
    if (node.is(kLog)) return pairs_from(log(magnitude(z)), phase_of(z));
    throw not_for_complex();
  }

  static Value moved(Value node, Numbers operands) {
    const auto extended = [](Ints values, std::int64_t last) {
      values.push_back(last);
      return values;
    };
    const ir::Attributes& at = node.attributes();
    const Value z = operands[0].value;
    if (node.is(kView)) return view(z, extended(node.shape(), 2));
    if (node.is(kPermute)) return permute(z, extended(at.ints("dims"), node.rank()));
    if (node.is(kRepeat)) return repeat(z, extended(at.ints("repeats"), 1));
    if (node.is(kPad) && at.real("value") == 0) {
      return node.graph().add(kPad, {z},
                              at.with("before", extended(at.ints("before"), 0))
                                  .with("after", extended(at.ints("after"), 0)));
    }
    if (node.is(kPad)) {
      return pairs_from(node.graph().add_like(node, {real_part(z)}),
                        node.graph().add(kPad, {imaginary_part(z)}, at.with("value", 0.0)));
    }
    if (node.is(kGather)) {
      return gather(z, at.integer("dim"),
                    expand(unsqueeze(operands[1].value, -1), extended(node.shape(), 2)));
    }
    if (!is_any(node, {&kSlice, &kFlip, &kCat, &kIndexSelect, &kIndexPut, &kSum}))
      throw not_for_complex();
    for (Number& operand : operands) {
      if (is_float(operand.value.dtype())) operand.value = operand.pairs();
    }
    return on_values(node, operands);
  }

  static Error not_for_complex() {
    return unsupported("with these arguments, the operator takes no complex tensors")
        .remedy("Apply it to .real and .imag, or to .abs() and .angle().");
  }

  std::size_t first_;
  std::unordered_map<std::size_t, Number> done_;
};

Object angle(Call& c) {
  const Value x = c.promoted_self();
  return is_marked(x) ? phase_of(pairs_of(x)) : where(lt(x, 0), full_like(x, std::numbers::pi), 0);
}

Object unit_phasor(Call& c) {
  if (!is_marked(c.self())) return sign(c.self());
  const Value z = pairs_of(c.self());
  const Value size = unsqueeze(magnitude(z), -1);
  return marked(z / where(eq(size, 0), 1, size));
}

constexpr std::array kComplexTable{
    Operator{"complex", [](Call& c) { return marked(pairs_from(c.self(), c.tensor("imag"))); }},
    Operator{"polar", [](Call& c) { return marked(from_polar(c.self(), c.tensor("angle"))); }},
    Operator{"view_as_complex", [](Call& c) { return marked(c.self()); }, Aliasing::Always},
    Operator{"view_as_real", [](Call& c) { return pairs_of(c.self()); }, Aliasing::Always},
    Operator{"real",
             [](Call& c) { return is_marked(c.self()) ? real_part(pairs_of(c.self())) : c.self(); },
             Aliasing::Always},
    Operator{"imag", [](Call& c) { return imaginary_part(pairs_of(c.self())); }, Aliasing::Always},
    Operator{"conj _conj", [](Call& c) { return conjugated(c.self()); }, Aliasing::Always},
    Operator{"conj_physical _conj_physical", [](Call& c) { return conjugated(c.self()); }},
    Operator{"_neg_view", [](Call& c) { return -c.self(); }, Aliasing::Always},
    Operator{"angle", angle},
    Operator{"sgn", unit_phasor},
};

}  // namespace

const Family kComplexNumbers{"Complex numbers", kComplexTable};

Value pairs_from(Value real, Value imaginary) {
  const Shape shape = broadcast_shape(real.shape(), imaginary.shape());
  return stack({expand(real, shape), expand(imaginary, shape)}, -1);
}

Value real_part(Value z) { return select(z, -1, 0); }
Value imaginary_part(Value z) { return select(z, -1, 1); }

Value conjugate(Value z) {
  return z * z.graph().constant(ir::Tensor::from_reals(z.dtype(), {2}, std::array{1.0, -1.0}));
}

Value complex_product(Value a, Value b) {
  return pairs_from(real_part(a) * real_part(b) - imaginary_part(a) * imaginary_part(b),
                    real_part(a) * imaginary_part(b) + imaginary_part(a) * real_part(b));
}

Value magnitude(Value z) { return sqrt(squared_magnitude(z)); }

Value marked(Value pairs) {
  ir::Graph& graph = pairs.graph();
  return graph.add(kComplexMark, {pairs}, {{"serial", static_cast<std::int64_t>(graph.size())}});
}

bool is_marked(Value x) { return x.is(kComplexMark); }

Value pairs_of(Value x) { return is_marked(x) ? x.operand(0) : with_zero_imaginary_part(x); }

Value conjugated(Value x) { return is_marked(x) ? marked(conjugate(pairs_of(x))) : x; }

Value unmarked(Value result, std::size_t first, bool is_complex) {
  const Unmarker::Number number = Unmarker(first).visit(result);
  return is_complex ? number.pairs() : number.real();
}

bool takes_complex(std::string_view target) {
  constexpr std::string_view kPrefix = "torch.ops.aten.";
  if (!target.starts_with(kPrefix)) return false;
  target.remove_prefix(kPrefix.size());
  const auto holds = [](std::string_view name) {
    const auto names_it = [&](const Operator& op) { return lists_name(op.names, name); };
    return lists_name(kHoldForComplex, name) || std::ranges::any_of(kComplexTable, names_it) ||
           std::ranges::any_of(kFourierTransforms.operators, names_it);
  };
  const std::string_view name = target.substr(0, target.find('.'));
  return holds(name) || (name.ends_with('_') && holds(name.substr(0, name.size() - 1))) ||
         (name.ends_with("_copy") && holds(name.substr(0, name.rfind('_'))));
}

}  // namespace paddock::aten
