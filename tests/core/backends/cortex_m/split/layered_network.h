#pragma once

#include "core/ir/type.h"
#include "tests/core/backends/cortex_m/cases.h"

namespace paddock::test {

// Windows of every kind on a batch of images, with skips, attention, more outputs and state.
// `dtype` is int8 or float32.
void add_layered_network(Cases& cases, ir::Dtype dtype);

}  // namespace paddock::test
