#include "core/backends/cortex_m/backend.h"

#include <string>
#include <utility>

#include "core/backends/cortex_m/bundle/bundle.h"
#include "core/backends/cortex_m/payload_writer.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "core/backends/dataflow.h"
#include "core/formats/pte/program.h"
#include "core/memory/schedule/planner.h"
#include "core/target/cores.h"
#include "core/transforms/simplify/dead_channels.h"

namespace paddock::cortex_m {
namespace {

using runtime::Kernel;

// Every core runs the same payload, with its own build of each tuned kernel.
std::string kernel_name(Kernel kernel, const Target& target) {
  if (is_reference(kernel)) return "reference";
  return find_core(target.core)->instruction_set.name + "_" + std::string(name_of(kernel));
}

std::vector<StepLayers> layers_of(const UnplannedProgram& unplanned, const Target& target) {
  std::vector<StepLayers> steps;
  for (std::size_t step = 0; step < unplanned.calls.size(); ++step) {
    Layer layer = unplanned.calls[step].layer;
    layer.kernel = kernel_name(unplanned.calls[step].kernel, target);
    layer.partition = 0;
    steps.push_back(StepLayers::of(std::move(layer), unplanned.workload.steps[step]));
  }
  return steps;
}

// One call of the delegate. Its arguments are the inputs, the outputs and then each planned arena
// as a tensor of bytes. Inputs and outputs lie inside those arenas, unless the caller provides
// them.
Bytes wrap_in_pte(const Bytes& payload, const Signature& signature,
                  const UnplannedProgram& unplanned, const memory::Plan& plan) {
  pte::Method method{.memory_sizes = pte::memory_sizes(plan.map)};
  pte::DelegateCall call{.delegate = {.backend = "PaddockBackend", .data = payload}};
  const auto add_argument = [&](pte::Tensor tensor) {
    return call.arguments.emplace_back(method.add(std::move(tensor)));
  };
  const auto add_ports = [&](const std::vector<TensorSpec>& specs,
                             const std::vector<memory::TensorId>& tensors) {
    std::vector<pte::ValueId> values;
    for (std::size_t index = 0; index < specs.size(); ++index) {
      values.push_back(add_argument({.dtype = specs[index].type.dtype,
                                     .shape = specs[index].type.shape,
                                     .dim_order = specs[index].dim_order,
                                     .address = plan.addresses[tensors.at(index)]}));
    }
    return values;
  };

  method.inputs = add_ports(signature.inputs, unplanned.inputs);
  method.outputs = add_ports(signature.outputs, unplanned.outputs);
  for (const memory::RegionUse& region : plan.map.regions) {
    if (region.used_bytes == 0) continue;
    add_argument({.dtype = ir::Dtype::Uint8,
                  .shape = {static_cast<std::int64_t>(region.used_bytes)},
                  .address = memory::Address{.mem_id = region.mem_id}});
  }
  method.instructions.emplace_back(std::move(call));
  return pte::write_program({std::move(method)});
}

ir::Graph after_layout(const ir::Graph& graph, const Target& /*target*/) {
  return remove_dead_channels(graph);
}

Program build(const BuildRequest& request) {
  const auto& [graph, signature, target, options, source] = request;
  const UnplannedProgram unplanned = make_unplanned_program(
      graph, select_tasks(graph, Fusion(graph, options.memory.savings.fuse)));
  const memory::Plan plan = memory::plan_memory(unplanned.workload, target.regions, options.memory);

  std::vector<std::uint64_t> step_bytes;
  Program program{.payload = write_payload(unplanned, plan, target.regions, &step_bytes),
                  .partitions = 1,
                  .memory = plan.map};
  program.pte = wrap_in_pte(program.payload, signature, unplanned, plan);
  program.memory.constant_bytes = program.payload.size();
  program.layers = link_layers(layers_of(unplanned, target), plan.order);
  for (std::size_t step = 0; step < step_bytes.size(); ++step) {
    program.layers[step].constant_bytes = step_bytes[step];
  }
  bundle::ship(program, request);
  return program;
}

}  // namespace

Program build_untuned(const ir::Graph& graph, const Target& target) {
  const UnplannedProgram unplanned = make_unplanned_program(graph, select_untuned_tasks(graph));
  const memory::Plan plan = memory::plan_memory(unplanned.workload, target.regions, {});
  return {.payload = write_payload(unplanned, plan, target.regions),
          .layers = link_layers(layers_of(unplanned, target), plan.order)};
}

const Backend kBackend{
    .name = "cortex-m", .serves = &kCortexMTargets, .after_layout = after_layout, .build = build};

}  // namespace paddock::cortex_m
