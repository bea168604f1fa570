#include "core/data/bulk.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "core/eval/evaluator.h"
#include "core/support/parallel.h"

namespace paddock {
namespace {

// Each copy has its own state.
class SideBySide {
 public:
  SideBySide(const ir::Graph& program, const Signature& signature, const ir::Graph* reference)
      : signature_(&signature), program_(program) {
    if (reference != nullptr) reference_.emplace(*reference);
  }

  CallResult run(std::vector<ir::Tensor> inputs) {
    CallResult result;
    if (reference_) result.reference = reference_->run(inputs);
    std::ranges::transform(signature_->inputs, inputs, inputs.begin(), to_program_input);
    result.program = program_.run(inputs);
    std::ranges::transform(signature_->outputs, result.program, result.program.begin(),
                           from_program_output);
    return result;
  }

  // Includes the copies that kernels make of their operands.
  std::uint64_t peak_bytes() const {
    return 3 * std::max(program_.peak_bytes(), reference_ ? reference_->peak_bytes() : 0);
  }

 private:
  const Signature* signature_;
  eval::Evaluator program_;
  std::optional<eval::Evaluator> reference_;
};

}  // namespace

void evaluate_calls(const ir::Graph& program, const Signature& signature,
                    const ir::Graph* reference, const UserCalls& calls,
                    const std::function<void(std::size_t, const CallResult&)>& consume) {
  SideBySide graphs(program, signature, reference);
  if (!program.states().empty()) {
    for (std::size_t call = 0; call < calls.size(); ++call) consume(call, graphs.run(calls[call]));
    return;
  }
  parallel_map(
      calls.size(), [&](std::size_t call) { return SideBySide(graphs).run(calls[call]); }, consume,
      thread_count(graphs.peak_bytes()));
}

OutputFile::OutputFile(const std::vector<TensorSpec>& outputs, const Stacking& stacking) {
  add_method("", outputs, stacking);
}

OutputFile::OutputFile(const Methods& methods, const CallSequence& sequence) {
  for (std::size_t method = 0; method < methods.size(); ++method) {
    add_method(methods[method].name + ".", methods[method].signature.outputs,
               {.calls = std::ranges::count(sequence, method), .has_axis = true});
  }
}

void OutputFile::add_method(std::string_view prefix, const std::vector<TensorSpec>& outputs,
                            const Stacking& stacking) {
  std::vector<Column>& columns = columns_.emplace_back();
  if (stacking.calls == 0) return;
  for (const TensorSpec& output : outputs) {
    const ir::Dtype dtype = output.type.quantization ? ir::Dtype::Float32 : output.type.dtype;
    writer_.add_array(fmt::format("{}output_{}", prefix, columns.size()),
                      {dtype, stacking.shape_of_all(output.type.shape)});
    columns.push_back({output, arrays_++});
  }
}

void OutputFile::add(const std::vector<ir::Tensor>& outputs, std::size_t method) {
  for (std::size_t i = 0; const auto& [spec, array] : columns_.at(method)) {
    const ir::Tensor& given = outputs.at(i++);
    const ir::Tensor real = is_float(given.dtype()) ? given : from_program_output(spec, given);
    writer_.append(array, real.permuted(ir::inverse_permutation(spec.dim_order)));
  }
}

DataFile output_file(const std::vector<TensorSpec>& outputs, const Calls& calls,
                     const Stacking& stacking) {
  OutputFile file(outputs, stacking);
  for (const std::vector<ir::Tensor>& call : calls) file.add(call);
  return file.finish();
}

DataFile output_file(const Methods& methods, const CallSequence& sequence, const Calls& calls) {
  OutputFile file(methods, sequence);
  for (std::size_t call = 0; call < calls.size(); ++call) file.add(calls[call], sequence.at(call));
  return file.finish();
}

}  // namespace paddock
