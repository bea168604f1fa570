// A routine's work in plain C++, for a machine that lacks the instructions of its code.
#pragma once

#include <cstdint>

#include "core/runtime/routine.h"

namespace paddock::runtime {

// As Routine::Row. `group` is the first of the constants.
void imitate_row(const Routine& routine, const FilterRow& row, const std::int8_t* patches,
                 const std::int8_t* group, std::int8_t* result);

}  // namespace paddock::runtime
