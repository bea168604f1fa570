#pragma once

#include "core/ir/graph.h"

namespace paddock {

// Removes the channels of integer layers that nothing reads, and those that are constant for every
// input, whose share goes into their readers' biases. Results stay the same bit for bit. Channels
// must be the last axis, as they are once layouts are chosen.
ir::Graph remove_dead_channels(const ir::Graph& graph);

}  // namespace paddock
