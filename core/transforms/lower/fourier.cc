#include "core/transforms/lower/fourier.h"

#include <array>

#include "core/eval/custom/fourier_plan.h"
#include "core/ir/custom/fourier.h"
#include "core/transforms/lower/fourier_products.h"
#include "core/transforms/lower/lower.h"

namespace paddock::lower {
namespace {

using ir::Value;

// In float, a logarithm loses nothing as a node of its own.
Value lower_transform(Value node, const ir::Values& operands) {
  const Value result =
      operands[0].graph().add(node.op(), operands, custom::before_logarithm(node.attributes()));
  return custom::takes_logarithm(node) ? lower_formula(logarithm_of_sums(node, result)) : result;
}

std::optional<Fixed> integer_transform(Value node, const Forms& forms) {
  const Options& options = forms.options();
  const std::optional<Fixed> given = forms.fixed(node.operand(0));
  if (!given || !options.calibrated) return std::nullopt;
  const Fixed x = given->value.dtype() == ir::Dtype::Int16
                      ? *given
                      : as_int16(*given, given->real_bound() / INT16_MAX);
  if (!options.has_fourier_kernels)
    return options.has_int16_layers ? transform_in_tosa(node, x) : std::nullopt;

  ir::Attributes attributes = node.attributes().with("step", x.scale);
  const ir::Type* wanted = forms.wanted(node);
  if (wanted != nullptr && node.is(custom::kSpectrogram) && !custom::takes_logarithm(node))
    attributes = attributes.with("reach", as_fixed({}, *wanted).real_bound());
  const Value result = x.value.graph().add(node.op(), {x.value}, attributes);
  const eval::FourierPlan plan = eval::plan_fourier(result);
  return Fixed{result, plan.step, 0, plan.bound, plan.step};
}

constexpr std::array kFourierRules{
    Rule{&custom::kFft, lower_transform, integer_transform},
    Rule{&custom::kIrfft, lower_transform, integer_transform},
    Rule{&custom::kStft, lower_transform, integer_transform},
    Rule{&custom::kSpectrogram, lower_transform, integer_transform},
};

}  // namespace

std::span<const Rule> fourier_rules() { return kFourierRules; }

}  // namespace paddock::lower
