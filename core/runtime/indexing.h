// The parameters of kernels that place and pick elements of any dtype.
#pragma once

#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime {

// Fills the result, and moves the source into it. Operands: source, result.
struct Pad {
  std::int32_t fill = 0;  // Four bytes of padding.
  Move move;
};

// Operands: values as [batches, rows, row_bytes], int32 indices as [batches, count], result.
struct Gather {
  std::int32_t batches = 1;
  std::int32_t count = 0;
  std::int32_t rows = 0;
  std::int32_t row_bytes = 0;
  std::int32_t width = 1;
};

// Argmax takes a Reduce, whose width of 4 means float. The first maximum or the first NaN wins.
// Operands: source, int32 result.

}  // namespace paddock::runtime
