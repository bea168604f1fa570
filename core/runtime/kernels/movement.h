#pragma once

#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime::simd {

void copy_lines(const Lines& lines, const std::int8_t* source, std::int8_t* target);
// Gives every byte of the lines this value.
void carry_out(const Move& move, const std::int8_t* source, std::int8_t* target);
void fill_lines(const Lines& lines, std::int8_t value, std::int8_t* target);

}  // namespace paddock::runtime::simd
