#include "core/transforms/quantize/functions.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <vector>

#include "core/ir/aten/build.h"
#include "core/ir/custom/fourier.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/histogram.h"
#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {
namespace {

constexpr int kPoints = 256;

std::vector<double> results_at(ir::Value table, ir::Value argument,
                               const std::vector<double>& points) {
  const ir::Tensor tensor =
      ir::Tensor::from_reals(ir::Dtype::Float32, {std::ssize(points)}, points);
  return lower::evaluate_at(table, argument, tensor).reals();
}

std::vector<double> evenly_over(const Interval& range, int steps = kPoints) {
  std::vector<double> points;
  for (int i = 0; i <= steps; ++i) points.push_back(range.low + range.width() * i / steps);
  return points;
}

Interval hull_of(std::span<const double> results) {
  Interval values = Interval::empty();
  for (const double result : results) {
    if (!std::isnan(result)) values = values.hull({result, result});
  }
  return values;
}

// The upper quartile of the magnitudes. The largest would mislead near a pole.
double typical_size(std::vector<double> results) {
  std::erase_if(results, [](double result) { return !std::isfinite(result); });
  for (double& result : results) result = std::abs(result);
  std::ranges::sort(results);
  return results.empty() ? 0 : results[results.size() * 3 / 4];
}

}  // namespace

Interval changing_part(ir::Value table, ir::Value argument, const Interval& seen) {
  constexpr double kTolerance = 0x1p-12;
  constexpr double kFarRatio = 1.125;
  const Interval usual = seen.within(Interval::around_zero(kMaskSize));
  const double far = std::max(4 * usual.magnitude(), 64.0);
  std::vector<double> distances;
  for (int i = 0; i <= kPoints; ++i) distances.push_back(far * i * i / (kPoints * kPoints));
  // Larger arguments may be a mask's, or the very ones that the function is there for.
  while (distances.back() < seen.magnitude())
    distances.push_back(std::min(distances.back() * kFarRatio, seen.magnitude()));
  const int last = static_cast<int>(distances.size()) - 1;
  std::vector<double> points;
  for (int i = -last; i <= last; ++i) points.push_back(i < 0 ? -distances[-i] : distances[i]);

  const std::vector<double> results = results_at(table, argument, points);
  const double tolerance =
      kTolerance * typical_size(results_at(table, argument, evenly_over(usual)));
  const auto end_towards = [&](int sign) {
    const auto is_flat = [&](int i) {
      return std::abs(results[last + sign * i] - results[last + sign * last]) <= tolerance;
    };
    int i = last;
    while (i > 0 && is_flat(i - 1)) --i;
    // A function that looks flat only over the last quarter, such as a slow wave, does not
    // saturate.
    return i < kPoints * 3 / 4 ? points[last + sign * i] : sign * aten::kInfinity;
  };
  return {end_towards(-1), end_towards(1)};
}

Interval values_on(ir::Value table, ir::Value argument, const Interval& arguments) {
  return hull_of(results_at(table, argument, evenly_over(arguments)));
}

std::vector<Interval> values_on_each(ir::Value table, ir::Value argument,
                                     const std::vector<Interval>& arguments) {
  constexpr int kSteps = 15;
  std::vector<double> points;
  for (const Interval& range : arguments)
    std::ranges::copy(evenly_over(range, kSteps), std::back_inserter(points));
  const std::vector<double> results = results_at(table, argument, points);
  std::vector<Interval> values;
  for (std::span rest(results); !rest.empty(); rest = rest.subspan(kSteps + 1))
    values.push_back(hull_of(rest.first(kSteps + 1)));
  return values;
}

bool is_unbounded_quotient(ir::Value table, ir::Value argument) {
  constexpr int kSteps = 4096;
  constexpr double kLeastSpike = 16;
  const auto divides = [&](ir::Value node) {
    return node.id() > argument.id() && lower::as_power(node).has_value();
  };
  if (std::ranges::none_of(ir::ancestors({&table, 1}), divides)) return false;
  const std::vector<double> results =
      results_at(table, argument, evenly_over(Interval::around_zero(4), kSteps));
  const double spike = kLeastSpike * typical_size(results);
  return std::ranges::any_of(results,
                             [&](double y) { return std::isfinite(y) && std::abs(y) > spike; });
}

std::optional<double> logarithm_of_zero(ir::Value node) {
  // Scaling and shifting may follow, as on the way to decibels.
  ir::Value logarithm = node;
  while (is_any(logarithm, {&aten::kMul, &aten::kAdd, &aten::kSub}) &&
         lower::uniform_value(logarithm.operand(1)))
    logarithm = logarithm.operand(0);
  double epsilon = logarithm.is(aten::kLog) ? lower::value_at_zero(logarithm.operand(0)) : 0;
  if (custom::takes_logarithm(logarithm))
    epsilon = std::max(logarithm.attributes().real("offset"), logarithm.attributes().real("floor"));
  if (epsilon == 0 || epsilon >= 1) return std::nullopt;
  if (logarithm == node) return std::log(epsilon);
  return results_at(node, logarithm, {std::log(epsilon)}).front();
}

}  // namespace paddock::quantize
