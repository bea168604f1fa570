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

// Nothing if every slot of each branch and loop is read.
std::optional<ir::Graph> without_unread_slots(const ir::Graph& graph,
                                              ir::Counterparts& counterparts);

}  // namespace paddock::fold
