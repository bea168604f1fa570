// What a user can say about the memory plan, beside the regions of the target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace paddock::memory {

// Puts the tensors whose name or module path matches a glob pattern in a region.
struct Placement {
  std::string pattern;
  std::string region;
  std::optional<std::uint64_t> offset;  // Pins the one tensor that matches.
};

// Keeps the results of an operator, such as CONV2D, out of a region.
struct Bar {
  std::string op;
  std::string region;
};

// Ways to need less memory. None changes a program's outputs.
struct Savings {
  bool alias = true;     // Reshapes, slices and concatenations share their operands' bytes.
  bool in_place = true;  // An elementwise result overwrites an operand that dies.
  bool overlap = true;   // A convolution's or pool's result overlaps its own input.
  bool fuse = true;      // Residual adds, data movement and elementwise chains share a kernel.
  bool reorder = true;   // Operators run in the order with the lowest peak.
  bool split = true;     // Chains of layers run tile by tile.
};

// The most that a region should hold. Unlike a capacity, it may be exceeded.
struct Budget {
  std::string region;
  std::uint64_t bytes = 0;
};

struct Options {
  std::vector<Placement> placements;
  std::vector<Bar> bars;
  // If false, the caller owns that memory and the plan leaves it out.
  bool plan_inputs = true;
  bool plan_outputs = true;
  Savings savings;
  std::vector<Budget> budgets;
  // For one of several methods: where another has put the states, each by its exact name.
  std::vector<Placement> shared_states;
  bool may_match_nothing = false;  // The placements and bars were written for another method.
  bool smallest = false;           // Spend cycles to save RAM, even where there is room.
};

}  // namespace paddock::memory
