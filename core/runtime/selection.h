// The parameters of kernels that rank, pick and scatter.
#pragma once

#include <stdint.h>

#include "core/runtime/tensor.h"

namespace paddock::runtime {

// A value and its position, which a heap compares at once.
using Candidate = uint64_t;

// Operands: values as [rows, length], int32 result as [rows, count], scratch.
struct TopK {
  int32_t rows = 1;
  int32_t length = 0;
  int32_t count = 0;
  Dtype dtype = Dtype::Float32;
  bool descending = true;
  uint16_t reserved = 0;

  constexpr uint64_t scratch_bytes() const {
    return sizeof(Candidate) * (dtype == Dtype::Bool ? 1 : count);
  }
};

// Two opposite corners of a box, and its area.
struct Corners {
  float left;
  float top;
  float right;
  float bottom;
  float area;
};

// Operands: scores as [batches, classes, boxes], corners as [batches, boxes, 4], optional bools
// like the scores, int32 result as [batches, classes, count], scratch.
struct Nms {
  int32_t batches = 1;
  int32_t classes = 1;
  int32_t boxes = 0;
  int32_t count = 0;
  float most_overlap = 0;
  float box_scale = 1;  // With the zero point, what corners of int8 or int16 stand for.
  int32_t box_zero_point = 0;
  Dtype score_dtype = Dtype::Float32;
  Dtype box_dtype = Dtype::Float32;
  uint16_t reserved = 0;

  constexpr uint64_t scratch_bytes() const {
    return uint64_t{sizeof(Candidate)} * boxes + uint64_t{sizeof(Corners)} * count;
  }
};

// Operands: the tensor as [outer, size, inner], int32 indices, values as [outer, count, inner],
// result.
struct ScatterReduce {
  enum class Operator : uint8_t { Sum, Product, Max, Min };

  int32_t outer = 1;
  int32_t size = 0;
  int32_t count = 0;
  int32_t inner = 1;
  Operator op = Operator::Sum;
  bool is_float = true;         // Otherwise int32.
  bool shares_indices = false;  // There is one for each of `count` slices, and not for each value.
  uint8_t reserved = 0;
};

}  // namespace paddock::runtime
