#pragma once

#include <optional>
#include <span>

#include "core/ir/rewrite.h"

namespace paddock::fold {

std::span<const ir::Rewrite> quantization_rewrites();
std::span<const ir::Rewrite> constant_rewrites();
std::span<const ir::Rewrite> algebra_rewrites();
std::span<const ir::Rewrite> weight_rewrites();
std::span<const ir::Rewrite> selection_rewrites();
std::span<const ir::Rewrite> control_rewrites();

// Drops branches whose condition an outer one has tested, or else slots that are not read. Nothing
// if there are neither.
std::optional<ir::Graph> with_less_control_flow(const ir::Graph& graph,
                                                ir::Counterparts& counterparts);

}  // namespace paddock::fold
