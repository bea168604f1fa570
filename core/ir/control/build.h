// Builds control flow among core ATen nodes. Quantized values keep their quantization.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "core/ir/control/ops.h"

namespace paddock::control {

// The limit of a loop that only its condition ends.
inline constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();

// Only the side that `condition` chooses is computed. Both must have the same types.
Values branch(Value condition, const Values& if_true, const Values& if_false);

struct Iteration {
  Values next;
  Values collected;
  Value again;  // Null for always.
};

using LoopBody = std::function<Iteration(Value number, const Values& carried)>;
using ScanBody = std::function<Iteration(const Values& carried, const Values& items)>;

// Runs `body` until it says otherwise, at most `limit` times, and not at all unless `enter` holds
// or is null. Returns the carried values, and then each collected one along a new first axis.
Values loop(Value limit, Value enter, const Values& initial, const LoopBody& body);

struct Scan {
  std::int64_t steps = 0;
  std::int64_t axis = 0;           // Of the sequences, and of what is collected.
  bool backwards = false;          // Results still lie where their items did.
  std::int64_t most_unrolled = 0;  // A longer scan is a loop.
};

// Runs `body` on one item of each sequence after another. Returns what `loop` does.
Values scan(const Scan& scan, const Values& initial, const Values& sequences, const ScanBody& body);

}  // namespace paddock::control
