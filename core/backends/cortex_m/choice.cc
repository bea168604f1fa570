#include "core/backends/cortex_m/choice.h"

#include <memory>

#include "core/backends/cortex_m/codegen/generator.h"
#include "core/backends/cortex_m/select.h"

namespace paddock::cortex_m {
namespace {

using codegen::Goal;

// Null for the library's kernels.
std::shared_ptr<codegen::Generator> generator_for(const ir::Graph& graph, const Target& target,
                                                  const BackendOptions& options, Goal goal) {
  if (options.library_kernels) return nullptr;
  return std::make_shared<codegen::Generator>(target, codegen::Effort::of(graph, goal));
}

UnplannedProgram select_kernels(const ir::Graph& graph, bool fuses, codegen::Generator* generator) {
  return make_unplanned_program(graph, select_tasks(graph, Fusion(graph, fuses, generator)));
}

ScheduledProgram schedule_for(Goal goal, const ir::Graph& graph, const Target& target,
                              const BackendOptions& options) {
  const auto generator = generator_for(graph, target, options, goal);
  return schedule_program(select_kernels(graph, options.memory.savings.fuse, generator.get()),
                          target, options.memory, tile_selector(graph, target, options),
                          /*splits_to_fit=*/goal != Goal::Speed);
}

}  // namespace

SelectKernels tile_selector(const ir::Graph& graph, const Target& target,
                            const BackendOptions& options) {
  return [generator = generator_for(graph, target, options, Goal::Tiles)](const ir::Graph& tile,
                                                                          bool tuned) {
    return tuned ? select_kernels(tile, true, generator.get())
                 : make_unplanned_program(tile, select_untuned_tasks(tile));
  };
}

ScheduledProgram schedule(const ir::Graph& graph, const Target& target,
                          const BackendOptions& options, Goal goal) {
  const bool smallest = options.memory.smallest;
  if (goal == Goal::Speed && !smallest && !options.library_kernels) {
    ScheduledProgram fastest = schedule_for(Goal::Speed, graph, target, options);
    if (fastest.suits) return fastest;
  }
  ScheduledProgram smaller = schedule_for(Goal::LittleRam, graph, target, options);
  if (options.library_kernels || (smaller.suits && !smallest)) return smaller;

  BackendOptions without_code = options;
  without_code.library_kernels = true;
  ScheduledProgram library = schedule(graph, target, without_code);
  const bool is_better =
      library.suits != smaller.suits ? library.suits : ram_of(library.plan) < ram_of(smaller.plan);
  return std::move(is_better ? library : smaller);
}

}  // namespace paddock::cortex_m
