// Tiles for Helium. They compute two pixels at a time, and a tile of several such pairs lets one
// pair's scaling overlap the next one's multiplications.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "core/backends/cortex_m/codegen/helium.h"
#include "core/backends/cortex_m/codegen/tile.h"

namespace paddock::cortex_m::codegen {
namespace {

using namespace helium;  // NOLINT(google-build-using-namespace): this file is assembly code.

constexpr Reg kZeroPoint = R9;
constexpr Reg kCounter = R11;

class HeliumTile : public Tile {
 public:
  HeliumTile(const RowPlan& plan, Assembler& assembler)
      : Tile(plan, assembler,
             {.patch = R1, .weights = R5, .result = R7, .spare = R0, .second_spare = R2}) {}

  void set_up() override { code_.set(kZeroPoint, plan_.row.narrowing.zero_point); }

 protected:
  using Access = Op (*)(Vector, Reg, int, bool);

  // Of `count` pixels, one or two, from `first` on.
  virtual void compute_pair(int first, int count) = 0;

  // The access itself moves the pointer where it can, which costs nothing.
  void access(Access encode, Vector vector, Pointer& pointer, int target) {
    const int reach = encode == vldrw ? 4 * kReach : kReach;
    if (std::abs(target - pointer.at) > reach) code_.move(pointer, target, R0);
    const int offset = target - std::exchange(pointer.at, target);
    code_.emit(encode(vector, pointer.reg, offset, offset != 0));
  }
  Pointer& patch_of(int pixel) { return pixel % 2 == 0 ? patch_ : second_patch_; }

  // The sums of the four filters from word `first` on, at each pixel. A shared multiplier is in Q6.
  void scale(std::span<const Vector> sums, int first) {
    const runtime::Routine& routine = plan_.routine;
    const bool shares = packing_.shares_scaling;
    const auto multiply = routine.rounding == runtime::Rounding::Double ? vqrdmulh : vmulh;
    access(vldrw, Q7, weights_, packing_.biases_at() + 4 * first);
    if (!shares) access(vldrw, Q6, weights_, packing_.multipliers_at() + 4 * first);
    for (const Vector x : sums) code_.emit(vadd(x, x, Q7), multiply(x, x, Q6));
    if (plan_.rounds_negatives_apart()) {
      for (const Vector x : sums) code_.emit(vshr(Q7, x, 31), vadd(x, x, Q7));
    }
    if (!shares) access(vldrw, Q7, weights_, packing_.shifts_at() + 4 * first);
    for (const Vector x : sums) {
      code_.emit(shares ? vrshr(x, x, -routine.scaling.exponent) : vrshl(x, x, Q7));
    }
  }

  Pointer second_patch_{R3};
  Pointer result_{R7};

 private:
  void compute(int pixels) override {
    if (pixels > 1) {
      const int at = std::min(patch_at(1), wide::kReach);
      code_.emit(wide::addw(second_patch_.reg, patch_.reg, at));
      second_patch_.at = at;
    }
    for (int first = 0; first < pixels; first += 2)
      compute_pair(first, std::min(pixels - first, 2));
    close_result(std::exchange(result_, {R7}), pixels, R0);
  }
};

// Four filters, whose eight sums take all the even registers.
class HeliumDenseTile : public HeliumTile {
 public:
  HeliumDenseTile(const RowPlan& plan, Assembler& assembler) : HeliumTile(plan, assembler) {
    if (blocks() <= plan.unrolled_steps) variables_.counter = kCounter;
  }

  void set_up() override {
    HeliumTile::set_up();
    if (!packing_.shares_scaling) return;
    code_.set(R0, plan_.routine.scaling.multiplier);
    code_.emit(vdup(Q6, R0));
  }

 private:
  static constexpr std::array<std::array<Reg, 4>, 2> kSums = {
      {{R0, R2, R4, R6}, {R8, R10, R12, LR}}};
  static constexpr std::array kPatches = {Q0, Q1};
  static constexpr std::array kWeights = {Q2, Q3};
  static constexpr std::array kResults = {Q4, Q5};

  int blocks() const { return packing_.depth / packing_.block; }

  void compute_pair(int first, int count) override {
    reduce(blocks(),
           {{&patch_, packing_.block},
            {&second_patch_, count > 1 ? packing_.block : 0},
            {&weights_, packing_.block * packing_.group_filters}},
           kCounter, kCounter, [&](int block) { add_block(first, count, block); });
    for (int pixel = 0; pixel < count; ++pixel) {
      const auto& sums = kSums.at(pixel);
      code_.emit(vmov(kResults.at(pixel), false, sums[0], sums[2]),
                 vmov(kResults.at(pixel), true, sums[1], sums[3]));
    }
    scale(std::span(kResults).first(count), 0);
    for (int pixel = 0; pixel < count; ++pixel) {
      const Vector x = kResults.at(pixel);
      if (plan_.row.narrowing.zero_point != 0) code_.emit(vadd(x, x, kZeroPoint));
      code_.emit(vqshl(x, x, 24), vshr(x, x, 24));
      access(vstrb_32, x, result_, result_at(first + pixel));
    }
  }

  void add_block(int first, int count, int block) {
    const int start = block * packing_.block;
    for (int filter = 0; filter < packing_.group_filters; ++filter) {
      const Vector weights = kWeights.at(filter % 2);
      access(vldrw, weights, weights_, packing_.weight_at(filter, start));
      for (int pixel = 0; pixel < count; ++pixel) {
        const Vector x = kPatches.at(pixel);
        if (filter == 0) access(vldrb, x, patch_of(pixel), patch_at(first + pixel) + start);
        code_.emit(vmladav_s8(kSums.at(pixel).at(filter), x, weights, block > 0));
      }
    }
  }
};

// Eight channels, as the even and the odd lanes of a vector of int16.
class HeliumDepthwiseTile : public HeliumTile {
 public:
  HeliumDepthwiseTile(const RowPlan& plan, Assembler& assembler) : HeliumTile(plan, assembler) {
    variables_.counter = kCounter;
  }

 private:
  static constexpr std::array kEven = {Q0, Q1};
  static constexpr std::array kOdd = {Q2, Q3};

  void compute_pair(int first, int count) override {
    Pool<Vector> pool{Q4, Q5, Q6, Q7};
    for (int tap = 0; tap < packing_.depth; ++tap) add_tap(first, count, tap, pool);
    scale(std::span(kEven).first(count), 0);
    scale(std::span(kOdd).first(count), packing_.group_filters / 2);
    for (int pixel = 0; pixel < count; ++pixel) {
      const Vector x = kEven.at(pixel);
      code_.emit(vqmovn(x, x, false), vqmovn(x, kOdd.at(pixel), true));
      if (plan_.row.narrowing.zero_point != 0) code_.emit(vqadd_s16(x, x, kZeroPoint));
      code_.emit(vqmovnb_s16(x, x));
      access(vstrb_16, x, result_, result_at(first + pixel));
    }
  }

  void add_tap(int first, int count, int tap, Pool<Vector>& pool) {
    const int rows = plan_.routine.column.count;
    const Vector weights = pool.take();
    access(vldrb_s16, weights, weights_, packing_.weight_at(0, tap));
    for (int pixel = 0; pixel < count; ++pixel) {
      const Vector x = pool.take();
      access(vldrb_s16, x, patch_of(pixel),
             patch_at(first + pixel) + tap_at(tap / rows, tap % rows));
      const Vector even = kEven.at(pixel);
      const Vector odd = kOdd.at(pixel);
      if (tap == 0) {
        code_.emit(vmull_s16(even, x, weights, false), vmull_s16(odd, x, weights, true));
      } else {
        const Vector product = pool.take();
        code_.emit(vmull_s16(product, x, weights, false), vmull_s16(x, x, weights, true));
        code_.emit(vadd(even, even, product), vadd(odd, odd, x));
        pool.give(product);
      }
      pool.give(x);
    }
    pool.give(weights);
  }
};

}  // namespace

std::unique_ptr<Tile> helium_tile(const RowPlan& plan, Assembler& assembler) {
  if (plan.routine.is_depthwise) return std::make_unique<HeliumDepthwiseTile>(plan, assembler);
  return std::make_unique<HeliumDenseTile>(plan, assembler);
}

}  // namespace paddock::cortex_m::codegen
