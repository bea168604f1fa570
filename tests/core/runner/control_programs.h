// Graphs of core ATen nodes with branches and loops. Each input, output and state is of int32.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/backends/backend.h"

namespace paddock::test {

// Each shows one thing that can go wrong.
std::map<std::string, ir::Graph> named_control_programs();

// It has about `size` operators, branches and loops in its outermost block, and fewer in the
// others.
ir::Graph random_control_program(std::uint32_t seed, int size);

// The inputs of consecutive calls.
std::vector<std::vector<ir::Tensor>> calls_for(const ir::Graph& graph);

// With the stages of the pipeline, and its fallback to portable kernels.
Program compile_for(const ir::Graph& graph, std::string_view target,
                    const memory::Options& memory = {});

}  // namespace paddock::test
