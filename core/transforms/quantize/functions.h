// What can be said of a table's function without samples.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/transforms/quantize/interval.h"

namespace paddock::quantize {

// The arguments beyond which the function stops changing, as a sigmoid does. `seen` are its usual
// arguments, by whose results a change is measured. The interval includes zero.
Interval changing_part(ir::Value table, ir::Value argument, const Interval& seen);

// The function's values on these arguments.
Interval values_on(ir::Value table, ir::Value argument, const Interval& arguments);
// The same, more coarsely, for many intervals at once.
std::vector<Interval> values_on_each(ir::Value table, ir::Value argument,
                                     const std::vector<Interval>& arguments);

// Whether it divides by something that can come near zero, as 1 / x and tan(x) do. Its results
// then have no range that samples could show.
bool is_unbounded_quotient(ir::Value table, ir::Value argument);

// For an operation that takes a logarithm: its result for zero, if that is finite. Real inputs may
// be silent even if no sample is.
std::optional<double> logarithm_of_zero(ir::Value node);

}  // namespace paddock::quantize
