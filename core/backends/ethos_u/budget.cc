#include "core/backends/ethos_u/budget.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/backends/shortfalls.h"
#include "core/formats/pte/footprint.h"
#include "core/formats/pte/header.h"

namespace paddock::ethos_u {
namespace {

constexpr std::uint32_t kFastMemId = 3;
constexpr std::uint64_t kRunnerAlignment = 16;

std::uint64_t aligned(std::uint64_t bytes) { return pte::round_up(bytes, kRunnerAlignment); }

}  // namespace

// Vela's limit is on the fast scratch if the memory mode has one, and otherwise on the scratch.
std::optional<std::uint64_t> sram_limit_for(const memory::MemoryMap& map, const NpuFacts& npu) {
  if (npu.fast_scratch_bytes == 0) {
    const memory::RegionUse& first = map.regions.front();
    const std::uint64_t all = first.capacity_bytes.value_or(0);
    return all > first.used_bytes ? std::optional(all - first.used_bytes) : std::nullopt;
  }
  const auto fast = std::ranges::find(map.regions, kFastMemId, &memory::RegionUse::mem_id);
  const std::uint64_t room = fast == map.regions.end() ? 0 : fast->capacity_bytes.value_or(0);
  return room > 0 && room < npu.fast_scratch_bytes ? std::optional(room) : std::nullopt;
}

std::vector<Region> without_scratch(std::vector<Region> regions, const NpuFacts& npu) {
  for (Region& region : regions) {
    const std::uint64_t scratch = npu_scratch_in(region, npu);
    if (auto& capacity = region.capacity_bytes) *capacity -= std::min(*capacity, scratch);
  }
  return regions;
}

// ExecuTorch 1.4's runner takes every planned region from the method allocator, even the fast one.
void size_runner(NpuFacts& npu, const Program& program, const VelaOptions& vela) {
  std::uint64_t method = aligned(pte::runtime_bytes(program.pte, npu.scratch_bytes));
  for (const memory::RegionUse& region : program.memory.regions)
    method += aligned(region.used_bytes);
  npu.runner_flags = {
      {"ET_ARM_BAREMETAL_METHOD_ALLOCATOR_POOL_SIZE", method},
      {"ET_ARM_BAREMETAL_SCRATCH_TEMP_ALLOCATOR_POOL_SIZE", npu.scratch_bytes},
      {"ET_ARM_BAREMETAL_FAST_SCRATCH_TEMP_ALLOCATOR_POOL_SIZE", npu.fast_scratch_bytes}};
  npu.cmake = "# The memories of ExecuTorch's Arm runner: cmake -C model.cmake ...\n";
  const auto set = [&](std::string_view name, const auto& value) {
    npu.cmake += fmt::format("set({} {} CACHE STRING \"\" FORCE)\n", name, value);
  };
  for (const auto& [name, bytes] : npu.runner_flags) set(name, bytes);
  // These choose the NPU's ports and the FVP's timing. The runner knows only Arm's own names.
  if (vela.config_file.empty()) {
    set("SYSTEM_CONFIG", vela.system_config);
    set("MEMORY_MODE", vela.memory_mode);
  }
}

}  // namespace paddock::ethos_u
