// What a program needs of its target's memories, and which of them are too small.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/backends/program.h"

namespace paddock {

inline constexpr std::string_view kFlash = "flash";

struct Shortfall {
  struct Occupant {
    std::string name;
    std::uint64_t size_bytes = 0;
    ir::Origin origin;
  };

  std::string memory;  // The name of a region, or kFlash.
  std::uint64_t capacity_bytes = 0;
  std::uint64_t needed_bytes = 0;
  // The largest first. Of a region, those that are alive at its peak.
  std::vector<Occupant> occupants;
  std::optional<std::uint32_t> peak_step;

  std::uint64_t missing() const { return needed_bytes - capacity_bytes; }
};

// An NPU's scratch lies in the first region, beside the planned tensors, and its fast scratch in
// the one with mem_id 3, if that has been given a size.
std::uint64_t npu_scratch_in(const Region& region, const NpuFacts& npu);

// Over all regions, with an NPU's scratch.
std::uint64_t ram_bytes_of(const Program& program);
// Of the regions that the program uses. Absent if one of them has no limit.
std::optional<std::uint64_t> ram_capacity_for(const Program& program, const Target& target);

// The regions in the target's order, and then flash.
std::vector<Shortfall> find_shortfalls(const Program& program, const Target& target);
// What the regions lack in all.
std::uint64_t missing_ram(const std::vector<Shortfall>& shortfalls);

}  // namespace paddock
