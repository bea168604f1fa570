#include "server/steps/methods.h"

#include <algorithm>

#include "core/support/error.h"
#include "server/steps/report.h"

namespace paddock::server {
namespace {

// A method's figures are those that it would have as a program of its own.
void swap_figures(v1::Method& method, v1::Report& report) {
  method.mutable_inputs()->Swap(report.mutable_inputs());
  method.mutable_outputs()->Swap(report.mutable_outputs());
  method.mutable_graph()->Swap(report.mutable_graph());
  method.mutable_memory()->Swap(report.mutable_memory());
  method.mutable_profile()->Swap(report.mutable_profile());
}

void keep_most_memory(v1::Measurements& whole, const v1::Measurements& part) {
  if (part.has_stack_bytes())
    whole.set_stack_bytes(std::max(whole.stack_bytes(), part.stack_bytes()));
  for (const v1::RegionObservation& seen : part.regions()) {
    const auto known =
        std::ranges::find(*whole.mutable_regions(), seen.mem_id(), &v1::RegionObservation::mem_id);
    if (known == whole.mutable_regions()->end()) {
      *whole.add_regions() = seen;
    } else {
      known->set_observed_bytes(std::max(known->observed_bytes(), seen.observed_bytes()));
    }
  }
}

}  // namespace

void add_methods(v1::Report& report, const Compilation& compilation, const Target& target) {
  for (std::size_t index = 0; const BuiltMethod& built : compilation.built_methods) {
    const auto& [name, signature] = compilation.methods[index++];
    v1::Report own = describe(built.program, signature, target, built.fallbacks, built.transposes);
    // Files and flash are the whole program's.
    own.mutable_memory()->clear_flash_bytes();
    own.mutable_memory()->clear_flash_capacity_bytes();
    own.mutable_memory()->clear_runner_flags();
    own.mutable_memory()->set_program_bytes(report.memory().program_bytes());
    v1::Method& method = *report.add_methods();
    method.set_name(name);
    swap_figures(method, own);
  }
  const v1::Method& main = report.methods(0);
  *report.mutable_inputs() = main.inputs();
  *report.mutable_outputs() = main.outputs();
  *report.mutable_profile() = main.profile();
  v1::Graph graph = main.graph();
  *graph.mutable_kernels() = report.graph().kernels();
  *report.mutable_graph() = std::move(graph);
}

Methods methods_in(const v1::Report& report) {
  std::vector<MethodSpec> specs;
  for (const v1::Method& method : report.methods())
    specs.push_back({method.name(), {.outputs = specs_of(method.outputs())}});
  return Methods(std::move(specs));
}

void count_calls(v1::Report& report, const CallSequence& sequence,
                 void (v1::Method::*set)(std::uint32_t)) {
  for (std::uint32_t index = 0; v1::Method & method : *report.mutable_methods())
    (method.*set)(std::ranges::count(sequence, index++));
}

v1::Measurements add_method_measurements(v1::Report& report, const v1::Device& device,
                                         const v1::Measurements& measurements) {
  if (report.methods().empty()) return measurements;
  ensure(!measurements.methods().empty(),
         "the worker timed no method; it may be older than the daemon");
  v1::Measurements whole = measurements.methods(0);
  *whole.mutable_notes() = measurements.notes();
  keep_most_memory(whole, measurements);
  // What the emulator saw of memory holds for all calls, and a counter of cycles for one.
  if (!whole.has_cycles()) *whole.mutable_counters() = measurements.counters();
  for (int index = 0; index < report.methods_size(); ++index) {
    v1::Method& method = *report.mutable_methods(index);
    if (index >= measurements.methods_size() || measurements.methods(index).ByteSizeLong() == 0) {
      whole.add_notes(fmt::format(
          "The method {} was not timed, as it fails or never ends on the initial state.",
          method.name()));
      continue;
    }
    const v1::Measurements& timed = measurements.methods(index);
    v1::Report own;
    swap_figures(method, own);
    add_measurements(own, device, timed);
    swap_figures(method, own);
    keep_most_memory(whole, timed);
    for (const std::string& note : timed.notes()) {
      if (std::ranges::count(measurements.notes(), note) == 0)
        whole.add_notes(fmt::format("The method {}: {}", method.name(), note));
    }
  }
  return whole;
}

}  // namespace paddock::server
