#include "core/backends/cortex_m/codegen/dsp_tile.h"

#include <algorithm>
#include <utility>

namespace paddock::cortex_m::codegen {

void DspTile::start(int pixels, std::initializer_list<Reg> free) {
  const Reg* const first_sum = free.end() - pixels * packing_.group_filters;
  sums_.assign(first_sum, free.end());
  started_ = 0;
  pool_ = {};
  std::for_each(free.begin(), first_sum, [&](Reg reg) { pool_.give(reg); });
}

Reg DspTile::addend(Reg sum) {
  const bool has_started = (std::exchange(started_, started_ | 1 << sum) & 1 << sum) != 0;
  return has_started ? sum : wide::kNoAddend;
}

Reg DspTile::load_word(Pointer& pointer, int at) {
  const Reg reg = pool_.take();
  code_.load(reg, pointer.reg, code_.offset_to(pointer, at, wide::kReach, reg));
  return reg;
}

void DspTile::load_scaler(Scaler& scaler, int filter) {
  const bool is_first = scaler.bias == PC;
  const auto reload = [&](Reg& reg, int at) {
    if (!is_first) pool_.give(reg);
    reg = load_word(weights_, at + 4 * filter);
  };
  reload(scaler.bias, packing_.biases_at());
  if (!packing_.shares_scaling) {
    reload(scaler.multiplier, packing_.multipliers_at());
    reload(scaler.shift, packing_.shifts_at());
  } else if (is_first) {
    code_.set(scaler.multiplier = pool_.take(), plan_.routine.scaling.multiplier);
    code_.set(scaler.shift = pool_.take(), 2 * plan_.row.narrowing.zero_point + 1);
  }
}

// The last bit of the shift is left to the saturation, after a half has been added to round it.
void DspTile::store_scaled(Reg x, int power, const Scaler& scaler, Pointer& result, int at) {
  const runtime::Routine& routine = plan_.routine;
  const int left = (routine.doubles_sums() ? 1 : 0) - power;
  code_.emit(wide::add(x, scaler.bias, {x, std::max(left, 0), std::max(-left, 0)}),
             wide::smmla(x, x, scaler.multiplier, wide::kNoAddend, routine.doubles_sums()));
  if (plan_.rounds_negatives_apart()) code_.emit(wide::add(x, x, {.reg = x, .right = 31}));
  if (packing_.shares_scaling) {
    const int bits = routine.stored_shift(routine.scaling.exponent);
    code_.emit(wide::add(x, scaler.shift, {.reg = x, .right = bits}));
  } else {
    code_.emit(wide::asr(x, x, scaler.shift),
               wide::addw(x, x, 2 * plan_.row.narrowing.zero_point + 1));
  }
  code_.emit(wide::ssat_half(x, x));
  code_.emit(wide::strb(x, result.reg, code_.offset_to(result, at, wide::kReach, x)));
}

void DspTile::finish(int pixels) {
  Pointer result = open_result(std::holds_alternative<Reg>(variables_.result) ? PC : pool_.take());
  Scaler scaler;
  for (int filter = 0; filter < packing_.group_filters; ++filter) {
    load_scaler(scaler, filter);
    const bool is_upper = packing_.format == runtime::WeightFormat::Overlaid && filter % 2 == 0;
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const Reg x = sum(pixel, filter);
      if (is_upper) code_.emit(wide::sub(x, x, {sum(pixel, filter + 1)}));
      store_scaled(x, is_upper ? 8 : 0, scaler, result, result_at(pixel) + filter);
      pool_.give(x);
    }
  }
  close_result(result, pixels, result.reg);
}

}  // namespace paddock::cortex_m::codegen
