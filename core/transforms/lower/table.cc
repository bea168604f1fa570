#include "core/transforms/lower/table.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ir/tosa/ops.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/emit.h"
#include "core/transforms/lower/fixed.h"

namespace paddock::lower {
namespace {

using ir::Dtype;
using ir::Tensor;
using ir::Value;

// A NaN near a finite value becomes the nearest such value.
std::vector<double> with_wider_domain(const std::vector<double>& values) {
  constexpr std::int64_t kReach = 8;
  const auto is_defined = [&](std::int64_t at) {
    return at >= 0 && at < std::ssize(values) && !std::isnan(values[at]);
  };
  std::vector<double> wider = values;
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    for (std::int64_t distance = 1; distance <= kReach && !is_defined(at); ++distance) {
      const std::int64_t edge = is_defined(at - distance) ? at - distance : at + distance;
      if (!is_defined(edge)) continue;
      if (std::isfinite(values[edge])) wider[at] = values[edge];
      break;
    }
  }
  return wider;
}

// The function's value at these codes of its argument.
std::vector<double> sample(const PointwiseFunction& function, const ir::Ints& codes) {
  const Value stored = function.argument.operand(0);
  const Tensor points = Tensor::from_ints(stored.dtype(), {std::ssize(codes)}, codes);
  const std::vector<double> values = evaluate_at(function.result, stored, points).reals();
  const bool has_every_code = codes[1] - codes[0] == 1;
  return function.forgives_rounding && has_every_code ? with_wider_domain(values) : values;
}

// Lowest first, and ending in the highest.
ir::Ints codes_of(Dtype dtype, std::int64_t distance) {
  ir::Ints codes;
  for (std::int64_t code = lowest(dtype); code < highest(dtype); code += distance)
    codes.push_back(code);
  codes.push_back(highest(dtype));
  return codes;
}

// `results` has an entry for each code of an int8 or int16 argument, or for each knot.
std::vector<double> knots_of(const std::vector<double>& results) {
  const auto last = std::ssize(results) - 1;
  std::vector<double> knots;
  for (std::int64_t knot = 0; knot < kKnots; ++knot) {
    const double wanted = results[std::min(knot * std::ssize(results) / (kKnots - 1), last)];
    // TOSA requires the difference of neighbours to fit in int16.
    knots.push_back(knot == 0
                        ? wanted
                        : std::clamp(wanted, knots.back() + INT16_MIN, knots.back() + INT16_MAX));
  }
  return knots;
}

// Codes outside the function's domain do not count.
bool interpolates_closely(const std::vector<double>& knots, const std::vector<double>& results,
                          const std::vector<double>& reals, double tolerance) {
  const std::int64_t codes = std::ssize(results);
  for (std::int64_t code = 0; code < codes; ++code) {
    const std::int64_t position = code * (kKnots - 1) * kKnotDistance / codes;
    const std::int64_t knot = position / kKnotDistance;
    const double fraction = static_cast<double>(position % kKnotDistance) / kKnotDistance;
    const double error =
        std::abs(std::lerp(knots[knot], knots[knot + 1], fraction) - results[code]);
    if (error > tolerance && !std::isnan(reals[code])) return false;
  }
  return true;
}

Value interpolate_table(Value codes, const std::vector<double>& knots) {
  return tosa::table(codes, Tensor::from_reals(Dtype::Int16, {kKnots}, knots));
}

// Drops the fraction bits of an int16 TABLE's result, and those of its knots.
Value round_interpolated(Value fine, Dtype dtype, std::int64_t fraction_bits = 0) {
  return tosa::rescale(fine,
                       {.dtype = dtype, .multiplier = {1 << 30}, .shift = {37 + fraction_bits}});
}

Value interpolate_knots(Value codes, const std::vector<double>& knots, const ir::Type& quantized) {
  if (codes.dtype() == Dtype::Int8) {  // Times 256, which lands on every other knot.
    codes = tosa::rescale(codes, {.dtype = Dtype::Int16, .multiplier = {1 << 30}, .shift = {22}});
  }
  return round_interpolated(interpolate_table(codes, knots), quantized.dtype);
}

Value gather_exactly(Value codes, const std::vector<double>& results, const ir::Type& quantized) {
  const Value row = cast(reshape(codes, {1, codes.type().elements()}), Dtype::Int32);
  const Value indices = tosa::sub(row, splat(row, static_cast<double>(lowest(codes.dtype()))));
  const Tensor table = Tensor::from_reals(quantized.dtype, {1, std::ssize(results), 1}, results);
  return reshape(tosa::gather(codes.graph().constant(table), indices), codes.shape());
}

// Whether an error, in steps of int16, is small in itself or beside the result.
bool is_tolerable(double error, double result, const ir::Quantization& knots) {
  constexpr double kSteps = 2;
  constexpr double kShare = 1.0 / 256;
  const double size = std::abs(result - static_cast<double>(knots.zero_points[0]));
  return std::abs(error) <= std::max(kSteps, kShare * size);
}

// Judges by the middles between knots. The bend where the result saturates does not count.
bool is_too_steep(const PointwiseFunction& function, const ir::Quantization& knots) {
  constexpr double kFar = 4.0 * INT16_MAX;
  std::vector<double> results = sample(function, codes_of(Dtype::Int16, kKnotDistance / 2));
  for (double& result : results) {
    result = std::clamp(result / knots.scales[0] + static_cast<double>(knots.zero_points[0]), -kFar,
                        kFar);
  }
  for (std::size_t middle = 1; middle < results.size(); middle += 2) {
    const double before = results[middle - 1];
    const double after = results[middle + 1];
    const double error = (before + after) / 2 - results[middle];
    const bool saturates = std::min({before, results[middle], after}) > INT16_MAX ||
                           std::max({before, results[middle], after}) < INT16_MIN;
    if (!saturates && !std::isnan(error) && !is_tolerable(error, results[middle], knots))
      return true;
  }
  return false;
}

// A table of the codes around `centre`, with a knot at every `distance`.
struct Window {
  std::int64_t centre = 0;
  std::int64_t distance = kKnotDistance;
  std::vector<double> knots;

  // Counted from the lowest code.
  std::int64_t position_of(std::int64_t knot) const {
    return centre + (knot - kKnots / 2) * distance - INT16_MIN;
  }
};

// What a sum of tables leaves of a function, at every code. NaN outside the function's domain.
class Residual {
 public:
  Residual(const std::vector<double>& reals, const ir::Quantization& knots) : knots_(knots) {
    for (const double real : reals)
      results_.push_back(std::isnan(real) ? real : quantize_number(real, knots));
    errors_ = results_;
  }

  void subtract(const Window& window) {
    for (std::int64_t knot = 0; knot + 1 < kKnots; ++knot) {
      for (std::int64_t i = 0; i < window.distance; ++i) {
        const std::int64_t at = window.position_of(knot) + i;
        const double fraction = static_cast<double>(i) / static_cast<double>(window.distance);
        if (has(at)) errors_[at] -= std::lerp(window.knots[knot], window.knots[knot + 1], fraction);
      }
    }
  }

  // The finest table that covers all intolerable errors, if it is much finer than the first.
  std::optional<Window> correction() const {
    constexpr std::int64_t kZeroKnots = 2;  // At each end, for all codes beyond the window.
    // This keeps the difference of neighbours within int16. Later tables do the rest.
    constexpr double kLargestKnot = 16383;
    ir::Ints wrong;
    for (std::int64_t at = 0; has(at); ++at) {
      if (!std::isnan(errors_[at]) && !is_tolerable(errors_[at], results_[at], knots_))
        wrong.push_back(at);
    }
    if (wrong.empty()) return std::nullopt;
    const std::int64_t span = wrong.back() - wrong.front() + 2 * kKnotDistance;
    const auto distance = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(span / (kKnots - 4 * kZeroKnots) + 1)));
    if (distance > kKnotDistance / 4) return std::nullopt;

    const std::int64_t middle = (wrong.front() + wrong.back()) / 2;
    Window window{middle / distance * distance + INT16_MIN, distance, std::vector<double>(kKnots)};
    for (std::int64_t knot = kZeroKnots; knot < kKnots - kZeroKnots; ++knot) {
      const std::int64_t at = std::clamp<std::int64_t>(window.position_of(knot), 0, UINT16_MAX);
      const double error = std::isnan(errors_[at]) ? 0 : std::round(errors_[at]);
      window.knots[knot] = std::clamp(error, -kLargestKnot, kLargestKnot);
    }
    return window;
  }

  double largest() const {
    double largest = 0;
    for (const double error : errors_) largest = std::fmax(largest, std::abs(error));
    return largest;
  }

 private:
  bool has(std::int64_t at) const { return at >= 0 && at < std::ssize(errors_); }

  const ir::Quantization& knots_;
  std::vector<double> results_;
  std::vector<double> errors_;
};

// Spreads the window over all of int16. The codes beyond it saturate.
Value zoom_in(Value codes, const Window& window) {
  Value wide =
      tosa::rescale(codes, {.dtype = Dtype::Int32, .multiplier = {1 << 30}, .shift = {30}});
  wide = tosa::sub(wide, splat(wide, static_cast<double>(window.centre)));
  const std::int64_t bits = std::countr_zero(static_cast<std::uint64_t>(window.distance));
  return tosa::rescale(wide,
                       {.dtype = Dtype::Int16, .multiplier = {1 << 30}, .shift = {23 + bits}});
}

// Adds to a table those that make up for its error. Null if a few of them cannot.
Value interpolate_with_corrections(const PointwiseFunction& function, Value codes,
                                   const Window& first, const ir::Quantization& knots) {
  constexpr int kMostCorrections = 4;
  constexpr double kLargestError = 256;
  Residual residual(sample(function, codes_of(Dtype::Int16, 1)), knots);
  residual.subtract(first);
  Value total = interpolate_table(codes, first.knots);
  for (int count = 0; count < kMostCorrections; ++count) {
    const std::optional<Window> window = residual.correction();
    if (!window) break;
    residual.subtract(*window);
    total = tosa::add(total, interpolate_table(zoom_in(codes, *window), window->knots));
  }
  return residual.largest() <= kLargestError ? total : Value{};
}

}  // namespace

Value look_up(const PointwiseFunction& function, Value codes, const ir::Type& quantized) {
  const std::vector<double> reals = sample(function, codes_of(codes.dtype(), 1));
  std::vector<double> results;
  for (const double real : reals) results.push_back(quantize_number(real, *quantized.quantization));
  if (codes.dtype() == Dtype::Int8 && quantized.dtype == Dtype::Int8) {
    return tosa::table(codes, Tensor::from_reals(Dtype::Int8, {std::ssize(results)}, results));
  }
  if (quantized.dtype != Dtype::Int32) {
    const std::vector<double> knots = knots_of(results);
    const double tolerance = quantized.dtype == Dtype::Int8 ? 1 : 64;  // A thousandth of int16.
    if (interpolates_closely(knots, results, reals, tolerance))
      return interpolate_knots(codes, knots, quantized);
  }
  return gather_exactly(codes, results, quantized);
}

Value look_up_integers(const PointwiseFunction& function, Value codes) {
  std::vector<double> results = sample(function, codes_of(Dtype::Int8, 1));
  const auto [least, most] = std::ranges::minmax(results);
  if (most - least > UINT8_MAX) return {};
  // The usual results fit int8 or uint8, and then need no sum.
  const double base = std::clamp(least < 0 ? INT8_MIN : 0.0, most - UINT8_MAX, least);
  for (double& result : results) result += INT8_MIN - base;
  const Value entries =
      tosa::table(codes, Tensor::from_reals(Dtype::Int8, {UINT8_MAX + 1}, results));
  const bool is_near = base <= 0 && base >= -UINT8_MAX;
  const Value wide = tosa::rescale(
      entries, {.dtype = Dtype::Int32,
                .multiplier = {1 << 30},
                .shift = {30},
                .input_zp = INT8_MIN - (is_near ? static_cast<std::int64_t>(base) : 0)});
  return is_near ? wide : tosa::add(wide, splat(wide, base));
}

Value look_up_smooth(const PointwiseFunction& function, Value codes, const ir::Type& quantized) {
  if (codes.dtype() == Dtype::Int8) return look_up(function, codes, quantized);
  // An int8 result is rounded once, after interpolating.
  const int fraction_bits = quantized.dtype == Dtype::Int8 ? 7 : 0;
  const ir::Quantization finer{{std::ldexp(quantized.quantization->scales[0], -fraction_bits)},
                               {quantized.quantization->zero_points[0] * (1 << fraction_bits)},
                               std::nullopt,
                               INT16_MIN,
                               INT16_MAX};
  std::vector<double> results = sample(function, codes_of(Dtype::Int16, kKnotDistance));
  for (double& result : results) result = quantize_number(result, finer);
  const Window whole{.knots = knots_of(results)};
  const Value fine = is_too_steep(function, finer)
                         ? interpolate_with_corrections(function, codes, whole, finer)
                         : interpolate_table(codes, whole.knots);
  return fine ? round_interpolated(fine, quantized.dtype, fraction_bits)
              : look_up(function, codes, quantized);
}

}  // namespace paddock::lower
