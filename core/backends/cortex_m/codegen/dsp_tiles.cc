// Tiles for the DSP extension, whose SMLAD adds two products of int16.
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/backends/cortex_m/codegen/dsp_tile.h"

namespace paddock::cortex_m::codegen {
namespace {

// A word of weights has two of each of two filters. SXTB16 gives the lower filter's. If the upper
// one's are overlaid, the word serves as it is: that sum comes out as 256 times the upper filter's
// plus the lower one's. So four weights take one load and one extension.
class DspDenseTile : public DspTile {
 public:
  DspDenseTile(const RowPlan& plan, Assembler& assembler)
      : DspTile(plan, assembler, {.patch = R0, .weights = R1, .spare = R2, .second_spare = R3}) {}

 private:
  void compute(int pixels) override {
    start(pixels, {R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, LR});
    constexpr int kEnough = 5;
    const bool counts_in_register = pool_.size() > kEnough;
    const Reg counter = pool_.take();
    if (!counts_in_register) pool_.give(counter);
    reduce(packing_.depth / 2, {{&patch_, 4}, {&weights_, 2 * packing_.group_filters}},
           counts_in_register ? Variable(counter) : frame::kStepCounter, counter, [&](int step) {
             pixels + extensions() <= pool_.size() ? hold_patches(pixels, step)
                                                   : hold_weights(pixels, step);
           });
    if (counts_in_register) pool_.give(counter);
    finish(pixels);
  }

  bool is_overlaid() const { return packing_.format == runtime::WeightFormat::Overlaid; }
  int extensions() const { return is_overlaid() ? 1 : 2; }

  Reg load_patch(int pixel, int step) { return load_word(patch_, patch_at(pixel) + 4 * step); }
  Reg load_weights(int filter, int step) {
    return load_word(weights_, packing_.weight_at(filter + 1, 2 * step));
  }
  void multiply(int pixel, int filter, Reg patch, Reg weights) {
    const Reg to = sum(pixel, filter);
    code_.emit(wide::smlad(to, patch, weights, addend(to)));
  }

  // Loads come in runs, because a Cortex-M4 loses a cycle after each run.
  void hold_patches(int pixels, int step) {
    std::vector<Reg> patches;
    for (int pixel = 0; pixel < pixels; ++pixel) patches.push_back(load_patch(pixel, step));
    const auto multiply_all = [&](int filter, Reg weights) {
      for (int pixel = 0; pixel < pixels; ++pixel) multiply(pixel, filter, patches[pixel], weights);
    };
    for (int filter = 0; filter < packing_.group_filters;) {
      std::vector<Reg> words;
      while (pool_.size() >= extensions() &&
             filter + 2 * std::ssize(words) < packing_.group_filters) {
        words.push_back(load_weights(filter + 2 * static_cast<int>(words.size()), step));
      }
      for (const Reg word : words) {
        const Reg other = pool_.size() > 0 ? pool_.take() : word;
        if (!is_overlaid()) code_.emit(wide::sxtb16(other, word, true));
        multiply_all(filter++, is_overlaid() ? word : other);
        const Reg lower = is_overlaid() ? other : word;
        code_.emit(wide::sxtb16(lower, word));
        multiply_all(filter++, lower);
        pool_.give(word);
        if (other != word) pool_.give(other);
      }
    }
    for (const Reg patch : patches) pool_.give(patch);
  }

  void hold_weights(int pixels, int step) {
    for (int filter = 0; filter < packing_.group_filters; filter += 2) {
      const Reg upper = load_weights(filter, step);
      const Reg lower = pool_.take();
      for (int pixel = 0; pixel < pixels;) {
        std::vector<Reg> patches;
        while (pool_.size() > 0 && pixel + std::ssize(patches) < pixels) {
          patches.push_back(load_patch(pixel + static_cast<int>(patches.size()), step));
        }
        if (pixel == 0) code_.emit(wide::sxtb16(lower, upper));
        if (pixel == 0 && !is_overlaid()) code_.emit(wide::sxtb16(upper, upper, true));
        for (const Reg patch : patches) {
          multiply(pixel, filter, patch, upper);
          multiply(pixel++, filter + 1, patch, lower);
          pool_.give(patch);
        }
      }
      pool_.give(upper);
      pool_.give(lower);
    }
  }
};

// One channel, two rows of the filter at a time. Each column of the input is loaded and packed
// once, and serves every pixel that lies over it.
class DspDepthwiseTile : public DspTile {
 public:
  DspDepthwiseTile(const RowPlan& plan, Assembler& assembler)
      : DspTile(plan, assembler,
                {.patch = R0, .weights = R1, .result = R2, .spare = R3, .second_spare = R4}) {}

 private:
  struct Use {
    int pixel;
    Reg weights;
  };

  void compute(int pixels) override {
    start(pixels, {R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, LR});
    const int columns = plan_.routine.columns.count;
    const int held = pool_.size() - 2;
    for (int y = 0; y < plan_.routine.column.count; y += 2) {
      for (int x = 0; x < columns; x += held) add_taps(pixels, x, std::min(x + held, columns), y);
    }
    finish(pixels);
  }

  void add_taps(int pixels, int first, int end, int y) {
    const int rows = plan_.routine.column.count;
    std::vector<Reg> weights;
    std::map<int, std::vector<Use>> uses;  // By where the input is.
    for (int x = first; x < end; ++x) {
      const int index = x * runtime::round_up(rows, 2) + y;
      weights.push_back(load_word(weights_, packing_.weight_at(0, index)));
      for (int pixel = 0; pixel < pixels; ++pixel) {
        uses[patch_at(pixel) + tap_at(x, y)].push_back({pixel, weights.back()});
      }
    }
    const bool is_pair = y + 1 < rows;
    for (auto next = uses.begin(); next != uses.end();) {
      auto column = next;
      std::vector<std::pair<Reg, Reg>> inputs;
      for (; next != uses.end() && pool_.size() >= (is_pair ? 2 : 1); ++next) {
        const Reg upper = load_byte(next->first);
        inputs.emplace_back(upper, is_pair ? load_byte(next->first + tap_at(0, 1)) : PC);
      }
      for (const auto& [upper, lower] : inputs) {
        if (is_pair) code_.emit(wide::pkhbt(upper, upper, lower));
        if (is_pair) pool_.give(lower);
        for (const Use& use : (column++)->second) {
          const Reg to = sum(use.pixel, 0);
          code_.emit((is_pair ? wide::smlad : wide::smlabb)(to, upper, use.weights, addend(to)));
        }
        pool_.give(upper);
      }
    }
    for (const Reg reg : weights) pool_.give(reg);
  }

  Reg load_byte(int at) {
    const Reg reg = pool_.take();
    code_.emit(wide::ldrsb(reg, patch_.reg, code_.offset_to(patch_, at, wide::kReach, reg)));
    return reg;
  }
};

}  // namespace

std::unique_ptr<Tile> dsp_tile(const RowPlan& plan, Assembler& assembler) {
  if (plan.routine.is_depthwise) return std::make_unique<DspDepthwiseTile>(plan, assembler);
  return std::make_unique<DspDenseTile>(plan, assembler);
}

}  // namespace paddock::cortex_m::codegen
