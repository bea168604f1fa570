#include "core/backends/cortex_m/split/estimates.h"

#include <algorithm>

#include "core/target/cores.h"

namespace paddock::cortex_m {
namespace {

// Cycles of generated code when no memory makes them wait.
struct Rates {
  double dense_mac = 0;
  double depthwise_mac = 0;
  double result = 0;  // Of each element.
  double copied_byte = 0;
};

constexpr Rates kVectorRates = {0.14, 0.7, 2.5, 0.25};
constexpr Rates kDspRates = {1, 1.7, 9, 0.75};
constexpr Rates kScalarRates = {3.8, 7, 35, 1};
constexpr double kReferenceCycles = 25;  // For each product or element.
constexpr double kCallCycles = 400;
constexpr double kCopyCallCycles = 120;

const Rates& rates_of(const Target& target) {
  const std::string& instruction_set = find_core(target.core)->instruction_set.name;
  if (instruction_set == "helium") return kVectorRates;
  return instruction_set == "dsp" ? kDspRates : kScalarRates;
}

const timing::Cache& data_cache_of(const timing::Machine& machine) {
  return machine.has_unified_cache ? machine.instruction_cache : machine.data_cache;
}

// When bytes are read in order, and none is in the cache.
double waits_per_byte(const timing::Machine& machine, std::uint32_t mem_id) {
  const timing::Memory& memory = machine.memories.at(mem_id);
  const timing::Cache& cache = data_cache_of(machine);
  if (!memory.cached || cache.size == 0) return 1.0 * memory.wait_states / memory.width;
  const double read = memory.read_cycles > 0 ? memory.read_cycles : memory.wait_states + 1;
  const double stores = 1.0 * memory.write_through_cycles / memory.width;
  // A prefetcher hides the latency, and about half of the transfer. Half of all traffic is stores.
  const double loads = cache.prefetch_lines > 0
                           ? read / memory.width / 2
                           : read / memory.width + 1.0 * memory.wait_states / cache.line;
  return loads + stores / 2;
}

void price_memory(split::Prices& prices, const Target& target) {
  const std::uint32_t slow = target.regions.front().mem_id;
  prices.slow_byte = waits_per_byte(target.machine, slow);
  // Weights pass through the cache too, and stores may go straight to the memory.
  if (const timing::Memory& memory = target.machine.memories.at(slow);
      memory.cached && memory.write_through_cycles == 0) {
    prices.cache_bytes = data_cache_of(target.machine).size / 2;
  }
  for (const Region& region : target.regions) {
    if (!region.fast) continue;
    prices.fast_bytes += static_cast<std::int64_t>(
        std::min<std::uint64_t>(region.capacity_bytes.value_or(INT32_MAX), INT32_MAX));
  }
}

split::StepPrice price_step(const UnplannedProgram& whole, memory::StepId id,
                            const Target& target) {
  const Rates& rates = rates_of(target);
  const memory::Step& step = whole.workload.steps[id];
  if (step.is_fence) return {.call = kCopyCallCycles};
  const Routine& routine = whole.routines[id];
  const runtime::Kernel kernel = routine.calls.front().kernel;
  double constant_bytes = 0;
  double source_bytes = 0;
  for (const memory::Access& read : step.reads) {
    const memory::Tensor& tensor = whole.workload.tensors[read.tensor];
    (tensor.role == memory::Role::Constant ? constant_bytes : source_bytes) +=
        static_cast<double>(tensor.size_bytes);
  }
  if (kernel == runtime::Kernel::Copy) {
    const auto bytes = whole.workload.tensors[step.writes.front().tensor].size_bytes;
    return {.work = rates.copied_byte * static_cast<double>(bytes), .call = kCopyCallCycles};
  }

  const auto macs = static_cast<double>(routine.layers.layers.front().macs);
  const auto results =
      static_cast<double>(whole.values[step.writes.front().tensor].type().elements());
  const bool is_depthwise = step.op == "DEPTHWISE_CONV2D";
  // Between two tiles of a step, the others have pushed its constants out of the cache.
  const double refetched = std::min<double>(constant_bytes, data_cache_of(target.machine).size);
  return {.work = is_reference(kernel)
                      ? kReferenceCycles * (macs + results)
                      : macs * (is_depthwise ? rates.depthwise_mac : rates.dense_mac) +
                            results * rates.result * (macs > 0 ? 1 : 2),
          .byte_read = rates.copied_byte,
          .call = kCallCycles + refetched * waits_per_byte(target.machine, timing::kFlash) / 2,
          .scratch_traffic = 2 * source_bytes};
}

}  // namespace

split::Prices estimate_prices(const UnplannedProgram& whole, const Target& target) {
  split::Prices prices{.copy_call = kCopyCallCycles, .copied_byte = rates_of(target).copied_byte};
  for (memory::StepId id = 0; id < whole.routines.size(); ++id) {
    split::StepPrice& price = prices.steps.emplace_back(price_step(whole, id, target));
    const auto runs =
        static_cast<double>(whole.routines[id].layers.layers.front().runs.value_or(1));
    for (double* part : {&price.work, &price.byte_read, &price.call}) *part *= runs;
  }
  price_memory(prices, target);
  return prices;
}

}  // namespace paddock::cortex_m
