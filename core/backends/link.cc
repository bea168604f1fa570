#include "core/backends/link.h"

#include <algorithm>
#include <set>

namespace paddock {
namespace {

void merge_region(memory::RegionUse& whole, const memory::RegionUse& part) {
  if (part.used_bytes > whole.used_bytes) {
    whole.used_bytes = part.used_bytes;
    whole.optimal = false;  // Its states were placed to suit another method.
  }
  whole.lower_bound_bytes = std::max(whole.lower_bound_bytes, part.lower_bound_bytes);
  whole.optimal |= whole.used_bytes == whole.lower_bound_bytes;
}

void merge_npu(std::optional<NpuFacts>& whole, const NpuFacts& part) {
  if (!whole) whole.emplace();
  whole->scratch_bytes = std::max(whole->scratch_bytes, part.scratch_bytes);
  whole->fast_scratch_bytes = std::max(whole->fast_scratch_bytes, part.fast_scratch_bytes);
  whole->weight_bytes += part.weight_bytes;
}

}  // namespace

Program merged_facts(std::span<const MethodProgram> methods) {
  Program whole = methods.front().program;
  std::set<std::string> kernels(whole.kernels.begin(), whole.kernels.end());
  for (const MethodProgram& method : methods.subspan(1)) {
    const Program& part = method.program;
    for (std::size_t i = 0; i < part.memory.regions.size(); ++i)
      merge_region(whole.memory.regions.at(i), part.memory.regions[i]);
    whole.memory.constant_bytes += part.memory.constant_bytes;
    kernels.insert(part.kernels.begin(), part.kernels.end());
    whole.tosa_partitions.insert(whole.tosa_partitions.end(), part.tosa_partitions.begin(),
                                 part.tosa_partitions.end());
    if (part.npu) merge_npu(whole.npu, *part.npu);
    if (!whole.tool) whole.tool = part.tool;
    for (const std::string& note : part.notes) {
      if (std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(note);
    }
  }
  whole.kernels.assign(kernels.begin(), kernels.end());
  return whole;
}

}  // namespace paddock
