// What calibration learns of one tensor, in a single pass over the samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace paddock::quantize {

struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  double width() const { return high - low; }
  double magnitude() const { return std::max(-low, high); }
  bool contains(double x) const { return low <= x && x <= high; }
  bool contains(const Interval& other) const { return low <= other.low && other.high <= high; }
  Interval hull(const Interval& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Interval within(const Interval& bounds) const {
    return {std::clamp(low, bounds.low, bounds.high), std::clamp(high, bounds.low, bounds.high)};
  }
};

class Histogram {
 public:
  // Values that are not finite count for nothing.
  void add_sample(std::span<const float> values);

  // Every interval includes zero, which quantization keeps exact.
  Interval extent() const { return extent_; }
  // The largest magnitude below kMaskSize.
  double unmasked_magnitude() const { return unmasked_magnitude_; }
  bool is_whole() const { return is_whole_; }
  bool has_infinity() const { return has_infinity_; }

  // The int8 range with the least squared error, on the samples and on one to come. Values are
  // taken as clamped to `bounds`.
  Interval least_error_range(const Interval& bounds) const;

 private:
  struct Mass {
    double value;
    double count;
  };

  // Of the samples, on one side of zero.
  struct Peaks {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(double peak);
    double likely_excess() const;
  };

  void cover(double magnitude);
  std::vector<Mass> side(int sign, double bound) const;

  Interval extent_{0, 0};
  Peaks lows_;
  Peaks highs_;
  double unmasked_magnitude_ = 0;
  bool is_whole_ = true;
  bool has_infinity_ = false;
  // Equal bins from -reach_ to reach_. That is a power of two, so bins merge exactly as it grows.
  std::vector<std::uint64_t> counts_;
  double reach_ = 0;
};

}  // namespace paddock::quantize
