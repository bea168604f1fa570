#pragma once

#include <array>
#include <span>

#include "core/ir/custom/dynamic.h"
#include "core/ir/custom/fourier.h"
#include "core/ir/custom/selection.h"
#include "core/ir/custom/signal.h"

namespace paddock::custom {

// Every operator that TOSA lacks, for ir::parse.
inline std::span<const ir::Op* const> all_ops() {
  // clang-format off
  static constexpr std::array kAll{
      &kFakeQuantize, &kFft, &kIrfft, &kStft, &kSpectrogram, &kTopK, &kNms, &kScatterReduce,
      &kSignalWindow, &kSignalHeadroom, &kSignalScaleUp, &kSignalEnergy, &kSignalRfft,
      &kSignalIrfft, &kSignalFilterBank, &kSignalSquareRoot, &kSignalNoiseEstimate,
      &kSignalSubtraction, &kSignalGainControl, &kSignalLogarithm};
  // clang-format on
  return kAll;
}

}  // namespace paddock::custom
