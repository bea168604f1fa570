// Tiles for Armv6-M, which has eight registers for arithmetic and keeps 32 bits of a product. Each
// is one filter at up to three pixels.
#include <array>

#include "core/backends/cortex_m/codegen/tile.h"

namespace paddock::cortex_m::codegen {
namespace {

using namespace narrow;  // NOLINT(google-build-using-namespace): this file is assembly code.

constexpr std::array kSums = {R2, R3, R4};
constexpr Reg kSpare = R7;

class BaselineTile : public Tile {
 public:
  BaselineTile(const RowPlan& plan, Assembler& assembler)
      : Tile(plan, assembler, {.patch = R0, .weights = R1, .spare = kSpare, .second_spare = R6}) {}

  void set_up() override {
    code_.hold(R10, patch_at(1), kSpare);
    code_.hold(R11, -patch_at(1), kSpare);
  }

 protected:
  virtual void add_products(int pixels) = 0;

  // Steps go through the pixels forwards and backwards in turn, to move the patch less often.
  static int pixel_of(int index, int step, int pixels) {
    return step % 2 == 0 ? index : pixels - 1 - index;
  }

 private:
  void compute(int pixels) override {
    for (int pixel = 0; pixel < pixels; ++pixel) code_.emit(movs(kSums.at(pixel), 0));
    add_products(pixels);

    code_.move(weights_, packing_.biases_at(), kSpare);
    code_.emit(mov(R12, patch_.reg), ldr(R5, weights_.reg, 0));
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const Reg sum = kSums.at(pixel);
      if (plan_.routine.doubles_sums()) code_.emit(lsls(sum, sum, 1));
      code_.emit(adds(sum, sum, R5));
    }
    load_scaling(R6, packing_.multipliers_at(), plan_.routine.scaling.multiplier);
    code_.emit(sxth(R5, R6), subs(R6, R6, R5), lsrs(R6, R6, 16));
    for (int pixel = 0; pixel < pixels; ++pixel)
      keep_high_word(kSums.at(pixel), R5, R6, patch_.reg);
    code_.emit(mov(patch_.reg, R12));

    load_scaling(R5, packing_.shifts_at(),
                 plan_.routine.stored_shift(plan_.routine.scaling.exponent));
    Pointer result = open_result(R6);
    for (int pixel = 0; pixel < pixels; ++pixel) {
      narrow_to_int8(kSums.at(pixel), R5);
      const int offset = code_.offset_to(result, result_at(pixel), kByteReach, kSpare);
      code_.emit(strb(kSums.at(pixel), result.reg, offset));
    }
    close_result(result, pixels, kSpare);
  }

  void load_scaling(Reg reg, int at, std::int32_t shared) {
    if (packing_.shares_scaling) return code_.set(reg, shared);
    code_.emit(ldr(reg, weights_.reg, at - weights_.at));
  }

  // Of x times (high * 2^16 + low). With signed lower halves the middle terms fit in a word.
  void keep_high_word(Reg x, Reg low, Reg high, Reg middle) {
    code_.emit(sxth(kSpare, x), subs(x, x, kSpare), asrs(x, x, 16));
    code_.emit(mov(middle, low), muls(middle, kSpare), asrs(middle, middle, 16));
    code_.emit(muls(kSpare, high), adds(middle, middle, kSpare));
    code_.emit(mov(kSpare, low), muls(kSpare, x), adds(middle, middle, kSpare));
    code_.emit(muls(x, high), asrs(middle, middle, 16));
    code_.emit(plan_.routine.doubles_sums() ? adcs(x, middle) : adds(x, x, middle));
  }

  // It saturates 128 more than the result to a byte, without a branch: the time of an inference
  // must not depend on its input.
  void narrow_to_int8(Reg x, Reg shift) {
    if (plan_.rounds_negatives_apart()) code_.emit(asrs(kSpare, x, 31), adds(x, x, kSpare));
    code_.emit(asrs(x, shift));
    code_.add(x, 2 * (plan_.row.narrowing.zero_point + 128) + 1, kSpare);
    code_.emit(asrs(x, x, 1), asrs(kSpare, x, 31), bics(x, kSpare));
    code_.emit(movs(kSpare, 255), subs(kSpare, kSpare, x), asrs(kSpare, kSpare, 31));
    code_.emit(orrs(x, kSpare), adds(x, -128));
  }
};

// One multiplication gives two products: (x0 + 2^16 x1) (w1 + 2^16 w0) is, in 32 bits,
// x0 w1 + 2^16 (x0 w0 + x1 w1). Rounding away the first term takes only the carry of a shift.
class BaselineDenseTile : public BaselineTile {
 public:
  using BaselineTile::BaselineTile;

  void set_up() override {
    BaselineTile::set_up();
    code_.hold(kEvenBytes, 0x00FF'00FF, kSpare);
    code_.hold(kLess128, -0x0080'0080, kSpare);
  }

 private:
  static constexpr Reg kEvenBytes = R8;
  static constexpr Reg kLess128 = R9;

  void add_products(int pixels) override {
    reduce(packing_.depth / 4, {{&patch_, 8}, {&weights_, 4}}, frame::kStepCounter, kSpare,
           [&](int step) { add_four(pixels, step); });
  }

  void add_four(int pixels, int step) {
    code_.emit(ldr(R6, weights_.reg, code_.offset_to(weights_, 4 * step, kWordReach, kSpare)));
    code_.emit(mov(R5, kEvenBytes), ands(R5, R6), subs(R6, R6, R5), lsrs(R6, R6, 8));
    code_.emit(add(R5, kLess128), add(R6, kLess128));
    constexpr int kStepsInReach = kWordReach / 8;
    for (int index = 0; index < pixels; ++index) {
      const int pixel = pixel_of(index, step, pixels);
      code_.move(patch_, patch_at(pixel) + step / kStepsInReach * kStepsInReach * 8, kSpare);
      for (int at = patch_at(pixel) + 8 * step - patch_.at; const Reg weights : {R5, R6}) {
        code_.emit(ldr(kSpare, patch_.reg, at), muls(kSpare, weights));
        code_.emit(asrs(kSpare, kSpare, 16), adcs(kSums.at(pixel), kSpare));
        at += 4;
      }
    }
  }
};

class BaselineDepthwiseTile : public BaselineTile {
 public:
  using BaselineTile::BaselineTile;

  void set_up() override {
    BaselineTile::set_up();
    code_.hold(R8, tap_at(0, 1), kSpare);
    code_.hold(R9, tap_at(1, 1 - plan_.routine.column.count), kSpare);
  }

 private:
  void add_products(int pixels) override {
    const int rows = plan_.routine.column.count;
    // LDRSB takes its offset from a register.
    code_.emit(movs(R6, 0));
    for (int tap = 0; tap < packing_.depth; ++tap) {
      code_.emit(ldrb(R5, weights_.reg, code_.offset_to(weights_, tap, kByteReach, kSpare)));
      code_.emit(sxtb(R5, R5));
      for (int index = 0; index < pixels; ++index) {
        const int pixel = pixel_of(index, tap, pixels);
        code_.move(patch_, patch_at(pixel) + tap_at(tap / rows, tap % rows), kSpare);
        code_.emit(ldrsb(kSpare, patch_.reg, R6), muls(kSpare, R5));
        code_.emit(adds(kSums.at(pixel), kSums.at(pixel), kSpare));
      }
    }
  }
};

}  // namespace

std::unique_ptr<Tile> baseline_tile(const RowPlan& plan, Assembler& assembler) {
  if (plan.routine.is_depthwise) return std::make_unique<BaselineDepthwiseTile>(plan, assembler);
  return std::make_unique<BaselineDenseTile>(plan, assembler);
}

}  // namespace paddock::cortex_m::codegen
