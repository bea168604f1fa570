#include "core/backends/cortex_m/codegen/adder.h"

#include <array>
#include <bit>

#include "core/backends/cortex_m/codegen/helium.h"
#include "core/backends/cortex_m/codegen/tile.h"

namespace paddock::cortex_m::codegen {
namespace {

using runtime::Arithmetic;
using runtime::Instructions;

constexpr int kBlock = runtime::Routine::kAddBlock;
constexpr std::array kSources = {R0, R1};
constexpr Reg kResult = R2;
constexpr Reg kBlocks = R3;
constexpr std::array kOffsets = {R8, R9};
constexpr std::array kMultipliers = {R10, R11};
constexpr Reg kOutputOffset = R12;

void write_dsp_adder(const Arithmetic& sum, Assembler& code) {
  constexpr int kAtOnce = 4;
  for (int side = 0; side < 2; ++side) {
    code.set(kOffsets.at(side), sum.terms.at(side).offset * sum.terms.at(side).factor);
    code.set(kMultipliers.at(side), sum.terms.at(side).multiplier);
  }
  code.set(LR, sum.scaling.multiplier);
  code.set(kOutputOffset, 2 * sum.narrowing.zero_point + 1);
  code.emit(narrow::lsls(kBlocks, kBlocks, std::countr_zero(unsigned{kBlock / kAtOnce})));
  code.count_down(1, kBlocks, kBlocks, [&] {
    constexpr std::array<std::array<Reg, 2>, 2> kTerms = {{{R4, R5}, {R6, R7}}};
    for (int at = 0; at < kAtOnce; ++at) {
      // Two elements' loads make one run.
      for (int next = 0; next < 4 && at % 2 == 0; ++next) {
        code.emit(
            wide::ldrsb(kTerms.at(next / 2).at(next % 2), kSources.at(next % 2), at + next / 2));
      }
      const Reg x = kTerms.at(at % 2)[0];
      for (int side = 0; const Reg term : kTerms.at(at % 2)) {
        const int power = std::countr_zero(static_cast<unsigned>(sum.terms.at(side).factor));
        code.emit(
            wide::add(term, kOffsets.at(side), {.reg = term, .left = power}),
            wide::smmla(x, term, kMultipliers.at(side), side == 0 ? wide::kNoAddend : x, true));
        ++side;
      }
      code.emit(wide::smmla(x, x, LR, wide::kNoAddend, false),
                wide::add(x, kOutputOffset, {.reg = x, .right = -1 - sum.scaling.exponent}),
                wide::ssat_half(x, x), wide::strb(x, kResult, at));
    }
    for (const Reg pointer : {kSources[0], kSources[1], kResult})
      code.add(pointer, kAtOnce, pointer);
  });
}

// The multiplications by a scalar double their products, so the terms have half their factors.
void write_helium_adder(const Arithmetic& sum, Assembler& code) {
  constexpr std::array kFactors = {Q5, Q6};
  constexpr int kLanes = 4;
  for (int side = 0; side < 2; ++side) {
    const auto& [offset, factor, multiplier] = sum.terms.at(side);
    code.set(LR, factor / 2);
    code.emit(helium::vdup(kFactors.at(side), LR));
    code.set(kOffsets.at(side), offset * (factor / 2));
    code.set(kMultipliers.at(side), multiplier);
    code.add(kSources.at(side), -kLanes, LR);
  }
  code.set(LR, sum.scaling.multiplier);
  code.emit(helium::vdup(Q7, LR));
  code.set(kOutputOffset, sum.narrowing.zero_point);
  code.add(kResult, -kLanes, LR);
  code.count_down(1, kBlocks, kBlocks, [&] {
    Pool<Vector> pool{Q0, Q1, Q2, Q3, Q4};
    for (int at = 0; at < kBlock; at += kLanes) {
      const std::array terms = {pool.take(), pool.take()};
      for (int side = 0; side < 2; ++side) {
        code.emit(helium::vldrb_s32(terms.at(side), kSources.at(side), kLanes, true),
                  helium::vmlas(terms.at(side), kFactors.at(side), kOffsets.at(side)));
      }
      const Vector x = terms[0];
      code.emit(helium::vqrdmulh_by(x, x, kMultipliers[0]),
                helium::vqrdmlah(x, terms[1], kMultipliers[1]), helium::vmulh(x, x, Q7),
                helium::vrshr(x, x, -sum.scaling.exponent), helium::vadd(x, x, kOutputOffset),
                helium::vqshl(x, x, 24), helium::vshr(x, x, 24),
                helium::vstrb_32(x, kResult, kLanes, true));
      pool.give(terms[1]);
      pool.give(x);
    }
  });
}

}  // namespace

std::optional<Code> assemble_adder(const Arithmetic& sum, Instructions instructions,
                                   const timing::Machine& machine) {
  const bool can_halve = sum.terms[0].factor > 1 && sum.terms[1].factor > 1;
  if (instructions == Instructions::Baseline ||
      (instructions == Instructions::Helium && !can_halve)) {
    return std::nullopt;
  }
  Assembler code(instructions, machine);
  code.enter();
  (instructions == Instructions::Helium ? write_helium_adder : write_dsp_adder)(sum, code);
  code.leave();
  return std::move(code).finish();
}

}  // namespace paddock::cortex_m::codegen
