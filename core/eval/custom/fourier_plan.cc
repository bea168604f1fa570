#include "core/eval/custom/fourier_plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "core/ir/custom/fourier.h"

namespace paddock::eval {
namespace {

using runtime::Fourier;
using Kind = Fourier::Kind;

constexpr double kFullScale = 1 << 15;  // Of int16.
constexpr std::int32_t kLargestResult = 1 << 28;
constexpr double kLargestPedestal = 1 << 21;  // In steps, so that no band's sum can overflow.

Kind transform_kind(ir::Value node) {
  const ir::Attributes& at = node.attributes();
  if (node.is(custom::kFft)) return at.flag("inverse") ? Kind::Inverse : Kind::Forward;
  if (node.is(custom::kSpectrogram))
    return at.integer("power") == 2 ? Kind::Powers : Kind::Magnitudes;
  return node.is(custom::kStft) ? Kind::FromReal : Kind::ToReal;
}

// Fours come first, so that spans fill whole vectors.
std::vector<std::int32_t> radices_of(std::int64_t points) {
  std::vector<std::int32_t> radices;
  for (; points > 1; points /= radices.back())
    radices.push_back(points % 4 == 0 ? 4 : custom::least_factor(points));
  return radices;
}

// 1 if all are zero.
double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest > 0 ? largest : 1;
}

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

class FourierPlanner {
 public:
  explicit FourierPlanner(ir::Value node)
      : node_(node),
        at_(node.attributes()),
        length_(custom::length_of(node)),
        is_fixed_(!is_float(node.dtype())),
        plan_{.kind = transform_kind(node)} {}

  FourierPlan run() {
    lay_out_frames();
    integers_ = radices_of(plan_.points);
    add_window();
    add_twiddles();
    integers_.push_back(0);
    if (node_.is(custom::kSpectrogram)) add_bands();
    if (is_fixed_) {
      for (double& factor : factors_)
        factor = std::clamp<double>(std::round(factor), -INT32_MAX, INT32_MAX);
    }
    return {plan_, ir::Tensor::from_reals(node_.dtype(), {std::ssize(factors_)}, factors_),
            std::move(integers_), step_, bound_};
  }

 private:
  bool is_untangled() const { return !node_.is(custom::kFft) && plan_.parts == 2; }
  // What stands for a twiddle of 1.
  double one() const { return is_fixed_ ? 0x1p31 : 1; }

  void lay_out_frames() {
    const ir::Value x = node_.operand(0);
    if (custom::has_frames(node_)) {
      window_ = at_.tensor("window").reals();
      plan_.row_pitch = x.dim(-1);
      plan_.hop = at_.integer("hop");
      plan_.parts = length_ % 2 == 0 ? 2 : 1;
    } else {
      window_.assign(2 * x.dim(-2), at_.real("scale"));
      plan_.row_pitch = plan_.hop = std::ssize(window_);
    }
    // The first and the last bin of a real signal are real.
    if (plan_.kind == Kind::ToReal) window_[1] = window_.back() = 0;
    plan_.samples = std::ssize(window_);
    plan_.rows = x.type().elements() / plan_.row_pitch;
    plan_.frames = (plan_.row_pitch - plan_.samples) / plan_.hop + 1;
    plan_.results = node_.type().elements() / (std::int64_t{plan_.rows} * plan_.frames);
    plan_.bins = length_ / 2 + 1;
    plan_.points = is_untangled() ? length_ / 2 : length_;
  }

  // No value of a transform exceeds twice its points times its largest input.
  void add_window() {
    double gain = is_untangled() && plan_.kind != Kind::ToReal ? 0.5 : 1;
    if (is_fixed_) {
      const bool has_first_pass = plan_.points % 4 == 0;
      const int halvings = static_cast<int>(integers_.size()) - (has_first_pass ? 1 : 0);
      const double room = kLargestResult * (node_.is(custom::kSpectrogram) ? 4.0 : 1);
      const double peak = std::ldexp(room / (2 * plan_.points), halvings);
      gain = 2 * peak / largest_magnitude(window_);
      step_ = std::ldexp(at_.real("step") * 2 * kFullScale / gain,
                         halvings + (plan_.kind == Kind::ToReal ? 1 : 0));
      const double excess = std::max(custom::pedestal_of(node_) / step_ / kLargestPedestal, 1.0);
      gain /= excess;
      step_ *= excess;
    }
    for (std::int32_t part = 0; part < plan_.parts; ++part) {
      for (std::int32_t i = part; i < plan_.samples; i += plan_.parts)
        factors_.push_back(window_[i] * gain);
    }
  }

  // The real parts of `count` roots, and then their imaginary parts.
  template <typename Root>
  void add_roots(std::int64_t count, Root root) {
    const std::size_t first = factors_.size();
    factors_.resize(first + 2 * count);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [cosine, sine] = root(i);
      factors_[first + i] = cosine * one();
      factors_[first + count + i] = sine * one();
    }
  }

  void add_pass(std::int64_t span, std::int64_t radix) {
    const std::int64_t length = span * radix;
    if (radix > Fourier::kLargestButterfly)
      return add_roots(length, [&](std::int64_t i) { return root_of_unity(-i, length); });
    for (std::int64_t first = 0; first < span; first += Fourier::kGroup) {
      for (std::int64_t input = 1; input < radix; ++input) {
        add_roots(Fourier::kGroup,
                  [&](std::int64_t i) { return root_of_unity(-input * (first + i), length); });
      }
    }
  }

  void add_twiddles() {
    plan_.twiddles = std::ssize(factors_);
    for (std::int64_t span = 1; const std::int64_t radix : integers_) {
      if (span > 1 || radix != 4) add_pass(span, radix);
      span *= radix;
    }
    plan_.untangling = std::ssize(factors_);
    if (!is_untangled()) return;
    // Each is a quarter of a turn beyond its bin's root.
    const std::int64_t direction = plan_.kind == Kind::ToReal ? 1 : -1;
    add_roots(plan_.points / 2 + 1, [&](std::int64_t bin) {
      return root_of_unity(direction * (4 * bin + length_), 4 * length_);
    });
  }

  // Only the weights from a band's first to its last one are kept.
  void add_bands() {
    plan_.pedestal = std::ssize(factors_);
    factors_.push_back(custom::pedestal_of(node_) / step_);
    if (!is_fixed_ && !at_.has("bank")) return;
    plan_.bands = std::ssize(integers_);
    plan_.weights = std::ssize(factors_);
    if (!at_.has("bank")) {
      for (std::int32_t bin = 0; bin < plan_.bins; ++bin)
        integers_.insert(integers_.end(), {bin, 1});
      factors_.resize(factors_.size() + plan_.bins, 1);
    }
    for (std::int64_t band = 0; at_.has("bank") && band < plan_.results; ++band) {
      const auto row = at_.tensor("bank").as<float>().subspan(band * plan_.bins, plan_.bins);
      std::int32_t first = 0;
      std::int32_t end = plan_.bins;
      while (end > 0 && row[end - 1] == 0) --end;
      while (first < end && row[first] == 0) ++first;
      integers_.insert(integers_.end(), {first, end - first});
      factors_.insert(factors_.end(), row.begin() + first, row.begin() + end);
    }
    if (is_fixed_) scale_sums();
  }

  void scale_sums() {
    constexpr double kLargestWeight = 1 << 22;  // Of a magnitude.
    const std::span weights = std::span(factors_).subspan(plan_.weights);
    const double largest = largest_magnitude(weights);
    // By Parseval's theorem, the sum of all powers, and then that of the pedestals.
    const double energy = static_cast<double>(length_) * sum_of_squares(window_) *
                              std::pow(kFullScale * at_.real("step"), 2) +
                          plan_.bins * std::pow(custom::pedestal_of(node_), 2);
    double reach = energy * largest;
    if (plan_.kind == Kind::Powers) {
      for (double& weight : weights) weight = std::sqrt(weight / largest) * one();
      step_ = 4 * step_ * step_ * largest;
    } else {
      reach = std::sqrt(energy * (at_.has("bank") ? sum_of_squares(weights) : 1));
      for (double& weight : weights) weight *= kLargestWeight / largest;
      step_ *= largest / kLargestWeight;
      plan_.roots = add_knots(Fourier::kRootBits, [](double x) { return std::sqrt(x); });
      add_knots(Fourier::kRootBits, [](double x) { return std::sqrt(2 * x); });
    }
    if (custom::takes_logarithm(node_)) return add_logarithm();
    if (at_.has("reach")) reach = std::min(reach, at_.real("reach"));
    plan_.most = kLargestResult;
    plan_.shift = static_cast<std::int32_t>(
        std::clamp(std::ceil(std::log2(reach / step_ / plan_.most)), 0.0, 63.0));
    step_ = std::ldexp(step_, plan_.shift);
  }

  void add_logarithm() {
    const auto in_steps = [](double real) {
      constexpr double kLeast = -1024;
      return static_cast<std::int32_t>(
          std::round(std::ldexp(std::max(std::log2(real), kLeast), Fourier::kLogarithmBits)));
    };
    plan_.logarithms = add_knots(Fourier::kLogarithmBits, [](double x) { return std::log2(x); });
    const double offset = at_.real("offset");
    const auto steps = static_cast<std::uint64_t>(std::min(std::round(offset / step_), 0x1p62));
    plan_.offset_low = static_cast<std::uint32_t>(steps);
    plan_.offset_high = static_cast<std::uint32_t>(steps >> 32);
    plan_.bias = in_steps(step_);
    // The logarithm of zero itself is taken for that of half a step.
    const double least = std::max(offset, at_.real("floor"));
    plan_.least = in_steps(least > 0 ? least : step_ / 2);
    bound_ = std::max(std::abs(plan_.least), std::abs(in_steps(step_ * 0x1p64)));
    step_ = std::ldexp(std::numbers::ln2, -Fourier::kLogarithmBits);
  }

  std::int32_t add_knots(int bits, double (*function)(double)) {
    const auto first = static_cast<std::int32_t>(integers_.size());
    for (int knot = 0; knot <= Fourier::kIntervals; ++knot) {
      const double x = 1 + static_cast<double>(knot) / Fourier::kIntervals;
      integers_.push_back(std::lround(std::ldexp(function(x), bits)));
    }
    return first;
  }

  ir::Value node_;
  const ir::Attributes& at_;
  std::int64_t length_;
  bool is_fixed_;
  Fourier plan_;
  std::vector<double> window_;
  std::vector<double> factors_;
  std::vector<std::int32_t> integers_;
  double step_ = 1;
  double bound_ = kLargestResult;
};

}  // namespace

FourierPlan plan_fourier(ir::Value node) { return FourierPlanner(node).run(); }

RootOfUnity root_of_unity(std::int64_t index, std::int64_t count) {
  const std::int64_t quarters = 4 * ((index % count + count) % count);
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(quarters % count) / static_cast<double>(count);
  RootOfUnity root{std::cos(angle), std::sin(angle)};
  for (std::int64_t i = 0; i < quarters / count; ++i) root = {-root.sine, root.cosine};
  return root;
}

}  // namespace paddock::eval
