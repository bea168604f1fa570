#include "core/pipeline/target_calls.h"

#include <algorithm>

#include "core/data/bulk.h"
#include "core/eval/evaluator.h"
#include "core/eval/tolerance.h"
#include "core/support/error.h"

namespace paddock {
namespace {

Calls seeded_for(const Compilation& compilation) {
  return seeded_calls(compilation.methods, compilation.signature.inputs, compilation.constraints,
                      1);
}

Calls as_program_inputs(Calls calls, const Signature& signature) {
  for (std::vector<ir::Tensor>& call : calls)
    std::ranges::transform(signature.inputs, call, call.begin(), to_program_input);
  return calls;
}

// Through the first call of each method, and the one after it.
std::uint64_t calls_to_try_each(const CallSequence& sequence, std::size_t methods) {
  std::uint64_t count = 0;
  for (std::uint32_t method = 0; method < methods; ++method) {
    const auto first = std::ranges::find(sequence, method);
    if (first != sequence.end())
      count = std::max<std::uint64_t>(count, first - sequence.begin() + 2);
  }
  return count;
}

bool fails_as_first_call(const ir::Graph& graph, const std::vector<ir::Tensor>& call) {
  try {
    eval::Evaluator(graph).run(call);
    return false;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Internal) throw;
    return true;
  }
}

}  // namespace

TargetCalls target_calls_of(const Compilation& compilation, std::size_t count,
                            std::optional<Runtime> runtime) {
  const Calls inputs = as_program_inputs(
      compilation.inputs.empty() ? seeded_for(compilation) : compilation.inputs.first(count),
      compilation.signature);
  eval::Evaluator evaluator(compilation.graph);
  Calls expected;
  for (const std::vector<ir::Tensor>& call : inputs) expected.push_back(evaluator.run(call));
  const Methods& methods = compilation.methods;
  const CallSequence sequence = methods.sequence_of(inputs);
  const Calls tolerances = runtime ? tolerances_for(compilation.graph, *runtime, inputs) : Calls();
  return {methods.own_inputs(inputs), methods.own_outputs(expected, sequence), sequence,
          methods.own_outputs(tolerances, sequence)};
}

TargetCalls timed_calls_of(const Compilation& compilation) {
  const Methods& methods = compilation.methods;
  const CallSequence& sequence = compilation.sequence;
  Calls calls;
  for (std::uint32_t method = 0; method < methods.size(); ++method) {
    const auto first = std::ranges::find(sequence, method);
    calls.push_back(
        first != sequence.end()
            ? compilation.inputs[first - sequence.begin()]
            : methods.joined_inputs(method, seeded_call(methods, method, compilation.constraints)));
  }
  calls = as_program_inputs(std::move(calls), compilation.signature);
  std::erase_if(calls,
                [&](const auto& call) { return fails_as_first_call(compilation.graph, call); });
  return {.inputs = methods.own_inputs(calls), .sequence = methods.sequence_of(calls)};
}

DataFile seeded_output_file(const Compilation& compilation, const TargetCalls& calls) {
  return compilation.methods.empty()
             ? output_file(compilation.signature.outputs, calls.expected)
             : output_file(compilation.methods, calls.sequence, calls.expected);
}

std::size_t default_target_calls(const Compilation& compilation) {
  constexpr std::uint64_t kMostCalls = 16;
  constexpr std::uint64_t kMostMacs = 50'000'000;
  constexpr std::uint64_t kMostBytes = 1 << 20;  // A device holds the data of all its calls.
  std::uint64_t macs = 1;
  for (const Layer& layer : compilation.program.layers) macs += layer.macs;
  std::uint64_t bytes = 1;
  for (const TensorSpec& input : compilation.signature.inputs) bytes += input.type.size_bytes();
  for (const TensorSpec& output : compilation.signature.outputs) bytes += output.type.size_bytes();
  // It takes a second call to show that state carries over.
  const std::uint64_t least =
      std::clamp<std::uint64_t>(calls_to_try_each(compilation.sequence, compilation.methods.size()),
                                compilation.graph.states().empty() ? 1 : 2, kMostCalls);
  return std::clamp(std::min(kMostMacs / macs, kMostBytes / bytes), least, kMostCalls);
}

}  // namespace paddock
