// Runs the float graph on the samples, and from what it sees chooses scales and rounds weights.
#pragma once

#include <map>
#include <vector>

#include "core/transforms/quantize/float_model.h"
#include "core/transforms/quantize/scales.h"
#include "core/transforms/quantize/weights.h"

namespace paddock::quantize {

// All that is decided before the precisions are. Its parts refer to each other, so it stays put.
struct Calibration {
  Calibration(ir::Graph prepared, const Samples& samples, Ranges ranges, const Limits& given);
  Calibration(const Calibration&) = delete;
  Calibration& operator=(const Calibration&) = delete;

  const ir::Graph graph;
  const Limits limits;
  const Operations operations;
  const Activations activations;
  const FloatModel model;
  std::vector<Histogram> histograms;            // By activation.
  std::vector<Scales> scales;                   // By activation.
  std::map<std::size_t, Weights> weights;       // By the id of the float constant.
  std::map<std::size_t, PatchMoments> moments;  // Likewise.
  std::vector<ir::Origin> detours;  // Where samples were sent, since none went by itself.
};

}  // namespace paddock::quantize
