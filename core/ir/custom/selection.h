// Ranking, non-maximum suppression and scattering.
//
// The first two give positions alone. Values are gathered from those, and so keep their scale. NaN
// ranks above every number, and of equal values the first comes first.
#pragma once

#include "core/ir/graph.h"
#include "core/runtime/selection.h"

namespace paddock::custom {

// Both have the attribute count, the size of the result's last axis, and a shorter result is the
// start of a longer one. With the flag unrolls, a delegate takes a short one as rounds of TOSA.
//
// ([rows, length]), descending. The positions of the first in each row, in order.
extern const ir::Op kTopK;
// (scores [batches, classes, boxes], corners [batches, boxes, 4], optional bools like the scores),
// most_overlap. For each class, the eligible boxes in order of their scores, without those whose
// intersection over union with an earlier one in the result is above most_overlap. -1 fills the
// rest.
extern const ir::Op kNms;
// ([outer, size, inner], indices, values [outer, count, inner]), reduction. Combines each value
// with the element that its index names along the middle axis. Indices are [count], or as the
// values.
extern const ir::Op kScatterReduce;

using Reduction = runtime::ScatterReduce::Operator;

inline bool ranks(ir::Value node) { return node.is(kTopK) || node.is(kNms); }
inline bool is_selection(ir::Value node) { return ranks(node) || node.is(kScatterReduce); }
Reduction reduction_of(ir::Value node);

}  // namespace paddock::custom
