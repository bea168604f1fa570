// The precision of each activation, as the graph's structure and the user's options have it.
#pragma once

#include <string>
#include <vector>

#include "core/transforms/quantize/cost.h"

namespace paddock::quantize {

// All by activation.
struct Plan {
  Precisions precisions;
  std::vector<bool> is_fixed;  // By the user, so the search leaves it.
  // Its operations compute in float, even between integers.
  std::vector<bool> is_computed_in_float;
};

// The cheapest plan that is not known to be bad. Refuses a pattern that matches no module.
Plan plan_as_asked(const Activations& activations, const Options& options, const Limits& limits);

// Whether a pattern names the node. A module includes those inside it.
bool matches(ir::Value node, const std::string& pattern);
// The pattern that names a node's module, or the node if it is in none.
const std::string& pattern_of(const ir::Origin& origin);
// Whether the target can store the activation so.
bool allows(const Limits& limits, const Activation& activation, Precision precision);
// Whether an activation's operations compute in float.
bool computes_in_float(const Activations& activations, const Plan& plan, std::size_t index);
// Raises an activation to at least this precision, and with a copy its source.
void raise(const Activations& activations, Precisions& precisions, std::size_t index,
           Precision precision);

}  // namespace paddock::quantize
