#include "core/backends/delegates/assemble.h"

#include <algorithm>
#include <unordered_map>

#include "core/backends/delegates/compile_specs.h"
#include "core/backends/delegates/control_flow.h"
#include "core/backends/delegates/conversions.h"
#include "core/backends/delegates/method_builder.h"
#include "core/backends/delegates/partition.h"
#include "core/backends/refused.h"
#include "core/formats/tosa/file.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/custom.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/legality.h"
#include "core/ir/tosa/legalize.h"
#include "core/ir/tosa/ops.h"

namespace paddock::delegates {
namespace {

using ir::Value;

std::vector<Layer> layers_of(const ir::Graph& partition, std::uint32_t index) {
  std::vector<Layer> layers;
  std::vector<bool> counted(partition.size());
  for (const Value node : partition.nodes()) {
    if (!tosa::is_tosa(node)) continue;
    layers.push_back({.name = node.origin().node,
                      .op = tosa::operator_name(node),
                      .kernel = "tosa",
                      .origin = node.origin(),
                      .macs = static_cast<std::uint64_t>(tosa::count_macs(node)),
                      .partition = index});
    for (const Value operand : node.operands()) {
      if (!operand.is(ir::kConstant) || counted[operand.id()]) continue;
      counted[operand.id()] = true;
      layers.back().constant_bytes += operand.type().size_bytes();
    }
  }
  return layers;
}

// `layers` are those of the partition's tosa.* nodes, and the tensors are at its ports.
StepLayers connect(std::vector<Layer> layers, const ir::Graph& partition,
                   const std::vector<TensorId>& inputs, const std::vector<TensorId>& outputs) {
  std::unordered_map<std::size_t, TensorId> tensor_by_id;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    tensor_by_id[partition.inputs()[i].value.id()] = inputs[i];
  }
  StepLayers step{.layers = std::move(layers)};
  std::vector<std::uint32_t> layer_by_id(partition.size());
  std::uint32_t layer = 0;
  for (const Value node : partition.nodes()) {
    if (!tosa::is_tosa(node)) continue;
    std::vector<std::uint32_t>& sources = step.layers[layer].inputs;
    for (const Value operand : node.operands()) {
      if (operand.is(ir::kInput)) step.reads.push_back({tensor_by_id.at(operand.id()), layer});
      if (tosa::is_tosa(operand)) sources.push_back(layer_by_id[operand.id()]);
    }
    sources.erase(std::ranges::unique(sources).begin(), sources.end());
    layer_by_id[node.id()] = layer++;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value output = partition.outputs()[i].value;
    if (tosa::is_tosa(output)) step.writes.push_back({outputs[i], layer_by_id[output.id()]});
  }
  return step;
}

std::uint64_t constant_bytes_of(const ir::Graph& partition) {
  std::uint64_t bytes = 0;
  for (const Value node : partition.nodes()) {
    if (node.is(ir::kConstant)) bytes += node.type().size_bytes();
  }
  return bytes;
}

std::vector<Stage> legal_stages(const ir::Graph& graph, const Delegator& delegator) {
  std::vector<Stage> stages = partition(graph, delegator.spec());
  std::optional<Error> first;
  std::vector<Refused::Node> refused;
  for (const Value node : graph.nodes()) {
    if (!custom::is_custom(node)) continue;
    const Error fault =
        unsupported("TOSA has no {}", tosa::operator_name(node)).at(to_string(node.origin()));
    if (!first) first = fault;
    refused.push_back({node.origin(), fault.cause()});
  }
  for (Stage& stage : stages) {
    auto* part = std::get_if<Partition>(&stage);
    if (part == nullptr) continue;
    part->graph = tosa::legalize(part->graph, delegator.spec());
    for (const Value node : part->graph.nodes()) {
      const std::optional<Error> fault =
          tosa::is_tosa(node) ? delegator.why_unsupported(node) : std::nullopt;
      if (!fault) continue;
      if (!first) first = fault;
      refused.push_back({node.origin(), fault->cause()});
    }
  }
  if (first) throw Refused(*first, std::move(refused));
  return stages;
}

class Assembler {
 public:
  Assembler(const ir::Graph& graph, const Signature& signature, Delegator& delegator)
      : graph_(graph), signature_(signature), delegator_(delegator) {
    ensure(signature.inputs.size() == graph.inputs().size() &&
               signature.outputs.size() == graph.outputs().size(),
           "the signature does not suit the graph");
  }

  Program run(const Target& target, const memory::Options& options) && {
    add_ports();
    for (const Stage& stage : legal_stages(graph_, delegator_)) {
      method_.set_runs(std::visit([](const auto& part) { return part.runs; }, stage));
      std::visit([&](const auto& part) { add_stage(part); }, stage);
    }
    if (control::has_control_flow(graph_)) method_.set_runs(1);
    add_outputs();
    update_states();

    Program program = std::move(method_).finish(delegator_.room_in(target.regions), options);
    for (std::size_t i = 0; i < target.regions.size(); ++i) {
      program.memory.regions[i].capacity_bytes = target.regions[i].capacity_bytes;
    }
    program.partitions = static_cast<std::uint32_t>(files_.size());
    program.memory.constant_bytes += delegated_constant_bytes_;
    program.tosa_partitions = std::move(files_);
    program.flash_bytes = program.pte.size();
    return program;
  }

 private:
  using Role = memory::Role;

  void add_ports() {
    for (std::size_t i = 0; i < signature_.inputs.size(); ++i) {
      const TensorSpec& spec = signature_.inputs[i];
      const Value input = graph_.inputs()[i].value;
      tensors_[input.id()] =
          method_.add({spec.name, input.origin(), input.dtype(), Layout::of(spec), Role::Input});
    }
    for (const auto& [name, initial, current, next] : graph_.states()) {
      tensors_[current.id()] =
          method_.add({name, current.origin(), current.dtype(), Layout::contiguous(current.shape()),
                       Role::State, initial});
    }
    // Conversions keep a layout, so an output's must start at the tensor that they convert.
    for (std::size_t i = 0; i < signature_.outputs.size(); ++i) {
      const Value source = unconverted(graph_.outputs()[i].value);
      layouts_.try_emplace(source.id(), Layout::of(signature_.outputs[i]));
    }
  }

  TensorId add_tensor(Value value) {
    const auto layout = layouts_.try_emplace(value.id(), Layout::contiguous(value.shape())).first;
    MethodBuilder::Slot slot{value.origin().node, value.origin(), value.dtype(), layout->second};
    if (const ir::Tensor* constant = value.constant()) {
      slot.role = Role::Constant;
      slot.data = *constant;
    }
    return tensors_[value.id()] = method_.add(std::move(slot));
  }

  // Constants get their tensor when they are first needed outside a partition.
  TensorId tensor_of(Value value) {
    if (control::is_control(value)) return control_flow_.tensor_of(value);
    const auto found = tensors_.find(value.id());
    return found == tensors_.end() ? add_tensor(value) : found->second;
  }

  void add_stage(const control::Statement& statement) {
    if (statement.kind != control::Statement::Kind::Compute) return control_flow_.add(statement);
    const Value node = statement.node;
    std::vector<TensorId> operands;
    for (const Value operand : node.operands()) operands.push_back(tensor_of(operand));
    const TensorId result = boundary::is_conversion(node) ? method_.convert(operands[0], node)
                                                          : method_.call(node, std::move(operands));
    tensors_[node.id()] = result;
  }

  pte::Delegate compile(const ir::Graph& graph, std::vector<Layer>& layers) {
    std::vector<std::size_t> positions;
    const ByteView file = files_.emplace_back(tosa::write_tosa(
        graph, delegator_.spec(), delegator_.dev_mode().value_or(false), &positions));
    auto [backend, compile_specs, blob] = delegator_.compile({graph, file, positions}, layers);
    delegated_constant_bytes_ += blob ? blob->size() : constant_bytes_of(graph);
    const ByteView data = blob ? blobs_.emplace_back(std::move(*blob)) : file;
    return {std::move(backend), data, std::move(compile_specs)};
  }

  void add_stage(const Partition& partition) {
    const ir::Graph& graph = partition.graph;
    std::vector<Layer> layers = layers_of(graph, static_cast<std::uint32_t>(files_.size()));
    pte::Delegate delegate = compile(graph, layers);

    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    for (const Value input : partition.inputs) inputs.push_back(tensor_of(input));
    for (const Value output : partition.outputs) outputs.push_back(add_tensor(output));
    method_.call_delegate(std::move(delegate), connect(std::move(layers), graph, inputs, outputs),
                          inputs, outputs);
  }

  void add_outputs() {
    for (std::size_t i = 0; i < signature_.outputs.size(); ++i) {
      const TensorSpec& spec = signature_.outputs[i];
      const TensorId result = tensor_of(graph_.outputs()[i].value);
      method_.add_output(method_.relabel(result, Layout::of(spec)), spec.name);
    }
  }

  // One state's next value may be another's present one, so those are saved before any is written.
  void update_states() {
    std::vector<std::pair<TensorId, TensorId>> updates;
    for (const ir::State& state : graph_.states()) {
      if (state.next == state.current) continue;
      TensorId next = tensor_of(state.next);
      if (method_.slot(next).role == Role::State) next = method_.copy(next);
      updates.emplace_back(next, tensor_of(state.current));
    }
    for (const auto& [next, state] : updates) method_.write_state(next, state);
  }

  const ir::Graph& graph_;
  const Signature& signature_;
  Delegator& delegator_;
  MethodBuilder method_;
  ControlFlow control_flow_{method_, [this](Value value) { return tensor_of(value); }};
  // The method's delegates have views of these.
  std::vector<Bytes> files_;
  std::vector<Bytes> blobs_;
  std::uint64_t delegated_constant_bytes_ = 0;
  // Both by node id.
  std::unordered_map<std::size_t, TensorId> tensors_;
  std::unordered_map<std::size_t, Layout> layouts_;
};

}  // namespace

std::optional<Error> Delegator::why_unsupported(Value node) const {
  return tosa::illegality(node, spec_);
}

CompiledPartition Delegator::compile(const WrittenPartition& /*partition*/,
                                     std::vector<Layer>& /*layers*/) {
  return {"TOSABackend", to_list({spec_, dev_mode_})};
}

Program assemble(const BuildRequest& request, Delegator& delegator) {
  std::optional<ir::Graph> rewritten;
  if (control::has_control_flow(request.graph))
    rewritten = with_items_fetched_outside(request.graph);
  return Assembler(rewritten ? *rewritten : request.graph, request.signature, delegator)
      .run(request.target, request.options.memory);
}

Program assemble_as_tosa(const BuildRequest& request) {
  Delegator delegator(tosa::parse_spec(request.target.tosa_spec), request.options.tosa_dev_mode);
  return assemble(request, delegator);
}

}  // namespace paddock::delegates
