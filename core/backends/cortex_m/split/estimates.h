#pragma once

#include "core/backends/cortex_m/unplanned_program.h"
#include "core/memory/split/prices.h"
#include "core/target/target.h"

namespace paddock::cortex_m {

// Rough cycles of each step of a program of whole tensors, and of the target's memory.
split::Prices estimate_prices(const UnplannedProgram& whole, const Target& target);

}  // namespace paddock::cortex_m
