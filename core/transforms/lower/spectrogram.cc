// Fourier transforms and spectrograms on an NPU, which has products of int16 and int8 and no FFT.
//
// A transform is a product with a table. One scale cannot serve the powers of quiet and of loud
// frames. So each frame's bins are shifted up until the largest fills int16, and the shift is taken
// back at the end. After a logarithm, that is a sum.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/ir/custom/fourier.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/lower/emit.h"
#include "core/transforms/lower/fourier.h"
#include "core/transforms/lower/fourier_products.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/lower/table.h"

namespace paddock::lower {
namespace {

using ir::Dtype;
using ir::Value;

constexpr std::int64_t kBinAxis = 3;  // Of [1, frames, 1, bins].
constexpr double kNoSpecialZero = std::numeric_limits<double>::infinity();

// The int48 sums of int16 codes times each row of int8 weights.
Value times_rows(Value codes, const std::vector<double>& weights) {
  const std::int64_t depth = codes.dim(kBinAxis);
  const std::int64_t rows = std::ssize(weights) / depth;
  ir::Graph& graph = codes.graph();
  return tosa::conv2d(
      codes, graph.constant(ir::Tensor::from_reals(Dtype::Int8, {rows, 1, 1, depth}, weights)),
      graph.constant(ir::Tensor::filled(Dtype::Int48, {rows}, 0)));
}

Fixed sum_of_terms(std::span<const Fixed> terms) {
  Fixed total;
  for (const Fixed& term : align(terms)) {
    total = {total.value ? tosa::add(total.value, term.value) : term.value, term.scale, 0,
             total.bound + term.bound, total.error + term.error};
  }
  return total;
}

// Without the columns of zeros that the ends of a window leave.
Product trimmed(const Product& product) {
  const std::int64_t depth = product.rows.dim(1);
  std::int64_t first = depth - 1;
  std::int64_t last = 0;
  for (std::int64_t i = 0; i < std::ssize(product.table); ++i) {
    if (product.table[i] == 0) continue;
    first = std::min(first, i % depth);
    last = std::max(last, i % depth);
  }
  last = std::max(first, last);
  Product kept{slice(lower_formula(product.rows), 1, first, last + 1 - first)};
  for (auto row = product.table.begin(); row != product.table.end(); row += depth)
    kept.table.insert(kept.table.end(), row + first, row + last + 1);
  return kept;
}

// With the rows of all real parts first, and then those of the imaginary ones.
Product in_planes(const Product& pairs) {
  const std::int64_t depth = pairs.rows.dim(1);
  Product planes{pairs.rows};
  for (const std::int64_t part : {0, 1}) {
    for (auto pair = pairs.table.begin(); pair != pairs.table.end(); pair += 2 * depth)
      planes.table.insert(planes.table.end(), pair + part * depth, pair + (part + 1) * depth);
  }
  return planes;
}

// The table is taken as one or two digits of int8. `x` has the scale of the rows.
Fixed product_in_digits(const Product& product, const Fixed& x, int digits) {
  constexpr double kBase = 256;
  auto [rows, rest] = trimmed(product);
  const std::int64_t depth = rows.dim(1);
  rows = reshape(rows, {1, rows.dim(0), 1, depth});
  double step = std::numeric_limits<float>::min();
  for (const double weight : rest) step = std::max(step, std::abs(weight) / INT8_MAX);

  std::vector<Fixed> terms;
  for (; std::ssize(terms) < digits; step /= kBase) {
    std::vector<double> digit(rest.size());
    std::vector<double> gains(rest.size() / depth, 1);
    for (std::size_t i = 0; i < rest.size(); ++i) {
      digit[i] = std::clamp<double>(std::round(rest[i] / step), -INT8_MAX, INT8_MAX);
      rest[i] -= digit[i] * step;
      gains[i / depth] += std::abs(digit[i]);
    }
    terms.push_back(settle(
        {times_rows(rows, digit), {x.scale * step}, x.bound * std::ranges::max(gains)}, nullptr));
  }
  return digits == 1 ? terms.front() : sum_of_terms(terms);
}

// How far each frame can be shifted up, and stay below 2^30, as must the pedestal. Ethos-U55 finds
// no maximum of int32.
Value spare_bits(Value parts, std::uint32_t pedestal) {
  const Value zeros = tosa::clz(parts.graph().add(tosa::kAbs, {parts}));
  const Value bits = as_int16({tosa::sub(splat(zeros, 32), zeros)}, 1).value;
  Value most = tosa::reduce_max(bits, kBinAxis);
  if (pedestal > 0) most = clamp(most, std::bit_width(pedestal), INT16_MAX);
  most = widen({most}, 1).value;
  return tosa::sub(splat(most, 30), most);
}

// Of the shifted parts and pedestal. The result is below 2^30, as they are.
Fixed powers_of(const Fixed& parts, std::uint32_t pedestal, Value shifts) {
  constexpr double kBound = 4 * kWideBound;
  const double largest_part = std::floor(std::sqrt(kBound / (pedestal > 0 ? 3 : 2)));
  const double scale = parts.scale * kBound / largest_part;
  const auto shifted_square = [&](Value x) {
    const Value narrow = as_int16({tosa::logical_left_shift(x, shifts), parts.scale}, scale).value;
    return tosa::mul(narrow, narrow);
  };
  const Value squares = shifted_square(parts.value);
  const std::int64_t bins = squares.dim(kBinAxis) / 2;
  Value powers = tosa::add(slice(squares, kBinAxis, 0, bins), slice(squares, kBinAxis, bins, bins));
  if (pedestal > 0) powers = tosa::add(powers, shifted_square(splat(shifts, pedestal)));
  return {powers, scale * scale, 0, kBound};
}

struct BandSums {
  Value sums;
  std::vector<double> scales;  // For each band.
};

// A layer takes 15 bits of each size at a time. Each band has the finest scale that holds its sums,
// unless all are to share one.
BandSums sum_bands(const Fixed& sizes, const ir::Tensor& bank, bool shares_scale) {
  constexpr int kHalf = 15;
  constexpr int kLongestShift = 62;
  const std::int64_t bins = bank.shape()[1];
  const auto bits = static_cast<int>(std::ceil(std::log2(sizes.bound)));
  std::vector<double> weights = bank.reals();
  std::vector<double> steps;
  BandSums bands;
  for (auto row = weights.begin(); row != weights.end(); row += bins) {
    const double step =
        std::max<double>(*std::max_element(row, row + bins), std::numeric_limits<float>::min()) /
        INT8_MAX;
    std::transform(row, row + bins, row, [&](double weight) { return std::round(weight / step); });
    const auto total = static_cast<std::uint64_t>(std::accumulate(row, row + bins, 0.0));
    steps.push_back(sizes.scale * step);
    bands.scales.push_back(
        std::ldexp(steps.back(), std::max<int>(std::bit_width(total) + bits - 2 * kHalf, 3)));
  }
  if (shares_scale) bands.scales.assign(steps.size(), std::ranges::max(bands.scales));

  const Value high = tosa::arithmetic_right_shift(sizes.value, splat(sizes.value, kHalf));
  const Value low = tosa::sub(sizes.value, tosa::logical_left_shift(high, splat(high, kHalf)));
  const auto sums_of = [&](Value half, int place) {
    tosa::Rescale rescale{.dtype = Dtype::Int32, .scale16 = true};
    for (std::size_t band = 0; band < steps.size(); ++band) {
      const double ratio = std::ldexp(steps[band] / bands.scales[band], place);
      const int shift = std::min(kHalf - 1 - std::ilogb(ratio), kLongestShift);
      rescale.multiplier.push_back(static_cast<std::int64_t>(std::ldexp(ratio, shift)));
      rescale.shift.push_back(shift);
    }
    return tosa::rescale(times_rows(as_int16({half}, 1).value, weights), rescale);
  };
  bands.sums = tosa::add(sums_of(high, kHalf), sums_of(low, 0));
  return bands;
}

Fixed at_least(Fixed x, double least) {
  const double steps = std::round(least / x.scale);
  x.value = clamp(x.value, steps, INT32_MAX);
  x.bound = std::max(x.bound, steps);
  return x;
}

// log(a + b) is the larger logarithm, and a little more if they are near each other.
Fixed with_offset(const Fixed& logarithm, double offset) {
  constexpr double kFarthest = 16;
  const Value steps = logarithm.value;
  const double reach = std::round(kFarthest / logarithm.scale);
  const Value distance =
      clamp(tosa::sub(steps, splat(steps, std::round(std::log(offset) / logarithm.scale))), -reach,
            reach);
  const Value codes = as_int16({distance, logarithm.scale}, kFarthest / (INT16_MAX + 1)).value;
  const double step = std::numbers::ln2 / INT16_MAX;
  std::vector<double> knots;
  for (std::int64_t knot = 0; knot < kKnots; ++knot) {
    const double apart = kFarthest * std::abs(static_cast<double>(2 * knot) / (kKnots - 1) - 1);
    knots.push_back(std::round(std::log1p(std::exp(-apart)) / step));
  }
  const Fixed more{tosa::table(codes, ir::Tensor::from_reals(Dtype::Int16, {kKnots}, knots)),
                   step / kKnotDistance, 0, INT16_MAX * kKnotDistance};
  return sum_of_terms(std::array{at_least(logarithm, std::log(offset)), more});
}

Fixed logarithm_of_bands(BandSums bands, Value shifts, const ir::Attributes& at) {
  for (double& scale : bands.scales) scale = std::log(scale);
  const auto of_scales =
      ir::Tensor::from_reals(Dtype::Float32, {1, 1, 1, std::ssize(bands.scales)}, bands.scales);
  const double of_one_shift = static_cast<double>(at.integer("power")) * std::numbers::ln2;
  Fixed result =
      sum_of_terms(std::array{logarithm({bands.sums, 1, 0, 4 * kWideBound}, kNoSpecialZero),
                              Fixed{tosa::sub(splat(shifts, 0), shifts), of_one_shift, 0, 32},
                              fixed_constant(shifts.graph(), of_scales).value()});
  if (at.real("offset") > 0) result = with_offset(result, at.real("offset"));
  return at.real("floor") > 0 ? at_least(result, std::log(at.real("floor"))) : result;
}

// A logarithm shows the weakest bins, which only a table of 16 bits gets right.
std::optional<Fixed> spectrogram_in_tosa(Value node, const Product& product, const Fixed& x) {
  const ir::Attributes& at = node.attributes();
  const bool has_logarithm = custom::takes_logarithm(node);
  const Fixed parts = product_in_digits(in_planes(product), x, has_logarithm ? 2 : 1);
  const double steps = std::round(custom::pedestal_of(node) / parts.scale);
  if (steps > kWideBound) return std::nullopt;
  const auto pedestal = static_cast<std::uint32_t>(steps);

  const Value shifts = spare_bits(parts.value, pedestal);
  Fixed sizes = powers_of(parts, pedestal, shifts);
  if (at.integer("power") == 1) sizes = square_root(sizes, 0);
  BandSums bands{sizes.value, {sizes.scale}};
  if (at.has("bank")) bands = sum_bands(sizes, at.tensor("bank"), !has_logarithm);
  if (has_logarithm) return logarithm_of_bands(bands, shifts, at);
  for (std::int64_t i = 0; i < at.integer("power"); ++i)
    bands.sums = tosa::arithmetic_right_shift(bands.sums, shifts, true);
  return Fixed{bands.sums, bands.scales.front(), 0, 4 * kWideBound};
}

}  // namespace

std::optional<Fixed> transform_in_tosa(Value node, const Fixed& x) {
  constexpr std::int64_t kLongest = 4096;
  if (custom::length_of(node) > kLongest) return std::nullopt;
  const Product product = as_one_product(node, x.value);
  std::optional<Fixed> result = node.is(custom::kSpectrogram)
                                    ? spectrogram_in_tosa(node, product, x)
                                    : product_in_digits(product, x, 1);
  if (!result) return std::nullopt;
  result->value = reshape(result->value, node.shape());
  result->error += result->scale;
  return result;
}

}  // namespace paddock::lower
