#include "core/memory/split/prices.h"

#include <algorithm>
#include <functional>

namespace paddock::split {

double Prices::waits(std::vector<Traffic> buffers, std::int64_t fast_room) const {
  if (slow_byte == 0) return 0;
  std::ranges::stable_sort(buffers, std::greater(), [](const Traffic& buffer) {
    return buffer.bytes / static_cast<double>(std::max<std::int64_t>(buffer.size, 1));
  });
  std::int64_t cache_room = cache_bytes;
  double bytes = 0;
  for (const Traffic& buffer : buffers) {
    if (buffer.size <= fast_room) {
      fast_room -= buffer.size;
    } else if (buffer.size <= cache_room) {
      cache_room -= buffer.size;
    } else {
      bytes += buffer.bytes;
    }
  }
  return bytes * slow_byte;
}

}  // namespace paddock::split
