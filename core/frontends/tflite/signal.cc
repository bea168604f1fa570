// The operators of TensorFlow Lite Micro's signal library that turn a frame into features.
#include "core/ir/custom/signal.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/frontends/tflite/custom_options.h"
#include "core/frontends/tflite/operators.h"
#include "core/frontends/tflite/unsigned.h"
#include "core/support/error.h"
#include "core/transforms/decompose/fourier.h"

namespace paddock::tflite {
namespace {

Value samples_of(const Node& n, std::size_t index = 0) {
  n.takes({kInt16}, index);
  return n.value(index);
}

Value windowed(const Node& n) {
  const std::int64_t shift = CustomOptions(n.table()).integer("shift", 0, 31);
  return custom::signal_window(samples_of(n), samples_of(n, 1), shift);
}

Values auto_scaled(const Node& n) {
  const Value bits = custom::signal_headroom(samples_of(n));
  return {custom::signal_scale_up(n.value(), bits), view(bits, {})};
}

std::int64_t fft_length_of(const Node& n) {
  const std::int64_t length = CustomOptions(n.table()).integer("fft_length", 1);
  if (custom::is_signal_fft_length(length)) return length;
  throw unsupported("fft_length is {}, but must be even, from 4 to {}, and a product of 2, 3 and 5",
                    length, custom::kLongestSignalFft);
}

// In float, only the inverse divides by the length.
Value spectrum(const Node& n) {
  const std::int64_t length = fft_length_of(n);
  const Value x = n.value();
  if (x.dim(-1) > length) throw bad_input("its rows are longer than fft_length, {}", length);
  n.takes({kFloat, kInt16, kInt32});
  if (x.dtype() != kFloat) return custom::signal_rfft(x, length);
  Shape rows = x.shape();
  rows.back() = length + 2;
  return view(rfft(x, length), rows);
}

Value from_spectrum(const Node& n) {
  const std::int64_t length = fft_length_of(n);
  const Value x = n.value();
  if (x.dim(-1) != length + 2) throw bad_input("its rows need {} numbers", length + 2);
  n.takes({kFloat, kInt16, kInt32});
  if (x.dtype() != kFloat) return custom::signal_irfft(x);
  Shape pairs = x.shape();
  pairs.back() = length / 2 + 1;
  pairs.push_back(2);
  return irfft(view(x, pairs), length, 1 / static_cast<double>(length));
}

// TensorFlow Lite Micro leaves the other bins unwritten.
Value energy(const Node& n) {
  const Value x = samples_of(n);
  const Shape& declared = n.output().shape;
  const std::int64_t bins = declared.size() == 1 ? declared[0] : x.dim(0) / 2;
  const CustomOptions options(n.table());
  const std::int64_t end = options.integer("end_index", 1, std::min(bins, x.dim(0) / 2));
  const std::int64_t start = options.integer("start_index", 0, end - 1);
  return pad(custom::signal_energy(narrow(x, 0, 2 * start, 2 * (end - start))), 0, start,
             bins - end);
}

// The file lists the runs of bins between the channels' peaks. A channel falls over one run, by the
// weights, and rises over the run before it, by the "unweights".
class FilterBankTables {
 public:
  explicit FilterBankTables(const Node& n)
      : falls_(table(n, 1)),
        rises_(table(n, 2)),
        first_bins_(table(n, 3)),
        first_weights_(table(n, 4)),
        widths_(table(n, 5)) {}

  custom::SignalBand band(std::size_t channel) const {
    std::map<std::int64_t, std::int64_t> weights;
    add_run(channel, rises_, weights);
    add_run(channel + 1, falls_, weights);
    if (weights.empty()) return {};
    custom::SignalBand band{.start = weights.begin()->first};
    band.weights.resize(weights.rbegin()->first - band.start + 1);
    for (const auto& [bin, weight] : weights) band.weights[bin - band.start] = weight;
    return band;
  }

 private:
  static Ints table(const Node& n, std::size_t index) {
    n.takes({kInt16}, index);
    Ints numbers = n.ints(index);
    if (std::ranges::any_of(numbers, [](std::int64_t x) { return x < 0; }))
      throw unsupported("its input {} has a negative number", index);
    return numbers;
  }

  void add_run(std::size_t run, const Ints& table,
               std::map<std::int64_t, std::int64_t>& weights) const {
    if (run >= std::min({first_bins_.size(), first_weights_.size(), widths_.size()}) ||
        first_weights_[run] + widths_[run] > std::ssize(table))
      throw bad_input("its tables are too short for its channels");
    for (std::int64_t i = 0; i < widths_[run]; ++i) {
      if (const std::int64_t weight = table[first_weights_[run] + i])
        weights[first_bins_[run] + i] += weight;
    }
  }

  Ints falls_;
  Ints rises_;
  Ints first_bins_;
  Ints first_weights_;
  Ints widths_;
};

Value filter_bank(const Node& n) {
  constexpr std::int64_t kMostChannels = 1024;
  const Value energies = unsigned_value(n, 0, 32);
  const FilterBankTables tables(n);
  const std::size_t channels = CustomOptions(n.table()).integer("num_channels", 1, kMostChannels);
  std::vector<custom::SignalBand> bands;
  while (bands.size() < channels) bands.push_back(tables.band(bands.size()));
  return custom::signal_filter_bank(energies, bands);
}

Value bank_root(const Node& n) {
  n.takes({kInt32}, 1);
  return custom::signal_square_root(unsigned_value(n, 0, 64), view(n.value(1), {1}));
}

Values spectral_subtraction(const Node& n) {
  const Value x = unsigned_value(n, 0, 32);
  const CustomOptions options(n.table());
  const auto word = [&](std::string_view name, std::int64_t most = INT32_MAX) -> std::uint32_t {
    return options.integer(name, 0, most);
  };
  options.integer("num_channels", x.dim(0), x.dim(0));
  const runtime::signal::NoiseEstimate estimate{
      .signal_weights = {word("smoothing"), word("alternate_smoothing")},
      .noise_weights = {word("one_minus_smoothing"), word("alternate_one_minus_smoothing")},
      .weight_bits = word("spectral_subtraction_bits", 63),
      .noise_bits = word("smoothing_bits", 31),
      .clamps = word("clamping")};
  const Value before = n.memory().recall("noise", ir::Tensor::filled(kInt32, x.shape(), 0));
  const Value noise = custom::signal_noise_estimate(x, before, estimate);
  n.memory().remember("noise", noise);
  const runtime::signal::Subtraction subtraction{.least_share = word("min_signal_remaining"),
                                                 .weight_bits = estimate.weight_bits,
                                                 .noise_bits = estimate.noise_bits};
  return {custom::signal_subtraction(x, noise, subtraction), noise};
}

Value gain_control(const Node& n) {
  const std::uint32_t shift = CustomOptions(n.table()).integer("snr_shift", 0, 63);
  return custom::signal_gain_control(unsigned_value(n, 0, 32), unsigned_value(n, 1, 32),
                                     samples_of(n, 2), {.shift = shift});
}

Value bank_logarithm(const Node& n) {
  const CustomOptions options(n.table());
  const std::uint32_t shift = options.integer("input_correction_bits", 0, 31);
  const std::uint32_t scale = options.integer("output_scale", 0);
  return custom::signal_logarithm(unsigned_value(n, 0, 32), {.shift = shift, .scale = scale});
}

constexpr std::array kSignalOperators{
    Operator::of<windowed>("SignalWindow"),
    Operator::of<auto_scaled>("SignalFftAutoScale"),
    Operator::of<spectrum>("SignalRfft"),
    Operator::of<from_spectrum>("SignalIrfft"),
    Operator::of<energy>("SignalEnergy"),
    Operator::of<filter_bank>("SignalFilterBank"),
    Operator::of<bank_root>("SignalFilterBankSquareRoot"),
    Operator::of<spectral_subtraction>("SignalFilterBankSpectralSubtraction"),
    Operator::of<gain_control>("SignalPCAN"),
    Operator::of<bank_logarithm>("SignalFilterBankLog"),
};

}  // namespace

std::span<const Operator> signal_operators() { return kSignalOperators; }

}  // namespace paddock::tflite
