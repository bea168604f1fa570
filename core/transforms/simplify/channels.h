// How integer operators treat channels, which are the indices of a value's last axis.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::channels {

// A channel of an operand, and one of the result that is made from it.
struct Link {
  std::int64_t operand = 0;
  std::int64_t result = 0;
};

// Whether the operator does not mix channels, so that it could do without any that are linked.
bool keeps_apart(ir::Value node);
// Of such an operator. There are none for a depthwise convolution's weights and bias, or for an
// operand that is broadcast to all channels.
std::vector<Link> links(ir::Value node, std::size_t operand);

// The constant weights and bias of an integer CONV2D, DEPTHWISE_CONV2D or TRANSPOSE_CONV2D.
class Filters {
 public:
  struct Tap {
    std::int64_t channel = 0;  // Of the input.
    std::int64_t weight = 0;   // Less its zero point.
    bool meets_padding = false;
  };

  static std::optional<Filters> of(ir::Value node);

  std::int64_t input_zero_point() const { return input_zero_point_; }
  std::int64_t bias(std::int64_t filter) const;

  // Skips weights that are zero.
  template <typename Visit>
  void for_each_tap(std::int64_t filter, Visit visit) const {
    const auto places = std::ssize(meets_padding_);
    const std::int64_t first = is_depthwise_ ? filter / (count_ / inputs_) : 0;
    const std::int64_t depth = is_depthwise_ ? 1 : inputs_;
    for (std::int64_t place = 0; place < places; ++place) {
      const std::int8_t* weights =
          &weights_[is_depthwise_ ? place * count_ + filter : (filter * places + place) * depth];
      const bool meets_padding = meets_padding_[place];
      for (std::int64_t at = 0; at < depth; ++at) {
        if (weights[at] == weight_zero_point_) continue;
        visit(Tap{first + at, weights[at] - weight_zero_point_, meets_padding});
      }
    }
  }

 private:
  explicit Filters(ir::Value node);

  bool is_depthwise_;
  std::int64_t count_;
  std::int64_t inputs_;
  std::span<const std::int8_t> weights_;
  const ir::Tensor* bias_;
  std::int64_t input_zero_point_ = 0;
  std::int64_t weight_zero_point_ = 0;
  std::vector<bool> meets_padding_;  // For each place in the kernel.
};

}  // namespace paddock::channels
