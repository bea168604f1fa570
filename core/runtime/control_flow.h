// The kernels of branches and loops. One that returns Status::Jumps has a Jump for its parameters.
//
//   Jump     operands: none, or a bool that keeps it from jumping
//   Loop     operands: limit, counter. Zeroes the counter, and jumps unless the limit is positive.
//   Repeat   operands: bool, limit, counter. Counts, and jumps if the bool holds below the limit.
//   Collect  operands: source, counter, result. Copies the source to that row of the result.
#pragma once

#include <cstdint>

namespace paddock::runtime {

struct Jump {
  std::uint32_t destination = 0;  // The index of a step, or their number to end the call.
};

}  // namespace paddock::runtime
