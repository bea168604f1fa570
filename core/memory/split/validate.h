// Replays a chain at its planned addresses. It takes nothing from the chain's own reasoning.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/memory/split/chain.h"
#include "core/memory/split/workspace.h"

namespace paddock::split {

// Where a tensor, or Network::scratch_of a step, starts. Different memories lie far apart.
using AddressOf = std::function<std::int64_t(TensorId)>;

// Checks that each action reads the very elements that it should, that it overwrites none of them
// unless its kernel allows that, and that every result which is needed later ends up whole. `needs`
// has an entry for each step from `first`. Returns the first fault.
std::optional<std::string> validate(const Network& network, StepId first,
                                    std::span<const KernelNeeds> needs,
                                    std::span<const Action> actions, const AddressOf& address_of);

}  // namespace paddock::split
