// Gives int4 weights to some layers, once the precisions of the activations are settled. Otherwise
// the search for those would buy back the loss with layers in float, and so with far more flash.
//
// To meet a flash limit, the float model is run with one layer in int4 at a time. Layers are then
// taken in the order of the noise that they cause for each byte that they save, until the program
// that the back end builds is small enough.
#pragma once

#include <cstddef>
#include <vector>

#include "core/transforms/quantize/attempt.h"

namespace paddock::quantize {

// Refuses a pattern that matches no layer that could have int4 weights.
void check_weight_patterns(const ir::Graph& graph, const Options& options);

// Replaces weights in the attempt's calibration, and its trial. Returns the layers that changed.
std::vector<ir::Origin> narrow_weights(Attempt& attempt, const Request& request);

}  // namespace paddock::quantize
