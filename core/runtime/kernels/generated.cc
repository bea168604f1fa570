// The kernels whose rows are computed by the payload's own code.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/runtime/kernels/imitation.h"
#include "core/runtime/kernels/strip.h"
#include "core/runtime/kernels/widening.h"
#include "core/runtime/routine.h"

namespace paddock::runtime {
namespace simd {
namespace {

constexpr bool can_execute([[maybe_unused]] Instructions instructions) {
#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
  return false;
#elif defined(__ARM_FEATURE_MVE)
  return true;
#elif defined(__ARM_FEATURE_DSP)
  return instructions <= Instructions::Dsp;
#else
  return instructions == Instructions::Baseline;
#endif
}

struct GeneratedRows {
  const Routine& routine;
  const std::int8_t* constants;
  std::int8_t* scratch_end = nullptr;
  decltype(&copy_lines) copy = nullptr;
  decltype(&fill_lines) fill = nullptr;

  // Null if the routine has none, or this machine cannot run it.
  template <typename Function>
  Function* function_at(std::uint32_t offset) const {
    constexpr std::uintptr_t kThumb = 1;
    if (offset == 0 || !can_execute(routine.instructions)) return nullptr;
    return reinterpret_cast<Function*>(reinterpret_cast<std::uintptr_t>(&routine) + offset +
                                       kThumb);
  }

  void load(const Strip& strip, const std::int8_t* source, std::int8_t* target) const {
    if (auto* code = function_at<Routine::Load>(routine.load_at)) return code(source, target);
    load_with_margins(*this, strip, source, target);
  }

  void compute(const FilterRow& row, const std::int8_t* patches, std::int8_t* result) const {
    if (auto* code = function_at<Routine::Row>(sizeof(Routine))) {
      const std::int32_t tiles = row.pixels / routine.tile_pixels;
      code(patches, result, tiles, row.pixels > tiles * routine.tile_pixels, constants,
           scratch_end);
    } else {
      imitate_row(routine, row, patches, constants, result);
    }
    clamp_bytes(result, row.pixels * row.channels, row.narrowing);
  }

  void add(const Arithmetic& arithmetic, const std::int8_t* left, const std::int8_t* right,
           std::int8_t* result, std::int32_t length) const {
    std::int32_t done = 0;
    if (auto* code = function_at<Routine::Add>(routine.add_at);
        code && length >= Routine::kAddBlock) {
      code(left, right, result, length / Routine::kAddBlock);
      done = length - length % Routine::kAddBlock;
      clamp_bytes(result, done, arithmetic.narrowing);
    }
    if (done < length)
      add_line(arithmetic, left + done, right + done, result + done, length - done);
  }
};

Status run(const Operands& operands, decltype(&copy_lines) copy, decltype(&fill_lines) fill) {
  const std::size_t scratch = operands.count() - 1;
  sweep_rows(operands, GeneratedRows{*operands.at<const Routine>(2), operands.at(1),
                                     operands.at(scratch) + operands.size(scratch), copy, fill});
  return Status::Ok;
}

}  // namespace
}  // namespace simd

using namespace simd;  // NOLINT(google-build-using-namespace): the rows above.

Status generated_kernel(const Operands& operands) { return run(operands, copy_lines, fill_lines); }

Status generated_halves_kernel(const Operands& operands) {
  return run(operands, copy_halves, fill_halves);
}

Status generated_pairs_kernel(const Operands& operands) {
  return run(operands, copy_pairs, fill_pairs);
}

// Operands: patch, constants, routine, result and, unless the routine reads bytes, scratch.
Status generated_fully_connected_kernel(const Operands& operands) {
  const auto& row = operands.parameters<FilterRow>();
  const GeneratedRows rows{*operands.at<const Routine>(2), operands.at(1)};
  std::int8_t* patch = operands.at(0);
  if (rows.routine.patch_format == PatchFormat::Halves) {
    const std::int8_t* source = std::exchange(patch, operands.at(4));
    if (auto* load = rows.function_at<Routine::Load>(rows.routine.load_at)) {
      load(source, patch);
    } else {
      std::copy_n(source, row.depth, operands.at<std::int16_t>(4));
    }
  }
  rows.compute(row, patch, operands.at(3));
  return Status::Ok;
}

}  // namespace paddock::runtime
