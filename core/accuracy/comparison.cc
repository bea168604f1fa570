#include "core/accuracy/comparison.h"

#include <algorithm>
#include <cmath>

#include "core/support/error.h"

namespace paddock::accuracy {
namespace {

// If the values include an additive mask, the magnitude that separates it from the rest. Mask
// values are large, nearly equal, and far from all others. A positive one must repeat exactly, or
// it could be the peak of a signal.
std::optional<double> size_of_mask(std::span<const double> values) {
  constexpr double kLeastNegative = 100;
  constexpr double kLeastPositive = 10'000;
  constexpr double kNearlyEqual = 0.9;
  constexpr double kLeastGap = 16;
  double extreme = 0;
  for (const double value : values) {
    if (std::isfinite(value) && std::abs(value) > std::abs(extreme)) extreme = value;
  }
  const bool may_be_mask = extreme <= -kLeastNegative ||
                           (extreme >= kLeastPositive && std::ranges::count(values, extreme) > 1);
  const double size = std::abs(extreme) / kLeastGap;
  const auto is_in_gap = [&](double value) {
    return std::abs(value) >= size && value / extreme < kNearlyEqual;
  };
  // The cepstrum of silence has nothing but rounding errors beside its first coefficient.
  const double rounding = std::min(std::abs(extreme) * 1e-5, 1e-2);
  const auto is_beside = [&](double value) {
    return std::abs(value) > rounding && std::abs(value) < size;
  };
  const bool is_mask = may_be_mask && std::ranges::none_of(values, is_in_gap) &&
                       std::ranges::any_of(values, is_beside);
  return is_mask ? std::optional(size) : std::nullopt;
}

}  // namespace

OutputComparison::OutputComparison(const ir::Type& type)
    : dtype_(type.dtype), channels_(type.shape) {
  if (const std::optional<AnswerForm> form = AnswerForm::of(type)) answers_.emplace(*form);
}

void OutputComparison::add(const ir::Tensor& reference, const ir::Tensor& actual) {
  ensure(reference.elements() == actual.elements(), "an output and its reference differ in size");
  was_given_ = true;
  const std::vector<double> right = reference.reals();
  const std::vector<double> got = actual.reals();
  for (std::size_t i = 0; i < right.size(); ++i) whole_.add(right[i], got[i]);
  if (const std::optional<double> mask = size_of_mask(right)) {
    for (std::size_t i = 0; i < right.size(); ++i) {
      if (std::abs(right[i]) < *mask) unmasked_.add(right[i], got[i]);
    }
  }
  channels_.add(right, got);
  if (answers_) answers_->add(reference, actual);
}

std::optional<Channel> OutputComparison::worst_channel() const {
  constexpr std::int64_t kFewestValues = 8;
  for (const Channel& channel : channels_.informative()) {
    if (channel.values >= kFewestValues) return channel;
  }
  return std::nullopt;
}

const Answers* OutputComparison::answers() const {
  constexpr double kLargestLogit = 1000;  // Larger values are quantities in their own units.
  if (!answers_ || !was_given_) return nullptr;
  const Range& range = whole_.reference_range();
  if (is_float(dtype_) && range.peak() > kLargestLogit) return nullptr;
  const bool has_threshold = range.fits_probabilities() || (range.min < 0 && range.max > 0);
  const bool needs_threshold = answers_->form().kind == AnswerForm::Kind::OneScore;
  return needs_threshold && !has_threshold ? nullptr : &*answers_;
}

std::optional<double> OutputComparison::top1_agreement() const {
  const Answers* kept = answers();
  return kept != nullptr ? std::optional(kept->confusion().right_share()) : std::nullopt;
}

void Comparison::add(std::span<const ir::Tensor> reference, std::span<const ir::Tensor> actual,
                     const std::vector<bool>& are_given) {
  ensure(reference.size() == actual.size(), "a call and its reference have other outputs");
  if (calls_++ == 0) {
    for (const ir::Tensor& output : actual) outputs_.emplace_back(output.type());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (are_given.empty() || are_given[i]) outputs_.at(i).add(reference[i], actual[i]);
  }
}

double Comparison::least_sqnr_db() const {
  double least = kExactDb;
  for (const OutputComparison& output : outputs_) least = std::min(least, output.whole().sqnr_db());
  return least;
}

std::optional<double> Comparison::top1_agreement() const {
  for (const OutputComparison& output : outputs_) {
    // Integers that follow other outputs are more often lengths or counts than classes.
    if (&output != &outputs_.front() && !is_float(output.dtype())) continue;
    if (const std::optional<double> share = output.top1_agreement()) return share;
  }
  return std::nullopt;
}

}  // namespace paddock::accuracy
