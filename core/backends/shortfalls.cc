#include "core/backends/shortfalls.h"

#include <algorithm>
#include <functional>

namespace paddock {
namespace {

using memory::BufferUse;
using Buffers = std::vector<const BufferUse*>;

constexpr std::uint32_t kSlowMemId = 1;
constexpr std::uint32_t kFastMemId = 3;

std::uint64_t end_of(const BufferUse* buffer) { return buffer->offset + buffer->size_bytes; }

// Leaves out the buffers that lie within others, as views do. Returns the bytes that they cover.
std::uint64_t keep_outermost(Buffers& buffers) {
  std::ranges::stable_sort(buffers, {}, [](const BufferUse* buffer) {
    return std::pair(buffer->offset, ~buffer->size_bytes);
  });
  Buffers outermost;
  std::uint64_t covered = 0;
  for (const BufferUse* buffer : buffers) {
    const std::uint64_t reached = outermost.empty() ? 0 : end_of(outermost.back());
    if (end_of(buffer) <= reached) continue;
    covered += end_of(buffer) - std::max(reached, buffer->offset);
    outermost.push_back(buffer);
  }
  buffers = std::move(outermost);
  return covered;
}

void add_peak(Shortfall& shortfall, const memory::MemoryMap& map) {
  Buffers all;
  for (const BufferUse& buffer : map.buffers) {
    if (buffer.region == shortfall.memory) all.push_back(&buffer);
  }
  std::ranges::stable_sort(all, {}, &BufferUse::first_step);
  Buffers alive;
  Buffers at_peak;
  std::uint64_t peak = 0;
  for (auto next = all.begin(); next != all.end();) {
    const std::uint32_t step = (*next)->first_step;
    std::erase_if(alive, [&](const BufferUse* buffer) { return buffer->last_step < step; });
    while (next != all.end() && (*next)->first_step == step) alive.push_back(*next++);
    Buffers outermost = alive;
    if (const std::uint64_t covered = keep_outermost(outermost); covered > peak) {
      peak = covered;
      at_peak = std::move(outermost);
      shortfall.peak_step = step;
    }
  }
  for (const BufferUse* buffer : at_peak)
    shortfall.occupants.push_back({buffer->name, buffer->size_bytes, buffer->origin});
}

std::uint64_t scratch_in(const Region& region, const Program& program) {
  return program.npu ? npu_scratch_in(region, *program.npu) : 0;
}

// A program that Paddock did not compile has no plan.
std::uint64_t needed_in(const Region& region, const Program& program) {
  const auto use = std::ranges::find(program.memory.regions, region.name, &memory::RegionUse::name);
  return (use == program.memory.regions.end() ? 0 : use->used_bytes) + scratch_in(region, program);
}

Shortfall flash_shortfall(const Program& program, std::uint64_t capacity) {
  Shortfall shortfall{std::string(kFlash), capacity, *program.flash_bytes};
  for (const Layer& layer : program.layers)
    shortfall.occupants.push_back({layer.name, layer.constant_bytes, layer.origin});
  shortfall.occupants.push_back({"runtime code", program.code_bytes});
  return shortfall;
}

}  // namespace

std::uint64_t npu_scratch_in(const Region& region, const NpuFacts& npu) {
  if (region.mem_id == kSlowMemId) return npu.scratch_bytes;
  return region.mem_id == kFastMemId && !region.is_undescribed ? npu.fast_scratch_bytes : 0;
}

std::uint64_t ram_bytes_of(const Program& program) {
  std::uint64_t bytes = 0;
  if (program.npu) bytes = program.npu->scratch_bytes + program.npu->fast_scratch_bytes;
  for (const memory::RegionUse& region : program.memory.regions) bytes += region.used_bytes;
  return bytes;
}

std::optional<std::uint64_t> ram_capacity_for(const Program& program, const Target& target) {
  std::uint64_t bytes = 0;
  for (const Region& region : target.regions) {
    if (needed_in(region, program) == 0) continue;
    if (!region.capacity_bytes) return std::nullopt;
    bytes += *region.capacity_bytes;
  }
  return bytes;
}

std::vector<Shortfall> find_shortfalls(const Program& program, const Target& target) {
  std::vector<Shortfall> shortfalls;
  for (const Region& region : target.regions) {
    const std::uint64_t needed = needed_in(region, program);
    if (needed <= region.capacity_bytes.value_or(needed)) continue;
    Shortfall& shortfall = shortfalls.emplace_back(region.name, *region.capacity_bytes, needed);
    add_peak(shortfall, program.memory);
    shortfall.occupants.push_back({"NPU scratch", scratch_in(region, program)});
  }
  if (target.flash_capacity_bytes && program.flash_bytes > target.flash_capacity_bytes)
    shortfalls.push_back(flash_shortfall(program, *target.flash_capacity_bytes));
  for (Shortfall& shortfall : shortfalls) {
    std::erase_if(shortfall.occupants, [](const auto& each) { return each.size_bytes == 0; });
    std::ranges::stable_sort(shortfall.occupants, std::greater{}, &Shortfall::Occupant::size_bytes);
  }
  return shortfalls;
}

std::uint64_t missing_ram(const std::vector<Shortfall>& shortfalls) {
  std::uint64_t bytes = 0;
  for (const Shortfall& shortfall : shortfalls) {
    if (shortfall.memory != kFlash) bytes += shortfall.missing();
  }
  return bytes;
}

}  // namespace paddock
