#include "core/ir/custom/signal.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "core/support/error.h"

namespace paddock::custom {
namespace signal_ops {

using ir::Attributes;
using ir::Dtype;
using ir::Ints;
using ir::Operands;
using ir::Type;
using ir::Value;

void expect_dtypes(Operands operands, std::initializer_list<Dtype> dtypes) {
  ensure(std::ranges::equal(operands, dtypes, {}, &Value::dtype), "operands have the wrong dtypes");
  for (const Value x : operands)
    ensure(x.rank() > 0 && x.type().elements() > 0, "an operand is a scalar, or empty");
}

std::int64_t length_of(Value vector) {
  ensure(vector.rank() == 1, "an operand has the shape {}", ir::to_string(vector.shape()));
  return vector.dim(0);
}

Type window_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int16, Dtype::Int16});
  ensure(operands[0].type().elements() % length_of(operands[1]) == 0,
         "the window does not divide the signal");
  return operands[0].type();
}

Type headroom_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int16});
  length_of(operands[0]);
  return {Dtype::Int32, {1}};
}

Type scale_up_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int16, Dtype::Int32});
  ensure(length_of(operands[1]) == 1, "there is more than one shift");
  return operands[0].type();
}

Type energy_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int16});
  ensure(length_of(operands[0]) % 2 == 0, "the spectrum is not of pairs");
  return {Dtype::Int32, {operands[0].dim(0) / 2}};
}

template <bool kIsInverse>
Type transform_type(Operands operands, const Attributes& attributes) {
  const Dtype dtype = attributes.tensor("twiddles").dtype();
  expect_dtypes(operands, {dtype == Dtype::Int16 ? dtype : Dtype::Int32});
  const std::int64_t length = 2 * ir::element_count(attributes.ints("radices"));
  Type type = operands[0].type();
  ensure(kIsInverse ? type.shape.back() == length + 2 : type.shape.back() <= length,
         "rows of {} do not suit a transform of {}", type.shape.back(), length);
  type.shape.back() = kIsInverse ? length : length + 2;
  return type;
}

Type filter_bank_type(Operands operands, const Attributes& attributes) {
  expect_dtypes(operands, {Dtype::Int32});
  const Ints& starts = attributes.ints("starts");
  const std::int64_t bins = std::min(length_of(operands[0]), kMostSignalBins);
  for (std::size_t band = 0; band < starts.size(); ++band) {
    ensure(starts[band] >= 0 && starts[band] + attributes.ints("widths").at(band) <= bins,
           "band {} lies outside the {} bins", band, bins);
  }
  return {Dtype::Int32, {std::ssize(starts), 2}};
}

Type square_root_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int32, Dtype::Int32});
  ensure(operands[0].rank() == 2 && operands[0].dim(1) == 2 && length_of(operands[1]) == 1,
         "it takes a vector of uint64, and one shift");
  return {Dtype::Int32, {operands[0].dim(0)}};
}

Type with_noise_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int32, Dtype::Int32});
  ensure(length_of(operands[0]) == length_of(operands[1]),
         "the signal has {} channels, and the noise {}", operands[0].dim(0), operands[1].dim(0));
  return operands[0].type();
}

Type gain_control_type(Operands operands, const Attributes& attributes) {
  expect_dtypes(operands, {Dtype::Int32, Dtype::Int32, Dtype::Int16});
  ensure(length_of(operands[2]) >= kSignalGains, "the table has fewer than {} gains", kSignalGains);
  return with_noise_type(operands.first(2), attributes);
}

Type logarithm_type(Operands operands, const Attributes&) {
  expect_dtypes(operands, {Dtype::Int32});
  return {Dtype::Int16, {length_of(operands[0])}};
}

// The order decides the rounding. It has no stage for any other factor.
Ints radices_of(std::int64_t points) {
  Ints radices;
  for (const std::int64_t radix : {4, 2, 3, 5}) {
    for (; points % radix == 0; points /= radix) radices.insert(radices.begin(), radix);
  }
  return radices;
}

// A cosine of 1/2 is a tie, so each angle is computed just as TensorFlow Lite Micro does.
Value transform(const ir::Op& op, Value x, std::int64_t length) {
  ensure(is_signal_fft_length(length), "there is no transform of length {}", length);
  const std::int64_t points = length / 2;
  const double half_turn = &op == &kSignalIrfft ? std::numbers::pi : -std::numbers::pi;
  const auto one = static_cast<double>(highest(x.dtype()));
  std::vector<double> twiddles;
  const auto add = [&](double angle) {
    twiddles.push_back(std::floor(0.5 + one * std::cos(angle)));
    twiddles.push_back(std::floor(0.5 + one * std::sin(angle)));
  };
  const auto add_root = [&](std::int64_t power) {
    add(2 * half_turn * static_cast<double>(power) / static_cast<double>(points));
  };
  for (std::int64_t bin = 1; bin <= points / 2; ++bin)
    add(half_turn * (static_cast<double>(bin) / static_cast<double>(points) + 0.5));
  const Ints radices = radices_of(points);
  for (std::int64_t bins = 1; const std::int64_t radix : radices) {
    add_root(points / radix);
    add_root(2 * points / radix);
    for (std::int64_t input = 1; input < radix; ++input) {
      for (std::int64_t bin = 0; bin < bins; ++bin) add_root(input * bin * points / (bins * radix));
    }
    bins *= radix;
  }
  const auto table = ir::Tensor::from_reals(x.dtype(), {std::ssize(twiddles) / 2, 2}, twiddles);
  return x.graph().add(op, {x}, {{"radices", radices}, {"twiddles", table}});
}

// One more than the mantissas, so that the last has a neighbour.
ir::Tensor logarithm_corrections() {
  constexpr int kSteps = 128;
  std::vector<double> corrections;
  for (int step = 0; step <= kSteps; ++step) {
    const double mantissa = static_cast<double>(step) / kSteps;
    corrections.push_back(std::round(std::ldexp(std::log2(1 + mantissa) - mantissa, 16)));
  }
  return ir::Tensor::from_reals(Dtype::Int16, {kSteps + 1}, corrections);
}

std::uint32_t word(Value node, std::string_view name) { return node.attributes().integer(name); }

std::array<std::uint32_t, 2> words(Value node, std::string_view name) {
  const Ints& pair = node.attributes().ints(name);
  return {static_cast<std::uint32_t>(pair.at(0)), static_cast<std::uint32_t>(pair.at(1))};
}

std::int32_t channels(Value node) { return static_cast<std::int32_t>(node.dim(0)); }

}  // namespace signal_ops

const ir::Op kSignalWindow{"custom.signal_window", signal_ops::window_type};
const ir::Op kSignalHeadroom{"custom.signal_headroom", signal_ops::headroom_type};
const ir::Op kSignalScaleUp{"custom.signal_scale_up", signal_ops::scale_up_type};
const ir::Op kSignalEnergy{"custom.signal_energy", signal_ops::energy_type};
const ir::Op kSignalRfft{"custom.signal_rfft", signal_ops::transform_type<false>};
const ir::Op kSignalIrfft{"custom.signal_irfft", signal_ops::transform_type<true>};
const ir::Op kSignalFilterBank{"custom.signal_filter_bank", signal_ops::filter_bank_type};
const ir::Op kSignalSquareRoot{"custom.signal_square_root", signal_ops::square_root_type};
const ir::Op kSignalNoiseEstimate{"custom.signal_noise_estimate", signal_ops::with_noise_type};
const ir::Op kSignalSubtraction{"custom.signal_subtraction", signal_ops::with_noise_type};
const ir::Op kSignalGainControl{"custom.signal_gain_control", signal_ops::gain_control_type};
const ir::Op kSignalLogarithm{"custom.signal_logarithm", signal_ops::logarithm_type};

ir::Value signal_window(ir::Value x, ir::Value weights, std::int64_t shift) {
  return x.graph().add(kSignalWindow, {x, weights}, {{"shift", shift}});
}

ir::Value signal_headroom(ir::Value x) { return x.graph().add(kSignalHeadroom, {x}); }

ir::Value signal_scale_up(ir::Value x, ir::Value bits) {
  return x.graph().add(kSignalScaleUp, {x, bits});
}

ir::Value signal_energy(ir::Value spectrum) {
  return spectrum.graph().add(kSignalEnergy, {spectrum});
}

bool is_signal_fft_length(std::int64_t length) {
  return length >= 4 && length <= kLongestSignalFft &&
         2 * ir::element_count(signal_ops::radices_of(length / 2)) == length;
}

ir::Value signal_rfft(ir::Value x, std::int64_t length) {
  return signal_ops::transform(kSignalRfft, x, length);
}

ir::Value signal_irfft(ir::Value spectrum) {
  return signal_ops::transform(kSignalIrfft, spectrum, spectrum.dim(-1) - 2);
}

ir::Value signal_filter_bank(ir::Value energies, const std::vector<SignalBand>& bands) {
  ir::Ints starts;
  ir::Ints widths;
  ir::Ints weights;
  for (const SignalBand& band : bands) {
    starts.push_back(band.start);
    widths.push_back(std::ssize(band.weights));
    weights.insert(weights.end(), band.weights.begin(), band.weights.end());
  }
  const auto table = ir::Tensor::from_ints(ir::Dtype::Int32, {std::ssize(weights)}, weights);
  return energies.graph().add(kSignalFilterBank, {energies},
                              {{"starts", starts}, {"widths", widths}, {"weights", table}});
}

ir::Value signal_square_root(ir::Value x, ir::Value bits) {
  return x.graph().add(kSignalSquareRoot, {x, bits});
}

ir::Value signal_noise_estimate(ir::Value x, ir::Value noise,
                                const runtime::signal::NoiseEstimate& by) {
  return x.graph().add(kSignalNoiseEstimate, {x, noise},
                       {{"signal_weights", ir::Ints{by.signal_weights[0], by.signal_weights[1]}},
                        {"noise_weights", ir::Ints{by.noise_weights[0], by.noise_weights[1]}},
                        {"weight_bits", std::int64_t{by.weight_bits}},
                        {"noise_bits", std::int64_t{by.noise_bits}},
                        {"clamps", by.clamps != 0}});
}

runtime::signal::NoiseEstimate noise_estimate_attributes(ir::Value node) {
  return {.channels = signal_ops::channels(node),
          .signal_weights = signal_ops::words(node, "signal_weights"),
          .noise_weights = signal_ops::words(node, "noise_weights"),
          .weight_bits = signal_ops::word(node, "weight_bits"),
          .noise_bits = signal_ops::word(node, "noise_bits"),
          .clamps = node.attributes().flag("clamps")};
}

ir::Value signal_subtraction(ir::Value x, ir::Value noise, const runtime::signal::Subtraction& by) {
  return x.graph().add(kSignalSubtraction, {x, noise},
                       {{"least_share", std::int64_t{by.least_share}},
                        {"weight_bits", std::int64_t{by.weight_bits}},
                        {"noise_bits", std::int64_t{by.noise_bits}}});
}

runtime::signal::Subtraction subtraction_attributes(ir::Value node) {
  return {.channels = signal_ops::channels(node),
          .least_share = signal_ops::word(node, "least_share"),
          .weight_bits = signal_ops::word(node, "weight_bits"),
          .noise_bits = signal_ops::word(node, "noise_bits")};
}

ir::Value signal_gain_control(ir::Value x, ir::Value noise, ir::Value gains,
                              const runtime::signal::GainControl& by) {
  return x.graph().add(kSignalGainControl, {x, noise, gains}, {{"shift", std::int64_t{by.shift}}});
}

runtime::signal::GainControl gain_control_attributes(ir::Value node) {
  return {.channels = signal_ops::channels(node), .shift = signal_ops::word(node, "shift")};
}

ir::Value signal_logarithm(ir::Value x, const runtime::signal::Logarithm& by) {
  return x.graph().add(kSignalLogarithm, {x},
                       {{"shift", std::int64_t{by.shift}},
                        {"scale", std::int64_t{by.scale}},
                        {"corrections", signal_ops::logarithm_corrections()}});
}

runtime::signal::Logarithm logarithm_attributes(ir::Value node) {
  return {.channels = signal_ops::channels(node),
          .shift = signal_ops::word(node, "shift"),
          .scale = signal_ops::word(node, "scale")};
}

}  // namespace paddock::custom
