#include "core/transforms/quantize/bounds.h"

#include <cmath>
#include <ranges>

#include "core/ir/aten/ops.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/quantize/functions.h"

namespace paddock::quantize {
namespace {

using ir::Value;

// Goes from the outputs to the inputs. A tensor's bounds cover those that its readers ask for.
class BoundsFinder {
 public:
  BoundsFinder(const Activations& activations, const std::vector<Histogram>& histograms)
      : activations_(activations),
        operations_(activations.operations()),
        histograms_(histograms),
        bounds_(activations.graph().size(), Bounds{{0, 0}}) {}

  std::vector<Bounds> run() {
    for (const Value node : std::views::reverse(operations_.nodes())) pass_to_operands(node);
    std::vector<Bounds> found;
    for (const Activation& activation : activations_)
      found.push_back(bounds_[activation.node.id()]);
    return found;
  }

 private:
  const Histogram& seen(Value node) const {
    return histograms_[activations_.storage_of(node).value()];
  }

  // A masked score must end up kNoWeight below any other, and as much again in case a whole row is
  // masked. Masks are negative, so a positive score of any size is not one.
  Bounds of_scores(Value scores) const {
    const double size = std::max(seen(scores).unmasked_magnitude(), seen(scores).extent().high);
    const double limit = power_of_two_from(kHeadroom * size + 2 * kNoWeight);
    return {Interval::around_zero(limit), limit};
  }

  // The bounds of an argmax's operand. Masked values need only stay below all others.
  Bounds of_candidates(Value candidates) const {
    const Histogram& values = seen(candidates);
    const double size = values.unmasked_magnitude();
    const bool has_masks = (values.has_infinity() || values.extent().low < -size) &&
                           values.extent().high <= size && size > 0;
    const double limit = kHeadroom * size;
    return has_masks ? Bounds{Interval::around_zero(limit), limit} : Bounds{};
  }

  Bounds asked_by(Value reader, Value read) const {
    const Operation& operation = operations_[reader];
    const Bounds& own = bounds_[reader.id()];
    const auto times = [&](double factor) {
      return Bounds{own.values.times(factor), own.mask_depth * factor};
    };
    if (is_softmax_shift(reader)) return of_scores(reader.operand(0));
    if (operation.kind == Kind::Table) {
      if (is_softmax_shift(read) && reader.is(aten::kExp)) return {{-kNoWeight, 0}, kNoWeight};
      return {changing_part(reader, read, seen(read).extent())};
    }
    if (reader.is(aten::kArgmax) || (custom::ranks(reader) && read == reader.operand(0)))
      return of_candidates(read);
    if (!is_activation(reader)) return {};
    if (operation.kind == Kind::Movement || reader.is(aten::kWhere)) return own;
    if (const std::optional<double> factor = positive_factor(reader, operation))
      return times(1 / *factor);
    const bool is_term = own.mask_depth > 0 && is_any(reader, {&aten::kAdd, &aten::kSub});
    return is_term ? times(2) : Bounds{};
  }

  void pass_to_operands(Value node) {
    const Operation& operation = operations_[node];
    Bounds& own = bounds_[node.id()];
    if (operation.is_output || operation.is_next_state || operation.readers.empty())
      own.values = {};
    if (is_softmax_shift(node)) {
      own.values = own.values.within({2 * of_scores(node.operand(0)).values.low, 0});
    } else if (activations_.at(node) && own.mask_depth > 0) {
      // Terms that cancel are larger than the scores which they add up to.
      own.values =
          own.values.hull(Interval::around_zero(kHeadroom * seen(node).unmasked_magnitude()));
    }
    for (const Value read : operation.reads) {
      const Bounds asked = asked_by(node, read);
      Bounds& all = bounds_[read.id()];
      all = {all.values.hull(asked.values), std::max(all.mask_depth, asked.mask_depth)};
    }
  }

  const Activations& activations_;
  const Operations& operations_;
  const std::vector<Histogram>& histograms_;
  std::vector<Bounds> bounds_;  // By node id.
};

}  // namespace

std::vector<Bounds> find_bounds(const Activations& activations,
                                const std::vector<Histogram>& histograms) {
  return BoundsFinder(activations, histograms).run();
}

std::optional<double> positive_factor(Value node, const Operation& operation) {
  if (!node.is(aten::kMul) || operation.kind != Kind::Arithmetic || operation.reads.size() != 1)
    return {};
  const std::optional<double> factor =
      lower::uniform_value(node.operand(node.operand(0) == operation.reads[0] ? 1 : 0));
  return factor && *factor > 0 && std::isfinite(*factor) ? factor : std::nullopt;
}

double power_of_two_from(double x) { return std::exp2(std::ceil(std::log2(x))); }

}  // namespace paddock::quantize
