// Builders of rankings and scatters, which all front ends share.
#pragma once

#include "core/ir/custom/selection.h"
#include "core/transforms/decompose/call.h"

namespace paddock::aten {

struct Ranking {
  std::int64_t count = 0;
  bool descending = true;
  bool unrolls = false;  // As in custom::kTopK.
};

// The positions along `dim` of the first in order. Of equal values, the first comes first.
Value rank_along(Value x, std::int64_t dim, const Ranking& ranking);

struct Suppression {
  std::int64_t count = 0;
  float most_overlap = 0;
  bool unrolls = false;
};

// As custom::kNms, but the count may exceed the boxes. `eligible` may be null.
Value suppress(Value boxes, Value scores, Value eligible, const Suppression& suppression);
// Any two opposite corners, as the least and then the greatest.
Value ordered_corners(Value boxes);

// Combines `values` with the elements of `x` that `indices` name along `dim`. The indices are a
// vector or have the shape of the values, which is that of `x` along the other axes.
Value scatter_reduce(Value x, std::int64_t dim, Value indices, Value values,
                     custom::Reduction reduction);
// The same, but the last value that names an element replaces it.
Value scatter_replace(Value x, std::int64_t dim, Value indices, Value values);

// TOSA gives no meaning to an index out of range, so the model assumes that there is none.
Value in_range(Call& c, Value indices, std::int64_t first, std::int64_t size);
// The leading corner of `x` with this shape, though whole along `except`.
Value corner(Value x, const Shape& shape, std::int64_t except = -1);
// For each true element of the flattened mask, the next slice of `values` along `dim`.
Value spread_over_mask(Call& c, Value values, std::int64_t dim, Value mask);

}  // namespace paddock::aten
