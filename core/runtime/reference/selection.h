// Ranking, non-maximum suppression and scattering, for the host and for the firmware.
// core/ir/custom/selection.h says what they compute.
#pragma once

#include "core/runtime/reference/reference.h"
#include "core/runtime/selection.h"

namespace paddock::runtime::reference {

// Takes n log k steps for a row of n, or two passes over bools.
void top_k(const TopK& params, const void* values, int32_t* result, Candidate* scratch);

// Takes n steps, and log n + k for each box that it comes to. `eligible` may be null.
void nms(const Nms& params, const void* scores, const void* boxes, const bool* eligible,
         int32_t* result, Candidate* scratch);

[[nodiscard]] Status scatter_reduce(const ScatterReduce& params, const void* tensor,
                                    const int32_t* indices, const void* values, void* result);

}  // namespace paddock::runtime::reference
