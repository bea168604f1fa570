// What a back end expects its steps and its memory to cost, in cycles. The timing model needs a
// run, which a search cannot afford, so these figures only rank schedules.
#pragma once

#include <cstdint>
#include <vector>

#include "core/memory/schedule/workload.h"

namespace paddock::split {

struct StepPrice {
  double work = 0;       // For the whole result; a tile costs its share.
  double byte_read = 0;  // Rows that two tiles read are paid for twice.
  double call = 0;
  double scratch_traffic = 0;  // In bytes, for the whole result.
};

// The use that a step or a chain makes of one buffer.
struct Traffic {
  memory::TensorId tensor = 0;
  std::int64_t size = 0;
  double bytes = 0;
};

struct Prices {
  std::vector<StepPrice> steps;
  double copy_call = 0;
  double copied_byte = 0;
  double slow_byte = 0;  // Traffic that is neither in fast memory nor in the cache.
  std::int64_t fast_bytes = 0;
  std::int64_t cache_bytes = 0;

  // The buffers with the most traffic per byte get `fast_room`, and the next ones the cache.
  double waits(std::vector<Traffic> buffers, std::int64_t fast_room) const;
};

}  // namespace paddock::split
