// Winograd's F(2, 3) along a row, for the DSP extension: four products of columns give two pixels,
// where the filter's three columns would take six.
//
// With input columns d0 to d3, the phases multiply d0 - d2, d1 + d2, d2 - d1 and d1 - d3 by the
// four columns of WeightFormat::Winograd. Twice the first pixel is then m0 + m1 + m2, and twice the
// second m1 - m2 - m3. Nothing is divided before the end, so every bit is kept.
#include <algorithm>
#include <array>
#include <vector>

#include "core/backends/cortex_m/codegen/dsp_tile.h"

namespace paddock::cortex_m::codegen {
namespace {

constexpr int kPhases = 4;

class WinogradTile : public DspTile {
 public:
  WinogradTile(const RowPlan& plan, Assembler& assembler)
      : DspTile(plan, assembler, {.patch = R0, .weights = R1, .spare = R2, .second_spare = R3}) {}

  // Transforms the row's columns into the panel, which the tiles then take for their patches.
  void set_up() override {
    Pointer strip{R2};
    Pointer panel{R3};
    code_.load(strip.reg, frame::kPatches);
    code_.load(panel.reg, frame::kPanel);
    code_.add(panel.reg, -plan_.spill_bytes(), R0);
    code_.store(panel.reg, frame::kPanel);
    code_.add(panel.reg, -plan_.panel_bytes(), R0);
    code_.store(panel.reg, frame::kPatches);
    const int words = column_bytes() / 4;
    const int at_once = words % 3 == 0 ? 3 : 1;
    code_.repeat(plan_.row.pixels / 2, {{&strip, 2 * column_bytes()}, {&panel, patch_at(2)}}, R0,
                 R0, [&] {
                   code_.repeat(words / at_once, {{&strip, 4 * at_once}, {&panel, 4 * at_once}},
                                R12, R12, [&] {
                                  for (int word = 0; word < at_once; ++word)
                                    transform(strip, panel, 4 * word);
                                });
                 });
    code_.end_block();
  }

 private:
  int column_bytes() const { return plan_.row.patch_pitch; }
  int patch_at(int pixel) const override { return pixel / 2 * kPhases * column_bytes(); }

  void transform(Pointer& strip, Pointer& panel, int at) {
    pool_ = {R4, R5, R6, R7};
    std::array<Reg, kPhases> d{};
    for (int x = 0; x < kPhases; ++x) d.at(x) = load_word(strip, at + x * column_bytes());
    code_.emit(wide::ssub16(R8, d[0], d[2]), wide::sadd16(R9, d[1], d[2]),
               wide::ssub16(R10, d[2], d[1]), wide::ssub16(R11, d[1], d[3]));
    for (const Reg phase : {R8, R9, R10, R11}) {
      code_.emit(wide::str(phase, panel.reg, code_.offset_to(panel, at, wide::kReach, phase)));
      at += column_bytes();
    }
  }

  // The sums run on through the phases, and are spilled after each.
  void compute(int pixels) override {
    const int pairs = pixels / 2;
    start(pairs, {R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, LR});
    int sums = 0;
    for (int pair = 0; pair < pairs; ++pair) {
      for (const Reg reg : {sum(pair, 0), sum(pair, 1)}) {
        code_.set(reg, 0);
        sums |= 1 << reg;
      }
    }
    code_.load(R2, frame::kPanel);
    code_.store(R2, frame::kSpill);
    const int steps = column_bytes() / 4;
    code_.repeat(kPhases, {{&patch_, 4 * steps}, {&weights_, 8 * steps}}, frame::kPhaseCounter, R2,
                 [&] {
                   add_phase(pairs, steps);
                   code_.load(R2, frame::kSpill);
                   code_.emit(wide::stmia(R2, sums));
                   code_.store(R2, frame::kSpill);
                 });
    combine(pairs);
  }

  void add_phase(int pairs, int steps) {
    int at_once = std::min(plan_.unrolled_steps, steps);
    while (steps % at_once != 0) --at_once;
    code_.repeat(steps / at_once, {{&patch_, 4 * at_once}, {&weights_, 8 * at_once}},
                 frame::kStepCounter, R2, [&] {
                   for (int step = 0; step < at_once; ++step) add_step(pairs, step);
                 });
  }

  void add_step(int pairs, int step) {
    const std::array weights = {load_word(weights_, 8 * step), load_word(weights_, 8 * step + 4)};
    for (int pair = 0; pair < pairs;) {
      std::vector<Reg> columns;
      for (int next = pair; next < pairs && pool_.size() > 0; ++next) {
        columns.push_back(load_word(patch_, patch_at(2 * next) + 4 * step));
      }
      for (const Reg column : columns) {
        for (int filter = 0; filter < 2; ++filter) {
          code_.emit(wide::smlad(sum(pair, filter), column, weights.at(filter), sum(pair, filter)));
        }
        pool_.give(column);
        ++pair;
      }
    }
    for (const Reg reg : weights) pool_.give(reg);
  }

  // Of the running sums s0 to s3, twice the first pixel is s2, and twice the second 2 s1 - s0 - s3.
  void combine(int pairs) {
    pool_ = {R4, R5, R6, R7, R8, R9, R10, R11, R12};
    Pointer result = open_result(R2);
    Pointer spill{R3};
    code_.load(spill.reg, frame::kPanel);
    Scaler scaler;
    for (int filter = 0; filter < 2; ++filter) {
      load_scaler(scaler, filter);
      code_.move(result, filter, LR);
      code_.move(spill, 4 * filter, LR);
      code_.repeat(pairs, {{&result, result_at(2)}, {&spill, 8}}, LR, LR, [&] {
        std::array<Reg, kPhases> s{};
        for (int phase = 0; phase < kPhases; ++phase) {
          s.at(phase) = load_word(spill, 8 * pairs * phase + 4 * filter);
        }
        code_.emit(wide::add(s[0], s[0], {s[3]}), wide::rsb(s[1], s[0], {.reg = s[1], .left = 1}));
        store_scaled(s[2], 1, scaler, result, filter);
        store_scaled(s[1], 1, scaler, result, result_at(1) + filter);
        for (const Reg reg : s) pool_.give(reg);
      });
    }
    close_result(result, 2 * pairs, LR);
    code_.end_block();
  }
};

}  // namespace

std::unique_ptr<Tile> winograd_tile(const RowPlan& plan, Assembler& assembler) {
  return std::make_unique<WinogradTile>(plan, assembler);
}

}  // namespace paddock::cortex_m::codegen
