// The code for a tile: a few pixels by one group of filters, whose sums stay in registers.
#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>

#include "core/backends/cortex_m/codegen/assembler.h"
#include "core/runtime/routine.h"

namespace paddock::cortex_m::codegen {

// All that a routine's code depends on.
struct RowPlan {
  runtime::Routine routine;
  runtime::FilterRow row;
  // Of a last row that is shorter. The others are then whole tiles.
  int last_pixels = 0;
  // The most steps along a patch that the code spells out. A loop does the rest.
  int unrolled_steps = 1;
  // Each group of filters is copied to the stack, so that its tiles do not wait for the flash.
  bool copies_groups = false;

  bool is_winograd() const { return routine.packing.format == runtime::WeightFormat::Winograd; }
  // What Winograd's method needs at the end of the scratch: four columns for every two pixels, and
  // then the sums of a tile's four phases.
  int panel_bytes() const { return is_winograd() ? 2 * row.pixels * row.patch_pitch : 0; }
  int spill_bytes() const { return is_winograd() ? 4 * 4 * routine.tile_pixels : 0; }

  // A result that is below its zero point is clamped, however it was rounded.
  bool rounds_negatives_apart() const {
    return routine.rounding == runtime::Rounding::Double &&
           row.narrowing.min < row.narrowing.zero_point;
  }
};

// A routine's stack.
namespace frame {
inline constexpr Slot kResult{0};
inline constexpr Slot kStepCounter{4};
inline constexpr Slot kTileCounter{8};
inline constexpr Slot kRowCounter{12};
inline constexpr Slot kGroupCounter{16};
inline constexpr Slot kFirstFilter{20};
inline constexpr Slot kGroup{24};
inline constexpr Slot kPanel{28};
inline constexpr Slot kPhaseCounter{32};
inline constexpr Slot kSpill{36};
// The first four arguments, and any copy of a group.
inline constexpr Slot kPatches{40};
inline constexpr Slot kResults{44};
inline constexpr Slot kTiles{48};
inline constexpr Slot kHasRest{52};
inline constexpr Slot kCopy{56};
}  // namespace frame

// Registers that are free. Each rests as long as it can, which leaves the scheduler most room.
template <typename Register>
class Pool {
 public:
  Pool(std::initializer_list<Register> registers) : free_(registers) {}

  int size() const { return static_cast<int>(free_.size()); }
  Register take() {
    ensure(!free_.empty(), "a tile needs more registers than there are");
    const Register first = free_.front();
    free_.pop_front();
    return first;
  }
  void give(Register reg) { free_.push_back(reg); }

 private:
  std::deque<Register> free_;
};

class Tile {
 public:
  // Where the loops around the tiles keep their values. The spares are low registers, and are free
  // between tiles.
  struct Variables {
    Reg patch;
    Reg weights;
    Variable result = frame::kResult;
    Variable counter = frame::kTileCounter;
    Reg spare;
    Reg second_spare;
  };

  Tile(const RowPlan& plan, Assembler& assembler, const Variables& variables)
      : plan_(plan), packing_(plan.routine.packing), code_(assembler), variables_(variables) {}
  virtual ~Tile() = default;

  const Variables& variables() const { return variables_; }

  // Once in a routine.
  virtual void set_up() {}
  // Leaves the patch and the result at the next tile, and the weights where they were.
  void emit(int pixels);

 protected:
  virtual void compute(int pixels) = 0;

  // Calls step(0) to step(steps - 1), of which some may stand for all the turns of a loop. The
  // streams' pitches are those of one step.
  void reduce(int steps, std::vector<Stream> streams, const Variable& counter, Reg spare,
              const std::function<void(int)>& step);

  // Where the tile's results go, in `reg` unless they have a register of their own.
  Pointer open_result(Reg reg);
  void close_result(Pointer result, int pixels, Reg spare);

  virtual int patch_at(int pixel) const { return pixel * plan_.row.patch_pitch; }
  int tap_at(int x, int y) const {
    return x * plan_.routine.columns.pitch + y * plan_.routine.column.pitch;
  }
  int result_at(int pixel) const { return pixel * plan_.row.channels; }

  const RowPlan& plan_;
  const runtime::FilterPacking& packing_;
  Assembler& code_;
  Variables variables_;
  Pointer patch_{variables_.patch};
  Pointer weights_{variables_.weights};
};

std::unique_ptr<Tile> baseline_tile(const RowPlan& plan, Assembler& assembler);
std::unique_ptr<Tile> dsp_tile(const RowPlan& plan, Assembler& assembler);
std::unique_ptr<Tile> winograd_tile(const RowPlan& plan, Assembler& assembler);
std::unique_ptr<Tile> helium_tile(const RowPlan& plan, Assembler& assembler);

}  // namespace paddock::cortex_m::codegen
