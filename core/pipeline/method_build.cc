#include "core/pipeline/method_build.h"

#include <algorithm>

#include "core/data/method_arrays.h"
#include "core/pipeline/joined_methods.h"
#include "core/pipeline/registry.h"

namespace paddock {
namespace {

std::vector<memory::Placement> places_of_states(const ir::Graph& graph, const Program& program) {
  std::vector<memory::Placement> places;
  for (const ir::State& state : graph.states()) {
    const std::vector<memory::BufferUse>& buffers = program.memory.buffers;
    const auto buffer = std::ranges::find(buffers, state.name, &memory::BufferUse::name);
    if (buffer != buffers.end()) places.push_back({state.name, buffer->region, buffer->offset});
  }
  return places;
}

// If any calls are checked, a method that is not among them gets a seeded one.
Calls calls_to(std::size_t method, const Methods& methods, Calls calls,
               const InputConstraints& constraints) {
  if (calls.empty()) return {};
  std::erase_if(calls, [&](const auto& call) { return methods.method_of(call) != method; });
  if (calls.empty()) return {seeded_call(methods, method, constraints)};
  return methods.own_inputs(std::move(calls));
}

void take_alone(Compilation part, const std::string& name, Compilation& result) {
  result.notes.push_back(
      fmt::format("These figures are of the method {}, which does not fit.", name));
  result.methods = {};
  result.graph = std::move(part.graph);
  result.signature = std::move(part.signature);
  result.program = std::move(part.program);
  result.transposes = std::move(part.transposes);
  result.fallbacks = std::move(part.fallbacks);
}

}  // namespace

void build_methods(const ir::Graph& joined, const Calls& calls_to_check,
                   const CompileOptions& options, const MethodCompiler& compile_method,
                   Compilation& result) {
  const Methods imported = result.methods;
  CompileOptions own = options;
  own.backend.emit_c = false;
  std::vector<layout::Layout> state_layouts;
  std::vector<MethodProgram> programs;
  std::vector<MethodSpec> specs;
  std::vector<ir::Graph> graphs;
  for (std::size_t method = 0; method < imported.size(); ++method) {
    const auto& [name, signature] = imported[method];
    Compilation part;
    try {
      part = compile_method({method_graph(joined, imported, method), signature, own,
                             calls_to(method, imported, calls_to_check, result.constraints),
                             state_layouts});
    } catch (const Error& error) {
      throw within_method(error, name);
    }
    for (const auto& [stage, text] : part.dumps) result.dumps.push_back({stage + "." + name, text});
    if (missing_ram(find_shortfalls(part.program, options.target)) > 0)
      return take_alone(std::move(part), name, result);
    if (method == 0) {
      own.backend.memory.shared_states = places_of_states(joined, part.program);
      own.backend.memory.may_match_nothing = true;
      own.tolerates_float_io = true;
    }
    if (part.check && !part.check->passed() && !result.check) {
      result.check = part.check;
      result.check->difference.insert(0, fmt::format("in the method {}, ", name));
    }
    specs.push_back({name, part.signature});
    graphs.push_back(std::move(part.graph));
    programs.push_back({name, part.signature, part.program});
    result.built_methods.push_back(
        {std::move(part.program), std::move(part.transposes), std::move(part.fallbacks)});
  }
  result.methods = Methods(std::move(specs));
  result.signature = result.methods.signature();
  result.graph = join_lowered(result.methods, graphs);
  result.program = backend_for(options.target).link({programs, options.target, options.backend});
}

}  // namespace paddock
