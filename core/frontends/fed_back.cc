#include "core/frontends/fed_back.h"

#include <algorithm>

#include "core/frontends/input_shapes.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/support/option_ref.h"
#include "core/transforms/decompose/call.h"

namespace paddock {
namespace {

using ir::Value;
using ir::Values;

std::vector<std::string> names_of(const std::vector<TensorSpec>& ports) {
  std::vector<std::string> names;
  for (const TensorSpec& port : ports) names.push_back(port.name);
  return names;
}

bool is_cast(Value node) { return is_any(node, {&aten::kToCopy, &boundary::kCast}); }

// Such dtypes as int64 exist only at a program's edges.
ir::Dtype stored_dtype(ir::Dtype dtype) {
  return aten::only_for_io(dtype) ? aten::working_dtype(dtype) : dtype;
}

bool has_other_scale(const TensorSpec& input, const TensorSpec& output) {
  return input.own_quantization && output.own_quantization &&
         input.own_quantization != output.own_quantization;
}

void require_suitable(const TensorSpec& input, const TensorSpec& output) {
  if (input.type != output.type) {
    throw bad_input("the output {} is {}, and cannot be fed back to the input {}, which is {}",
                    output.name, to_string(output.type), input.name, to_string(input.type))
        .remedy(fmt::format("Name another output, or give the input's sizes with {}.",
                            option_ref("shape", input.name + "=SIZE,SIZE,...")));
  }
  if (has_other_scale(input, output) && aten::only_for_io(input.type.dtype)) {
    throw unsupported("{} and {} are {} with different scales", input.name, output.name,
                      name_of(input.type.dtype))
        .remedy("Convert the model with int8 inputs and outputs.");
  }
}

// What the input would be given at the next call.
Value as_input(Value result, const TensorSpec& output, const TensorSpec& input) {
  const ir::OriginScope origin(result.graph(), ir::Origin{input.name});
  if (aten::only_for_io(result.dtype()) && is_cast(result)) result = result.operand(0);
  result = aten::cast(result, stored_dtype(input.type.dtype));
  if (has_other_scale(input, output)) {
    const auto type_of = [&](const TensorSpec& port) {
      return ir::Type{result.dtype(), {}, std::make_shared<ir::Quantization>(*port.quantization())};
    };
    const Value reals = aten::dequantize(aten::retype(result, type_of(output)));
    result = aten::retype(aten::quantize(reals, type_of(input)), {});
  }
  const ir::Ints logical = ir::inverse_permutation(output.dim_order);
  return aten::permute(result, ir::permuted(logical, input.dim_order));
}

// Rebuilds graphs that have the model's inputs and states.
class Rewiring {
 public:
  Rewiring(const ImportedModel& model, const ImportOptions& options)
      : model_(model), sources_(model.signature.inputs.size()) {
    const auto& [inputs, outputs] = model.signature;
    for (const auto& [input_key, output_key] : options.states) {
      const std::size_t input = port_named(names_of(inputs), "input", input_key);
      const std::size_t output = port_named(names_of(outputs), "output", output_key);
      if (sources_[input]) throw bad_input("{} is made a state twice", inputs[input].name);
      require_suitable(inputs[input], outputs[output]);
      sources_[input] = output;
    }
  }

  bool keeps_input(std::size_t input) const { return !sources_[input]; }
  bool keeps_output(std::size_t output) const { return std::ranges::count(sources_, output) == 0; }

  // `outputs` belong to `source`.
  ir::Graph rebuild(const ir::Graph& source, const std::vector<ir::Port>& outputs) const {
    ir::Graph graph;
    const Values starts = add_inputs_and_states(graph);
    const Values copies = copy(graph, source, starts);
    for (const auto& [name, value] : outputs) graph.add_output(name, copies[value.id()]);

    const Values own = &source == &model_.graph ? copies : copy(graph, model_.graph, starts);
    std::size_t state = 0;
    for (const ir::State& old : model_.graph.states())
      graph.update_state(state++, own[old.next.id()]);
    for (std::size_t input = 0; input < sources_.size(); ++input) {
      if (keeps_input(input)) continue;
      const std::size_t output = *sources_[input];
      graph.update_state(
          state++, as_input(own[model_.graph.outputs()[output].value.id()],
                            model_.signature.outputs[output], model_.signature.inputs[input]));
    }
    return graph;
  }

 private:
  // Returns what stands for the model's inputs, and then for its states.
  Values add_inputs_and_states(ir::Graph& graph) const {
    const std::vector<ir::Port>& inputs = model_.graph.inputs();
    Values starts(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (keeps_input(i)) starts[i] = graph.add_input(inputs[i].name, inputs[i].value.type());
    }
    for (const ir::State& state : model_.graph.states())
      starts.push_back(graph.add_state(state.name, state.initial));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (keeps_input(i)) continue;
      const auto& [name, value] = inputs[i];
      const ir::Quantization* scale = model_.signature.inputs[i].quantization();
      const double zero = scale != nullptr ? static_cast<double>(scale->zero_points[0]) : 0;
      starts[i] = graph.add_state(
          name, ir::Tensor::filled(stored_dtype(value.dtype()), value.shape(), zero));
    }
    return starts;
  }

  // By the ids of the source's nodes.
  static Values copy(ir::Graph& graph, const ir::Graph& source, const Values& starts) {
    Values copies(source.size());
    auto start = starts.begin();
    for (const ir::Port& input : source.inputs()) copies[input.value.id()] = *start++;
    for (const ir::State& state : source.states()) copies[state.current.id()] = *start++;
    for (const Value node : source.nodes()) {
      if (node.is(ir::kInput)) continue;
      Values operands;
      for (const Value operand : node.operands()) operands.push_back(copies[operand.id()]);
      const ir::OriginScope origin(graph, node);
      const bool reads_edge = is_cast(node) && operands[0].dtype() != node.operand(0).dtype();
      copies[node.id()] = reads_edge ? aten::cast(operands[0], node.dtype())
                                     : graph.add_like(node, std::move(operands));
    }
    // An input may be an output too.
    for (const auto& [name, value] : source.outputs())
      copies[value.id()] = aten::cast(copies[value.id()], value.dtype());
    return copies;
  }

  const ImportedModel& model_;
  std::vector<std::optional<std::size_t>> sources_;  // For each input, the output that feeds it.
};

}  // namespace

ImportedModel with_outputs_fed_back(ImportedModel model, const ImportOptions& options) {
  if (options.states.empty()) return model;
  if (!model.methods.empty()) {
    throw unsupported("{} is only for a model with no method but forward", option_ref("state"))
        .remedy("Keep the state in a buffer of the module, which all its methods share.");
  }
  const Rewiring rewiring(model, options);
  ImportedModel result{.notes = std::move(model.notes)};
  for (std::size_t i = 0; i < model.signature.inputs.size(); ++i) {
    if (!rewiring.keeps_input(i)) continue;
    result.signature.inputs.push_back(model.signature.inputs[i]);
    const auto& ranges = model.constraints.ranges;
    result.constraints.ranges.push_back(i < ranges.size() ? ranges[i] : std::nullopt);
  }
  std::vector<ir::Port> outputs;
  for (std::size_t i = 0; i < model.signature.outputs.size(); ++i) {
    if (!rewiring.keeps_output(i)) continue;
    TensorSpec& spec = result.signature.outputs.emplace_back(model.signature.outputs[i]);
    if (spec.name == fmt::format("output_{}", i))
      spec.name = fmt::format("output_{}", outputs.size());
    outputs.push_back({spec.name, model.graph.outputs()[i].value});
  }
  if (outputs.empty()) {
    throw bad_input("{} leaves the model no output", option_ref("state"))
        .remedy("Make the model return its result beside its state.");
  }
  result.graph = rewiring.rebuild(model.graph, outputs);
  if (const ir::Graph& checks = model.constraints.checks; !checks.outputs().empty())
    result.constraints.checks = rewiring.rebuild(checks, checks.outputs());
  return result;
}

}  // namespace paddock
