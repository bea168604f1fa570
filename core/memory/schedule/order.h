// Orders steps so that fewer bytes are alive at the peak.
#pragma once

#include <span>
#include <vector>

#include "core/memory/schedule/rules.h"
#include "core/memory/schedule/sharing.h"
#include "core/memory/schedule/workload.h"

namespace paddock::memory {

// How much of an operand a step's result can take over, if the operand dies there.
std::int64_t reusable_bytes(const Workload& workload, const Step& step, TensorId operand,
                            const Policy& policy);

std::vector<StepId> given_order(const Workload& workload);

// The given order, unless one with a lower peak is found.
std::vector<StepId> low_peak_order(const Workload& workload, std::span<const Rule> rules,
                                   const Policy& policy);

}  // namespace paddock::memory
