#include "core/backends/cortex_m/backend.h"

#include <utility>

#include "core/backends/cortex_m/bundle/bundle.h"
#include "core/backends/cortex_m/choice.h"
#include "core/backends/cortex_m/link.h"
#include "core/backends/cortex_m/planned_program.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "core/formats/pte/program.h"
#include "core/memory/schedule/planner.h"
#include "core/transforms/simplify/dead_channels.h"

namespace paddock::cortex_m {
namespace {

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

Program assemble(const BuildRequest& request, const ScheduledProgram& scheduled) {
  const auto& [graph, signature, target, options, source] = request;
  const auto& [unplanned, plan, schedules, is_split_for_speed, suits] = scheduled;
  Program program = lay_out(unplanned, plan, target);
  program.pte = wrap_in_pte(program.payload, signature, unplanned, plan);
  program.schedules = schedules;
  bundle::ship(program, {{.signature = &signature}}, target, options);
  return program;
}

// Tiles and generated code take flash. So where they only buy cycles, they must not cost the fit.
Program build(const BuildRequest& request) {
  const auto& [graph, signature, target, options, source] = request;
  const ScheduledProgram scheduled = schedule(graph, target, options);
  Program program = assemble(request, scheduled);
  const auto try_instead = [&](const BackendOptions& other) {
    const std::uint64_t bytes = program.flash_bytes.value_or(0);
    if (bytes <= flash_limit(request.target, other).value_or(bytes)) return;
    const ScheduledProgram plainer =
        schedule(request.graph, request.target, other, codegen::Goal::LittleRam);
    if (plainer.suits != scheduled.suits) return;
    Program smaller = assemble(request, plainer);
    if (smaller.flash_bytes < bytes) program = std::move(smaller);
  };
  BackendOptions plain = options;
  if (scheduled.is_split_for_speed) plain.memory.savings.split = false;
  // Winograd's method is the first to go, since it also takes the most RAM.
  if (scheduled.is_split_for_speed || !plain.library_kernels) try_instead(plain);
  if (!std::exchange(plain.library_kernels, true)) try_instead(plain);
  return program;
}

}  // namespace

Program build_untuned(const ir::Graph& graph, const Target& target) {
  const UnplannedProgram unplanned = make_unplanned_program(graph, select_untuned_tasks(graph));
  return lay_out(unplanned, memory::plan_memory(unplanned.workload, target.regions, {}), target);
}

const Backend kBackend{.name = "cortex-m",
                       .serves = &kCortexMTargets,
                       .most_unrolled = 32,
                       .after_layout = after_layout,
                       .build = build,
                       .link = link};

}  // namespace paddock::cortex_m
