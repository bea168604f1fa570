// The NPU's share of the target's regions. core/backends/shortfalls.h says where its scratch lies.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/backends/backend.h"
#include "core/backends/program.h"
#include "core/target/target.h"

namespace paddock::ethos_u {

// What Vela should stay within, for a program that has a misfit. Nothing if that cannot help.
std::optional<std::uint64_t> sram_limit_for(const memory::MemoryMap& map, const NpuFacts& npu);

// What the scratch leaves to the planner.
std::vector<Region> without_scratch(std::vector<Region> regions, const NpuFacts& npu);

// Fills in the runner flags and their CMake file.
void size_runner(NpuFacts& npu, const Program& program, const VelaOptions& vela);

}  // namespace paddock::ethos_u
