#include "core/runner/tflite_runner.h"

#include "core/eval/evaluator.h"
#include "core/ir/control/ops.h"
#include "core/support/error.h"

namespace paddock::runner {
namespace {

ir::Tensor tensor_for(ir::Value node, ByteView bytes) {
  if (std::ssize(bytes) != node.type().size_bytes())
    throw bad_input("{} bytes cannot be {}", bytes.size(), ir::to_string(node.type()));
  return {node.dtype(), node.shape(), Bytes(bytes.begin(), bytes.end())};
}

std::vector<Bytes> bytes_in(const std::vector<ir::Tensor>& tensors) {
  std::vector<Bytes> all;
  for (const ir::Tensor& tensor : tensors)
    all.emplace_back(tensor.bytes().begin(), tensor.bytes().end());
  return all;
}

}  // namespace

bool is_compiled_tflite(ByteView file) {
  return tflite::is_tflite_file(file) && !tflite::File(file).npu_operators().empty();
}

TfliteRunner::TfliteRunner(ByteView file) {
  cut_ = tflite::import_around_npu(file, [&](tflite::File& read, const tflite::fb::Operator& op) {
    const ethos_u::TfliteCall& call = calls_.emplace_back(ethos_u::read_tflite_call(read, op));
    return tflite::NpuTensors{call.input_tensors, call.output_tensors};
  });
  if (control::has_control_flow(cut_.model.graph)) {
    throw unsupported("the emulator does not run a .tflite from Vela that has IF or WHILE")
        .remedy("Give the file that Vela made it from.");
  }
  for (const ir::State& state : cut_.model.graph.states()) state_.push_back(state.initial);
}

std::vector<ir::Tensor> TfliteRunner::values_of(const ir::Values& roots,
                                                const std::stop_token& stop) {
  for (const ir::Value node : ir::ancestors(roots)) {
    if (known_.contains(node.id())) continue;
    ensure(!stop.stop_requested(), "the emulator was stopped");
    std::vector<ir::Tensor> operands;
    for (const ir::Value operand : node.operands()) operands.push_back(known_.at(operand.id()));
    known_.emplace(node.id(),
                   node.constant() != nullptr ? *node.constant() : eval::evaluate(node, operands));
  }
  std::vector<ir::Tensor> values;
  for (const ir::Value root : roots) values.push_back(known_.at(root.id()));
  return values;
}

std::vector<Bytes> TfliteRunner::call(const std::vector<ByteView>& inputs,
                                      const npu::Accelerator& accelerator,
                                      const std::stop_token& stop) {
  const ir::Graph& graph = cut_.model.graph;
  if (inputs.size() != signature().inputs.size())
    throw bad_input("the model takes {} inputs, not {}", signature().inputs.size(), inputs.size());
  known_.clear();
  const auto give = [&](ir::Value node, ByteView bytes) {
    known_.emplace(node.id(), tensor_for(node, bytes));
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) give(graph.inputs()[i].value, inputs[i]);
  for (std::size_t i = 0; i < state_.size(); ++i)
    known_.emplace(graph.states()[i].current.id(), state_[i]);

  for (std::size_t index = 0; index < calls_.size(); ++index) {
    const std::string place = fmt::format("ethos-u operator {}", index);
    const tflite::Cut& cut = cut_.cuts[index];
    try {
      const ethos_u::NpuCall made =
          ethos_u::call_npu({accelerator, calls_[index].fast_scratch_bytes}, calls_[index],
                            bytes_in(values_of(cut.operands, stop)), stop);
      observations_.add(made, place);
      for (std::size_t i = 0; i < cut.results.size(); ++i) give(cut.results[i], made.outputs[i]);
    } catch (Error& error) {
      throw std::move(error).at(place);
    }
  }
  std::vector<ir::Tensor> results = values_of(graph.results(), stop);
  const auto first_state = results.begin() + std::ssize(graph.outputs());
  state_.assign(first_state, results.end());
  results.erase(first_state, results.end());
  return bytes_in(results);
}

}  // namespace paddock::runner
