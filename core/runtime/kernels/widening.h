// Strips that hold two bytes for each int8 of the input. routine.h has their formats.
//
// These are like copy_lines and fill_lines, but each line is a pixel whose elements are adjacent in
// the strip, and the `step` of a copy is that of the source.
#pragma once

#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime::simd {

void copy_halves(const Lines& lines, const std::int8_t* source, std::int8_t* target);
void fill_halves(const Lines& lines, std::int8_t value, std::int8_t* target);
void copy_pairs(const Lines& lines, const std::int8_t* source, std::int8_t* target);
void fill_pairs(const Lines& lines, std::int8_t value, std::int8_t* target);

}  // namespace paddock::runtime::simd
