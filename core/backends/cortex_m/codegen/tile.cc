#include "core/backends/cortex_m/codegen/tile.h"

#include <vector>

namespace paddock::cortex_m::codegen {

void Tile::emit(int pixels) {
  compute(pixels);
  code_.move(patch_, patch_at(pixels), variables_.spare);
  code_.move(weights_, 0, variables_.spare);
  patch_.at = 0;
}

void Tile::reduce(int steps, std::vector<Stream> streams, const Variable& counter, Reg spare,
                  const std::function<void(int)>& step) {
  // The first step stays out of the loop, because it starts the sums. So do any left over.
  const auto outside = [&](int inside) { return (steps - 1) % inside + 1; };
  int inside = plan_.unrolled_steps;
  while (steps > plan_.unrolled_steps && inside > 1 &&
         inside + outside(inside) > plan_.unrolled_steps) {
    --inside;
  }
  const int first = outside(inside);
  const int turns = (steps - first) / inside;
  for (int index = 0; index < first; ++index) step(index);
  for (Stream& stream : streams) stream.pitch *= inside;
  code_.repeat(turns, streams, counter, spare, [&] {
    for (int index = first; index < first + inside; ++index) step(index);
  });
}

Pointer Tile::open_result(Reg reg) {
  if (const Reg* own = std::get_if<Reg>(&variables_.result)) return {*own};
  code_.load(reg, variables_.result);
  return {reg};
}

void Tile::close_result(Pointer result, int pixels, Reg spare) {
  code_.move(result, result_at(pixels), spare);
  code_.store(result.reg, variables_.result);
}

}  // namespace paddock::cortex_m::codegen
