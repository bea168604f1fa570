// What the rounding of each activation, and of the weights that make it, does to the outputs.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/transforms/quantize/calibrate.h"
#include "core/transforms/quantize/plan.h"

namespace paddock::quantize {

// Activations that are measured, and given their precision, together.
using Unit = std::vector<std::size_t>;

// One for each activation, unless there are many. Then the steps of a loop go together.
std::vector<Unit> find_units(const Activations& activations);

// Adds to the change that the layer has these weights, and the bias that goes with them.
void round_weights_of(ir::Value layer, const Weights& weights, Change& change);

// For each unit, the noise at the outputs when it alone has these precisions and all else is float.
std::vector<double> measure_rounding(const Calibration& calibration, std::span<const Unit> units,
                                     const Precisions& precisions, const Calls& calls);

}  // namespace paddock::quantize
