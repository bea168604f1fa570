// A program for a Cortex-M that does the work of a run's portable kernels, so that it can be timed.
//
// Paddock has no build of ExecuTorch for a Cortex-M. Its own reference kernels stand in: like the
// portable ones, they are plain loops over any shape.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/ir/graph.h"
#include "core/support/bytes.h"
#include "core/target/target.h"

namespace paddock::runner {

// An instruction's lowered graph, and what it was first called with.
struct CpuCall {
  const ir::Graph* graph = nullptr;  // Null if it never ran, or moves no tensor's bytes.
  std::vector<ir::Tensor> inputs;
  std::uint64_t runs = 0;
};

struct CpuProgram {
  Bytes payload;
  std::vector<ir::Tensor> inputs;
  std::vector<std::size_t> call_of_layer;
};

// It makes each call once.
CpuProgram cpu_program_for(std::span<const CpuCall> calls, const Target& core);

}  // namespace paddock::runner
