#include "core/frontends/onnx/frontend.h"

#include <algorithm>

#include "core/formats/onnx/file.h"
#include "core/frontends/assumptions.h"
#include "core/frontends/input_shapes.h"
#include "core/frontends/onnx/interpreter.h"
#include "core/frontends/onnx/lengths.h"
#include "core/support/option_ref.h"

namespace paddock::onnx {
namespace {

constexpr std::string_view kManual = "docs/reference/onnx.md";

bool fits(const std::vector<Dimension>& declared, const Shape& shape) {
  return std::ranges::equal(declared, shape, [](const Dimension& dimension, std::int64_t size) {
    return dimension.size.value_or(size) == size;
  });
}

std::vector<DeclaredInput> declarations_of(const std::vector<PortDef>& ports) {
  std::vector<DeclaredInput> inputs;
  for (const PortDef& port : ports) {
    inputs.push_back({port.name});
    // With no rank declared, no array has an axis of calls.
    for (const Dimension& dimension : port.shape.value_or(std::vector<Dimension>(ir::kMaxRank + 1)))
      inputs.back().sizes.push_back(dimension.size);
  }
  return inputs;
}

// A state's only open size is taken for the batch: the first size of an input that left it open.
void take_batch(DeclaredInput& state, const std::vector<DeclaredInput>& inputs,
                const std::vector<std::optional<Shape>>& given, Texts& notes) {
  if (std::ranges::count(state.sizes, std::optional<std::int64_t>()) != 1) return;
  std::int64_t batch = 1;
  for (std::size_t i = inputs.size(); i-- > 0;) {
    if (given[i] && given[i]->size() > 1 && !inputs[i].sizes[0]) batch = given[i]->front();
  }
  std::ranges::replace(state.sizes, std::optional<std::int64_t>(), batch);
  notes.push_back(fmt::format(
      "The file leaves a size of {} open, so it was taken to be {}. Set it with {}.", state.name,
      ir::to_string(static_shape(state)), option_ref("shape", state.name + "=SIZE,SIZE,...")));
}

// A symbol that one input's shape gives fixes it in the others too.
std::vector<Shape> input_shapes(const std::vector<PortDef>& ports, const ImportOptions& options,
                                Texts& notes) {
  const std::vector<DeclaredInput> inputs = declarations_of(ports);
  const std::vector<bool> is_state = state_inputs(inputs, options);
  const std::vector<std::optional<Shape>> given = given_shapes(inputs, options);
  std::map<std::string, std::int64_t> symbols;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!given[i] || !ports[i].shape) continue;
    if (!fits(*ports[i].shape, *given[i])) throw wrong_shape(inputs[i], *given[i]);
    for (std::size_t axis = 0; axis < given[i]->size(); ++axis)
      symbols.emplace((*ports[i].shape)[axis].symbol, (*given[i])[axis]);
  }
  symbols.erase("");

  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    DeclaredInput input = inputs[i];
    if (!ports[i].shape) input.sizes.resize(ports[i].element ? 1 : 0);
    for (std::size_t axis = 0; ports[i].shape && axis < input.sizes.size(); ++axis) {
      const auto symbol = symbols.find((*ports[i].shape)[axis].symbol);
      if (symbol != symbols.end()) input.sizes[axis] = symbol->second;
    }
    if (is_state[i] && !given[i] && ports[i].shape) take_batch(input, inputs, given, notes);
    shapes.push_back(given[i] ? *given[i] : static_shape(input));
  }
  return shapes;
}

// Why no input or output of a program can be this. Empty if one can.
std::string port_obstacle(const std::string& name, std::optional<Element> element,
                          const Shape& shape) {
  if (!element) return name + " is no tensor";
  if (!dtype_of(*element)) return fmt::format("{} is of {}", name, element_name(*element));
  return ir::element_count(shape) == 0 ? name + " is empty" : "";
}

class Importer {
 public:
  Importer(const Model& model, const ImportOptions& options)
      : model_(model),
        settings_(result_.graph, given_arrays(declarations_of(model.graph.inputs), options),
                  state_inputs(declarations_of(model.graph.inputs), options)),
        flow_(result_.graph, assumptions_, options.most_unrolled),
        interpreter_(model, {result_.graph, assumptions_, settings_, flow_}, refusals_),
        scope_{.opset = model.opset} {}

  // Without the inputs' shapes, operators can only be checked by name.
  void check_operator_names() {
    for (const PortDef& input : model_.graph.inputs) {
      const std::string obstacle = port_obstacle("the input " + input.name, input.element, {});
      scope_.names[input.name] = obstacle.empty() ? Binding(Unknown{}) : Unusable{obstacle};
    }
    interpreter_.run(model_.graph, scope_);
    refusals_.throw_if_any(kManual);
  }

  ImportedModel import(const std::vector<Shape>& shapes) {
    const GraphDef& graph = model_.graph;
    std::string obstacle;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (const std::string own = add_input(graph.inputs[i], shapes[i]); !own.empty())
        obstacle = own;
    }
    const std::vector<Binding> outputs = interpreter_.run(graph, scope_);
    for (std::size_t i = 0; i < outputs.size(); ++i) add_output(graph.outputs[i], outputs[i]);
    refusals_.throw_if_any(kManual);
    if (!obstacle.empty()) throw unsupported("{}", obstacle);
    assumptions_.insert(assumptions_.begin(), settings_.assumptions().begin(),
                        settings_.assumptions().end());
    result_.constraints = constraints_from(result_.graph, assumptions_);
    result_.notes = settings_.notes();
    std::ranges::copy(notes_on_padding(padded_outputs_), std::back_inserter(result_.notes));
    return std::move(result_);
  }

 private:
  // Returns what is in the way, if anything. The nodes that read such an input are refused.
  std::string add_input(const PortDef& port, const Shape& shape) {
    std::string obstacle = port_obstacle("the input " + port.name, port.element, shape);
    // Even so, it keeps its place among the inputs.
    const ir::Type type{obstacle.empty() ? *dtype_of(*port.element) : Dtype::Float32, shape};
    const ir::OriginScope origin(result_.graph, ir::Origin{port.name});
    const Value value = result_.graph.add_input(port.name, type);
    result_.signature.inputs.push_back({port.name, type, ir::identity_permutation(type.rank())});
    const Binding binding =
        obstacle.empty()
            ? Binding(Operand{only_for_io(type.dtype) ? widen(value) : value, *port.element})
            : Unusable{obstacle};
    if (!scope_.names.emplace(port.name, binding).second)
      throw bad_input("two inputs have the name {}", port.name);
    return obstacle;
  }

  void add_output(const PortDef& port, const Binding& binding) {
    if (std::holds_alternative<Unknown>(binding)) return;
    const auto* operand = std::get_if<Operand>(&binding);
    if (const auto* unusable = std::get_if<Unusable>(&binding))
      return refuse_output(port, unusable->reason);
    const std::string name = "the output " + port.name;
    if (operand == nullptr) return refuse_output(port, name + " is no tensor");
    if (operand->length) return add_padded_output(port, *operand);
    const Shape& shape = operand->value.shape();
    if (const std::string why = port_obstacle(name, operand->element, shape); !why.empty())
      return refuse_output(port, why);
    if (operand->is_saturated) return refuse_output(port, name + " is beyond int32");
    if (port.element.value_or(operand->element) != operand->element) {
      throw bad_input("{} is declared as {}, but computed as {}", name, element_name(*port.element),
                      element_name(operand->element));
    }

    const ir::Type type{*dtype_of(operand->element), shape};
    const ir::OriginScope origin(result_.graph, operand->value);
    const Value value = operand->value.dtype() == type.dtype ? retype(operand->value, {})
                                                             : cast(operand->numbers(), type.dtype);
    result_.graph.add_output(port.name, value);
    result_.signature.outputs.push_back({port.name, type, ir::identity_permutation(type.rank())});
  }

  void add_padded_output(const PortDef& port, const Operand& operand) {
    padded_outputs_.push_back(port.name);
    if (const std::optional<Operand> whole = as_padded_output(operand, port, assumptions_))
      return add_output(port, *whole);
    refuse_output(port, unlimited_size().cause() + "; give it a largest count with a Slice");
  }

  void refuse_output(const PortDef& port, const std::string& reason) {
    const auto& nodes = model_.graph.nodes;
    const auto producer = std::ranges::find_if(nodes, [&](const NodeDef& node) {
      return std::ranges::count(node.outputs, port.name) != 0;
    });
    if (producer == nodes.end()) throw unsupported("{}", reason);
    refusals_.add(producer->op, {producer->name}, unsupported("{}", reason));
  }

  const Model& model_;
  ImportedModel result_;
  std::vector<Assumption> assumptions_;
  Settings settings_;
  ControlFlow flow_;
  Refusals refusals_;
  Texts padded_outputs_;
  Interpreter interpreter_;
  Scope scope_;
};

ImportedModel import_graph(const Model& model, const ImportOptions& options) {
  std::vector<Shape> shapes;
  Texts notes;
  try {
    shapes = input_shapes(model.graph.inputs, options, notes);
  } catch (const Error&) {
    // Nobody should fix the shapes only to learn that the model cannot be compiled.
    Importer(model, {}).check_operator_names();
    throw;
  }
  ImportedModel imported = Importer(model, options).import(shapes);
  imported.notes.insert(imported.notes.end(), notes.begin(), notes.end());
  return imported;
}

ImportedModel import_model(ByteView file, const ImportOptions& options) {
  try {
    return import_graph(read_model(file), options);
  } catch (Error& error) {
    throw std::move(error).blame_input();
  }
}

}  // namespace

const Frontend kFrontend{".onnx", OperatorSet::Aten, is_onnx_file, import_model};

}  // namespace paddock::onnx
