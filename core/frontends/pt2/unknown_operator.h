#pragma once

#include <string_view>

#include "core/support/error.h"

namespace paddock::pt2 {

// The refusal of an operator that has no decomposition, with the remedy that works for it.
Error unknown_operator(std::string_view target);

// Without "torch.ops.".
std::string_view short_name(std::string_view target);

}  // namespace paddock::pt2
