// The logarithm of a spectrogram on an NPU, which has products of int16 and int8 and no FFT.
//
// One scale cannot serve the powers of quiet and of loud frames. So the DFT is a product with a
// table of 16 bits, in two halves. Each frame's bins are then shifted up until the largest fills
// int16, and the shift is taken back after the logarithm, where it is a sum.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/eval/custom/fourier_plan.h"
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

// The real parts of each frame's bins, and then the imaginary ones. The zeros at the ends of a
// window are left out, which changes only the phases.
Fixed dft_of_frames(Value node, const Fixed& x) {
  constexpr double kFineSteps = 256;
  const std::int64_t length = custom::length_of(node);
  std::vector<double> window = node.attributes().tensor("window").reals();
  while (window.size() > 1 && window.back() == 0) window.pop_back();
  const auto first =
      std::find_if(window.begin(), window.end() - 1, [](double w) { return w != 0; });
  const Value frames = slice(lower_formula(frames_of(node, x.value)), 1, first - window.begin(),
                             window.end() - first);
  window.erase(window.begin(), first);

  double largest = std::numeric_limits<float>::min();
  double total = 0;
  for (const double weight : window) {
    largest = std::max(largest, std::abs(weight));
    total += std::abs(weight);
  }
  const double step = largest / INT8_MAX;
  std::vector<double> coarse;
  std::vector<double> fine;
  const std::int64_t bins = length / 2 + 1;
  for (std::int64_t row = 0; row < 2 * bins; ++row) {
    for (std::int64_t time = 0; const double weight : window) {
      const auto [cosine, sine] = eval::root_of_unity(row % bins * time++, length);
      const double steps = weight * (row < bins ? cosine : sine) / step;
      coarse.push_back(std::round(steps));
      fine.push_back(std::clamp<double>(std::round((steps - coarse.back()) * kFineSteps), -INT8_MAX,
                                        INT8_MAX));
    }
  }
  const Value rows = reshape(frames, {1, frames.dim(0), 1, frames.dim(1)});
  const auto taps = static_cast<double>(window.size());
  return sum_of_terms(std::array{
      settle({times_rows(rows, coarse), {x.scale * step}, x.bound * (total / step + taps)},
             nullptr),
      settle({times_rows(rows, fine), {x.scale * step / kFineSteps}, x.bound * INT8_MAX * taps},
             nullptr)});
}

// How far each frame can be shifted up, and stay below 2^30. Ethos-U55 finds no maximum of int32.
Value spare_bits(Value parts) {
  const Value zeros = tosa::clz(parts.graph().add(tosa::kAbs, {parts}));
  const Value bits = as_int16({tosa::sub(splat(zeros, 32), zeros)}, 1).value;
  const Value most = widen({tosa::reduce_max(bits, kBinAxis)}, 1).value;
  return tosa::sub(splat(most, 30), most);
}

// Of parts below 2^30. The result is too.
Fixed powers_of(const Fixed& parts) {
  constexpr double kLargestPart = 23170;
  const Fixed narrow = as_int16(parts, parts.real_bound() / kLargestPart);
  const Value squares = tosa::mul(narrow.value, narrow.value);
  const std::int64_t bins = squares.dim(kBinAxis) / 2;
  return {tosa::add(slice(squares, kBinAxis, 0, bins), slice(squares, kBinAxis, bins, bins)),
          narrow.scale * narrow.scale, 0, 2 * kLargestPart * kLargestPart};
}

struct BandSums {
  Value sums;
  std::vector<double> scales;  // For each band.
};

// A layer takes 15 bits of each size at a time.
BandSums sum_bands(const Fixed& sizes, const ir::Tensor& bank) {
  constexpr std::int64_t kHalf = 15;
  const std::int64_t bins = bank.shape()[1];
  const auto bits = static_cast<std::int64_t>(std::ceil(std::log2(sizes.bound)));
  std::vector<double> weights = bank.reals();
  BandSums bands;
  tosa::Rescale of_high{.dtype = Dtype::Int32, .scale16 = true};
  tosa::Rescale of_low = of_high;
  for (auto row = weights.begin(); row != weights.end(); row += bins) {
    const double step =
        std::max<double>(*std::max_element(row, row + bins), std::numeric_limits<float>::min()) /
        INT8_MAX;
    std::transform(row, row + bins, row, [&](double weight) { return std::round(weight / step); });
    const auto total = static_cast<std::uint64_t>(std::accumulate(row, row + bins, 0.0));
    const std::int64_t shift = std::max<std::int64_t>(std::bit_width(total) + bits - 2 * kHalf, 3);
    bands.scales.push_back(std::ldexp(sizes.scale * step, static_cast<int>(shift)));
    of_high.shift.push_back(shift - 1);
    of_low.shift.push_back(shift - 1 + kHalf);
  }
  of_high.multiplier = of_low.multiplier = ir::Ints(bands.scales.size(), 1 << (kHalf - 1));

  const Value high = tosa::arithmetic_right_shift(sizes.value, splat(sizes.value, kHalf));
  const Value low = tosa::sub(sizes.value, tosa::logical_left_shift(high, splat(high, kHalf)));
  const auto sums_of = [&](Value half, const tosa::Rescale& rescale) {
    return tosa::rescale(times_rows(as_int16({half}, 1).value, weights), rescale);
  };
  bands.sums = tosa::add(sums_of(high, of_high), sums_of(low, of_low));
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

}  // namespace

std::optional<Fixed> log_spectrogram_by_products(Value node, const Fixed& x) {
  constexpr std::int64_t kLongest = 4096;
  if (custom::length_of(node) > kLongest) return std::nullopt;
  const ir::Attributes& at = node.attributes();
  ir::Graph& graph = x.value.graph();

  const Fixed parts = dft_of_frames(node, x);
  const Value shifts = spare_bits(parts.value);
  Fixed sizes =
      powers_of({tosa::logical_left_shift(parts.value, shifts), parts.scale, 0, 4 * kWideBound});
  if (at.integer("power") == 1) sizes = square_root(sizes, 0);
  BandSums bands =
      at.has("bank") ? sum_bands(sizes, at.tensor("bank")) : BandSums{sizes.value, {sizes.scale}};

  for (double& scale : bands.scales) scale = std::log(scale);
  const auto of_scales =
      ir::Tensor::from_reals(Dtype::Float32, {1, 1, 1, std::ssize(bands.scales)}, bands.scales);
  const double of_one_shift = static_cast<double>(at.integer("power")) * std::numbers::ln2;
  Fixed result =
      sum_of_terms(std::array{logarithm({bands.sums, 1, 0, 4 * kWideBound}, kNoSpecialZero),
                              Fixed{tosa::sub(splat(shifts, 0), shifts), of_one_shift, 0, 32},
                              fixed_constant(graph, of_scales).value()});
  if (at.real("offset") > 0) result = with_offset(result, at.real("offset"));
  if (at.real("floor") > 0) result = at_least(result, std::log(at.real("floor")));
  result.value = reshape(result.value, node.shape());
  result.error += result.scale;
  return result;
}

}  // namespace paddock::lower
