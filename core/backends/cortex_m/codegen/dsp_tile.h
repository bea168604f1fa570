// What the tiles for the DSP extension share: their registers, and scaling sums to int8.
#pragma once

#include <initializer_list>
#include <vector>

#include "core/backends/cortex_m/codegen/tile.h"

namespace paddock::cortex_m::codegen {

class DspTile : public Tile {
 public:
  using Tile::Tile;

 protected:
  // Takes the sums from the end of `free`, since only low registers have short loads.
  void start(int pixels, std::initializer_list<Reg> free);

  Reg sum(int pixel, int filter) const { return sums_.at(pixel * packing_.group_filters + filter); }
  // The sum itself, except that its first product has nothing to add to.
  Reg addend(Reg sum);
  Reg load_word(Pointer& pointer, int at);

  // The registers that turn one filter's sums into results.
  struct Scaler {
    Reg bias = PC;
    Reg multiplier = PC;
    Reg shift = PC;  // A shared shift is in the code, and this is then twice the zero point plus 1.
  };
  // Keeps what the filter shares with the one that `scaler` was last for.
  void load_scaler(Scaler& scaler, int filter);
  // `x` is 2^power times the sum.
  void store_scaled(Reg x, int power, const Scaler& scaler, Pointer& result, int at);
  // Of all the sums.
  void finish(int pixels);

  Pool<Reg> pool_{};

 private:
  std::vector<Reg> sums_;
  int started_ = 0;  // A bit for each register.
};

}  // namespace paddock::cortex_m::codegen
