#include "core/backends/cortex_m/planned_program.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "core/backends/cortex_m/payload_writer.h"
#include "core/backends/dataflow.h"
#include "core/target/cores.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;

// Every core runs the same payload, with its own build of each tuned kernel.
std::string kernel_name(Kernel kernel, const Target& target) {
  if (is_reference(kernel)) return "reference";
  return find_core(target.core)->instruction_set.name + "_" + std::string(name_of(kernel));
}

// A layer that is split goes by the kernel that computes, and not by those that move its tiles.
StepLayers layers_of(const Routine& routine, const Target& target) {
  StepLayers result = routine.layers;
  std::vector<Kernel> kernels(result.layers.size(), Kernel::Copy);
  for (const Call& call : routine.calls) {
    Kernel& kernel = kernels[call.layer];
    const bool moves = kernel == Kernel::Copy || kernel == Kernel::Rearrange;
    if (moves && call.kernel != Kernel::Copy) kernel = call.kernel;
  }
  for (std::size_t index = 0; Layer & layer : result.layers) {
    layer.kernel = kernel_name(kernels[index++], target);
    layer.partition = 0;
  }
  return result;
}

// For each step of the plan and for its end, how many layers come before.
std::vector<std::uint32_t> first_layers(const UnplannedProgram& unplanned,
                                        const memory::Plan& plan) {
  std::vector<std::uint32_t> starts = {0};
  for (const memory::StepId id : plan.order) {
    starts.push_back(starts.back() + unplanned.routines[id].layers.layers.size());
  }
  return starts;
}

// The plan counts steps and has slots. A report counts layers and has the tiles in those slots.
std::vector<memory::BufferUse> buffers_of(const UnplannedProgram& unplanned,
                                          const memory::Plan& plan,
                                          const std::vector<std::uint32_t>& starts) {
  if (plan.order.empty()) return plan.map.buffers;
  std::multimap<memory::TensorId, const memory::BufferUse*> tiles;
  for (const Routine& routine : unplanned.routines) {
    for (const auto& [slot, use] : routine.tiles) tiles.emplace(slot, &use);
  }
  std::vector<memory::BufferUse> buffers;
  auto planned = plan.map.buffers.begin();
  for (memory::TensorId id = 0; id < plan.addresses.size(); ++id) {
    if (!plan.addresses[id]) continue;
    memory::BufferUse buffer = *planned++;
    buffer.first_step = starts[buffer.first_step];
    buffer.last_step = starts[buffer.last_step + 1] - 1;
    const auto [first, last] = tiles.equal_range(id);
    for (auto tile = first; tile != last; ++tile) {
      memory::BufferUse& use = buffers.emplace_back(*tile->second);
      use.region = buffer.region;
      use.offset = buffer.offset;
      use.first_step += buffer.first_step;
      use.last_step += buffer.first_step;
    }
    if (first == last) buffers.push_back(std::move(buffer));
  }
  return buffers;
}

}  // namespace

Program lay_out(const UnplannedProgram& unplanned, const memory::Plan& plan, const Target& target) {
  std::vector<std::uint64_t> step_bytes;
  Program program{.payload = write_payload(unplanned, plan, target.regions, &step_bytes),
                  .partitions = 1};
  const std::vector<std::uint32_t> starts = first_layers(unplanned, plan);
  program.memory = {.regions = plan.map.regions,
                    .buffers = buffers_of(unplanned, plan, starts),
                    .constant_bytes = program.payload.size()};

  std::vector<StepLayers> layers;
  for (const Routine& routine : unplanned.routines) layers.push_back(layers_of(routine, target));
  program.layers = link_layers(std::move(layers), plan.order);
  for (std::size_t position = 0; const memory::StepId id : plan.order) {
    for (const Call& call : unplanned.routines[id].calls) {
      const std::uint32_t layer = starts[position] + call.layer;
      program.layers[layer].constant_bytes += step_bytes[program.step_layers.size()];
      program.step_layers.push_back(layer);
    }
    ++position;
  }
  if (std::ranges::equal(program.step_layers, std::views::iota(0U, starts.back()))) {
    program.step_layers.clear();
  }
  return program;
}

}  // namespace paddock::cortex_m
