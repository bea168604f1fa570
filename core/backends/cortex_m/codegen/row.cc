#include "core/backends/cortex_m/codegen/row.h"

#include <utility>

namespace paddock::cortex_m::codegen {
namespace {

using runtime::Instructions;

std::unique_ptr<Tile> tile_for(const RowPlan& plan, Assembler& assembler) {
  switch (plan.routine.instructions) {
    case Instructions::Baseline: return baseline_tile(plan, assembler);
    case Instructions::Dsp:
      return plan.is_winograd() ? winograd_tile(plan, assembler) : dsp_tile(plan, assembler);
    case Instructions::Helium: return helium_tile(plan, assembler);
  }
  std::unreachable();
}

class RowWriter {
 public:
  RowWriter(const RowPlan& plan, const timing::Machine& machine)
      : plan_(plan), code_(plan.routine.instructions, machine), tile_(tile_for(plan, code_)) {}

  Code write() && {
    enter();
    tile_->set_up();
    const int groups = packing_.groups(plan_.row.channels);
    code_.set(spare_, plan_.row.channels - groups * packing_.group_filters);
    code_.store(spare_, frame::kFirstFilter);
    code_.repeat(groups, frame::kGroupCounter, spare_, [&] { write_group(); });
    move_sp(frame::kCopy.offset + copy_bytes());
    code_.leave();
    return std::move(code_).finish();
  }

 private:
  int copy_bytes() const { return plan_.copies_groups ? packing_.group_size() : 0; }

  void move_sp(int bytes) {
    const bool is_narrow = plan_.routine.instructions == Instructions::Baseline;
    code_.emit_alone(is_narrow ? narrow::add_to_sp(bytes) : wide::addw(SP, SP, bytes));
  }

  // The last two arguments are on the stack.
  void enter() {
    code_.enter();
    code_.load(R4, SP, code_.saved_bytes());
    if (plan_.is_winograd()) code_.load(R5, SP, code_.saved_bytes() + 4);
    if (plan_.copies_groups) move_sp(-copy_bytes());
    code_.emit_alone(narrow::push(list_of(R0, 4)));
    move_sp(-frame::kPatches.offset);
    if (plan_.is_winograd()) code_.store(R5, frame::kPanel);
    code_.store(R4, plan_.copies_groups ? Variable(frame::kGroup) : variables_.weights);
  }

  void write_group() {
    if (plan_.copies_groups) copy_group();
    point_at_first_filter();
    const runtime::Taps& rows = plan_.routine.rows;
    const int columns = plan_.row.pixels / rows.count;
    code_.repeat(rows.count, frame::kRowCounter, spare_, [&] {
      write_tiles(columns);
      if (rows.count == 1) return;
      code_.add(variables_.patch, rows.pitch - columns * plan_.row.patch_pitch, spare_);
    });
    if (!plan_.copies_groups) code_.add(variables_.weights, packing_.group_size(), spare_);
  }

  void copy_group() {
    constexpr int kBurst = 8;  // Words, in r4 to r11.
    const Reg from = R0;
    const Reg to = R1;
    const auto copy = [&](int words) {
      if (words == 1)
        code_.emit(wide::ldr(R4, from, 0), wide::addw(from, from, 4), wide::str(R4, to, 0));
      if (words > 1)
        code_.emit(wide::ldmia(from, list_of(R4, words)), wide::stmia(to, list_of(R4, words)));
    };
    code_.load(from, frame::kGroup);
    code_.emit(wide::addw(to, SP, frame::kCopy.offset));
    code_.repeat(copy_bytes() / 4 / kBurst, R2, R2, [&] { copy(kBurst); });
    copy(copy_bytes() / 4 % kBurst);
    code_.store(from, frame::kGroup);
    code_.end_block();
    code_.emit(wide::addw(variables_.weights, SP, frame::kCopy.offset));
  }

  // As FilterPacking::first_filter.
  void point_at_first_filter() {
    const Reg filter = variables_.second_spare;
    code_.load(filter, frame::kFirstFilter);
    code_.emit(narrow::mov(spare_, filter), narrow::adds(spare_, packing_.group_filters));
    code_.store(spare_, frame::kFirstFilter);
    if (plan_.row.channels % packing_.group_filters != 0) {
      code_.emit(narrow::asrs(spare_, filter, 31), narrow::bics(filter, spare_));
    }
    code_.load(spare_, frame::kResults);
    code_.emit(narrow::add(spare_, filter));
    code_.store(spare_, variables_.result);
    code_.load(variables_.patch, frame::kPatches);
    if (plan_.routine.is_depthwise) code_.emit(narrow::add(variables_.patch, filter));
  }

  void write_tiles(int columns) {
    const int pixels = plan_.routine.tile_pixels;
    const auto whole = [&] { tile_->emit(pixels); };
    if (plan_.last_pixels == 0) {
      code_.repeat(columns / pixels, variables_.counter, spare_, whole);
      if (columns % pixels != 0) tile_->emit(columns % pixels);
      return;
    }
    code_.repeat(frame::kTiles, columns / pixels, variables_.counter, spare_, whole);
    if (const int rest = plan_.last_pixels % pixels; rest != 0) {
      code_.repeat(frame::kHasRest, 0, variables_.counter, spare_, [&] { tile_->emit(rest); });
    }
  }

  const RowPlan& plan_;
  const runtime::FilterPacking& packing_ = plan_.routine.packing;
  Assembler code_;
  std::unique_ptr<Tile> tile_;
  const Tile::Variables& variables_ = tile_->variables();
  Reg spare_ = variables_.spare;
};

}  // namespace

Code assemble_row(const RowPlan& plan, const timing::Machine& machine) {
  return RowWriter(plan, machine).write();
}

}  // namespace paddock::cortex_m::codegen
