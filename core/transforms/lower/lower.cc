#include "core/transforms/lower/lower.h"

#include <algorithm>

#include "core/ir/aten/ops.h"
#include "core/ir/rewrite.h"
#include "core/support/error.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/lower/rules.h"
#include "core/transforms/lower/selection.h"
#include "core/transforms/lower/table.h"

namespace paddock::lower {
namespace {

using ir::Dtype;
using ir::Value;

class Lowering final : public Forms {
 public:
  Lowering(const ir::Graph& source, const Fallback& fallback, const Options& options)
      : source_(source), fallback_(fallback), options_(options), known_(source.size()) {
    const std::vector<int> uses = ir::use_counts(source);
    for (const Value node : source.nodes()) {
      if (node.is(aten::kQuantize) && is_computable(node.type()) &&
          uses[node.operand(0).id()] == 1 && !falls_back(node)) {
        known_[node.operand(0).id()].wanted = &node.type();
      }
    }
  }

  ir::Graph run(ir::Counterparts* counterparts) {
    const auto translate = [&](ir::Graph& target, Value node, const ir::Values& operands) {
      target_ = &target;
      for (std::size_t i = 0; i < operands.size(); ++i)
        known_[node.operand(i).id()].plain = operands[i];
      return lower(node, operands);
    };
    return ir::rebuild(source_, translate, counterparts);
  }

  Value plain(Value node) const override { return known_[node.id()].plain; }
  const ir::Type* wanted(Value node) const override { return known_[node.id()].wanted; }
  bool is_calibrated() const override { return options_.calibrated; }
  int accumulator_bits() const override { return options_.accumulator_bits; }
  const Options& options() const override { return options_; }

  std::optional<Fixed> fixed(Value node) const override {
    const std::optional<Fixed>& fixed = known_[node.id()].fixed;
    return !fixed && is_real_constant(node) ? fixed_constant(*target_, evaluate(node)) : fixed;
  }

  Value quantized(Value node, const ir::Type& type) const override {
    if (is_real_constant(node)) {
      std::vector<double> values = real_values(node);
      for (double& value : values) value = quantize_number(value, *type.quantization);
      return target_->constant(ir::Tensor::from_reals(type.dtype, node.shape(), values));
    }
    const Known& known = known_[node.id()];
    // Worst-case ranges can leave too few bits for the result. Floats are slow, but right.
    const bool is_precise =
        known.fixed && (is_calibrated() || known.fixed->error <= type.quantization->scales[0]);
    if (known.argument && known.argument != node) {
      const Value codes = plain(known.argument.operand(0));
      // Wider tables cost more than arithmetic, and interpolate.
      const bool is_small = codes.dtype() == Dtype::Int8 && type.dtype == Dtype::Int8;
      if (is_small || !is_precise || (is_calibrated() && suits_table(known, type))) {
        const bool is_smooth = is_calibrated() && !known.has_steps;
        return (is_smooth ? look_up_smooth : look_up)({node, known.argument, is_calibrated()},
                                                      codes, type);
      }
    }
    return is_precise ? requantize(*known.fixed, type) : Value{};
  }

 private:
  struct Known {
    Value plain;
    std::optional<Fixed> fixed;
    Value argument;          // The dequantize node of which this one is a pointwise function.
    bool has_pole = false;   // That function includes a power or a logarithm,
    bool has_steps = false;  // or rounds.
    const ir::Type* wanted = nullptr;
  };

  // A table is used unless the function has a pole, or a single RESCALE computes it.
  bool suits_table(const Known& known, const ir::Type& type) const {
    const bool only_scales = known.fixed->value == plain(known.argument.operand(0)) &&
                             known.fixed->real_bound() < kWideBound * type.quantization->scales[0];
    return !known.has_pole && !only_scales;
  }

  void note_function(Value node) {
    Known& known = known_[node.id()];
    known.argument = pointwise_argument(node);
    if (!known.argument || known.argument == node) return;
    known.has_pole = node.is(aten::kLog) || as_power(node);
    known.has_steps = node.is(aten::kFloor) || node.is(aten::kCeil) || node.is(aten::kToCopy);
    for (const Value operand : node.operands()) {
      known.has_pole |= known_[operand.id()].has_pole;
      known.has_steps |= known_[operand.id()].has_steps;
    }
  }

  Value lower(Value node, const ir::Values& operands) {
    if (node.type().elements() == 0) {
      throw unsupported("TOSA has no empty tensors, such as this {}", to_string(node.type()));
    }
    if (const ir::Tensor* data = node.constant()) return target_->constant(*data);
    const Rule& rule = rule_for(node);
    Known& known = known_[node.id()];
    // Integer readers can use the stored integers even if this node falls back for its float
    // readers.
    if (node.is(aten::kDequantize)) {
      note_function(node);
      if (is_computable(node.operand(0).type()))
        known.fixed = as_fixed(operands[0], node.operand(0).type());
    }
    if (falls_back(node))
      return (fallback_.lower != nullptr ? fallback_.lower : rule.plain)(node, operands);
    if (node.is(aten::kQuantize) && is_computable(node.type())) {
      if (const Value integers = quantized(node.operand(0), node.type())) return integers;
    }

    note_function(node);
    if (const Value looked_up = as_integer_table(node)) return looked_up;
    if (rule.integer != nullptr && may_be_integer(node)) {
      std::optional<Fixed> result = rule.integer(node, *this);
      if (result) result->value = for_target(node, result->value);
      if (result && !is_float(node.dtype())) return result->value;
      known.fixed = result;
    }
    return for_target(node, rule.plain(node, operands));
  }

  Value for_target(Value node, Value form) const {
    return options_.prefers_tosa && form.is(node.op()) ? selection_in_tosa(form) : form;
  }

  // A cast to integers, and the wrapping of one to uint8, need no float after an int8 tensor.
  Value as_integer_table(Value node) const {
    const Value argument = known_[node.id()].argument;
    const bool ends_floats =
        node.is(aten::kBitwiseAnd) || (node.is(aten::kToCopy) && is_float(node.operand(0).dtype()));
    if (!argument || !ends_floats || node.dtype() != Dtype::Int32) return {};
    const Value codes = plain(argument.operand(0));
    return codes.dtype() == Dtype::Int8 ? look_up_integers({node, argument}, codes) : Value{};
  }

  bool falls_back(Value node) const { return fallback_.takes && fallback_.takes(node); }

  // Lets float graphs skip the integer rules. A choice between constants has no fixed operand, so
  // it is recognised by the quantize node after it.
  bool may_be_integer(Value node) const {
    const auto is_fixed = [&](Value operand) { return known_[operand.id()].fixed.has_value(); };
    const bool is_root = is_calibrated() && as_power(node);  // Its operand has no fixed form.
    return is_root || wanted(node) != nullptr || std::ranges::any_of(node.operands(), is_fixed);
  }

  Value pointwise_argument(Value node) const {
    if (node.is(aten::kDequantize)) {
      const ir::Type& stored = node.operand(0).type();
      const bool has_few_codes = !stored.quantization->axis && size_of(stored.dtype) <= 2;
      return has_few_codes && !is_real_constant(node) ? node : Value{};
    }
    if (!node.op().elementwise) return {};
    Value argument;
    for (const Value operand : node.operands()) {
      if (uniform_value(operand)) continue;
      const Value other = known_[operand.id()].argument;
      if (!other || (argument && other != argument)) return {};
      argument = other;
    }
    return argument && argument.shape() == node.shape() ? argument : Value{};
  }

  const ir::Graph& source_;
  const Fallback& fallback_;
  Options options_;
  ir::Graph* target_ = nullptr;
  std::vector<Known> known_;
};

}  // namespace

ir::Graph to_tosa(const ir::Graph& graph, const Fallback& fallback, const Options& options,
                  ir::Counterparts* counterparts) {
  return Lowering(graph, fallback, options).run(counterparts);
}

}  // namespace paddock::lower
