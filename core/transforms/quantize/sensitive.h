// Finds the arithmetic that int8 is known to ruin: softmaxes, norms, magnitudes, Fourier transforms
// and recurrent cells. It starts in int16, so that the search for precision need not discover it.
//
// It is told by structure and not by the names of operators, so a norm is found whether it was
// written by hand, decomposed by PyTorch or exported whole.
#pragma once

#include <vector>

#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

// By node id. A region is all the arithmetic between layers that is joined to such a place.
std::vector<bool> find_sensitive_regions(const Operations& operations);

}  // namespace paddock::quantize
