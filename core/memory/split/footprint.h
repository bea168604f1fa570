// The part of an operand that a part of a TOSA operator's result depends on.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/memory/split/box.h"

namespace paddock::split {

// Index i on axis `from` of the result depends on these indices of one axis of the operand, as far
// as they exist: floor((i * scale + first) / divisor) to floor((i * scale + last) / divisor).
struct AxisRule {
  std::optional<std::size_t> from;  // Absent if every index needs the whole axis.
  std::int64_t scale = 1;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t divisor = 1;
};

// How far a rule reaches past the part of the operand that exists, in units of 1 / divisor.
struct Overhang {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

class Footprint {
 public:
  // One for each operand. Declines an operator that cannot be computed in parts.
  static std::optional<std::vector<Footprint>> of(ir::Value node);

  // Declines a part that is no box of the operand, or that the operator cannot compute by itself.
  // Only for a concatenation may the answer be empty.
  std::optional<Box> operator()(const Box& result) const;

  // `operand` is the footprint of `result`.
  Overhang overhang(const Box& result, const Box& operand, std::size_t axis) const;

 private:
  // Adjacent axes of a reshape's result and of its operand that hold the same elements.
  struct Group {
    Range result_axes;
    Range operand_axes;
  };

  Footprint(ir::Value node, ir::Value operand);

  void follow(std::size_t axis, std::size_t from);
  void follow_all();
  void group_axes();
  void slide_window(ir::Value node);
  void filter(ir::Value node, std::size_t index);
  bool describe(ir::Value node, std::size_t index);
  std::optional<Box> reshaped(const Box& result) const;

  Box result_;
  Box operand_;
  std::array<AxisRule, kMaxRank> rules_;
  std::vector<Group> groups_;              // In place of the rules.
  std::optional<std::size_t> uncut_from_;  // The result's axes from this one on must be whole.
  bool is_identity_ = false;
  bool may_be_empty_ = false;
};

}  // namespace paddock::split
