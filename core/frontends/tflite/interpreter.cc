#include "core/frontends/tflite/interpreter.h"

#include <algorithm>

#include "core/frontends/tflite/complex.h"
#include "core/frontends/tflite/operators.h"
#include "core/frontends/tflite/unsigned.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/transforms/lower/constants.h"

namespace paddock::tflite {
namespace {

constexpr std::string_view kManual = "docs/reference/tflite.md";
constexpr std::size_t kMaxGraphNodes = 2'000'000;

ir::Tensor blank(const Tensor& tensor) {
  return ir::Tensor::filled(tensor.dtype(), tensor.shape, tensor.blank());
}

Error unknown_operator(std::string_view name) {
  Error error = unsupported("Paddock does not have it");
  if (name == kNpuOperator)
    return std::move(error).remedy("Vela has compiled this file; give the one from before that.");
  if (name.starts_with("Flex")) {
    return std::move(error).remedy(
        "Convert the model with TFLITE_BUILTINS alone, without SELECT_TF_OPS.");
  }
  return error;
}

}  // namespace

Interpreter::Interpreter(File& file, ir::Graph& graph, std::int64_t most_unrolled)
    : file_(file),
      graph_(graph),
      main_{file.subgraph(0)},
      flow_(graph, assumptions_, most_unrolled) {}

Tensor& Interpreter::tensor(Scope& scope, std::int64_t index) {
  if (const auto known = scope.tensors.find(index); known != scope.tensors.end())
    return known->second;
  const fb::Tensor& table = file_.tensor(scope.table, index);
  Tensor& tensor = scope.tensors.emplace(index, read_tensor(file_, table, graph_)).first->second;
  if (tensor.name.empty()) tensor.name = fmt::format("tensor_{}", index);
  if (table.is_variable() && &scope == &main_) {
    file_.charge(ir::element_count(tensor.shape));
    variable_tensors_[&tensor] = graph_.states().size();
    tensor.value = add_state(tensor.name, blank(tensor));
  }
  if (table.is_variable() && scope.called) {
    scope.variables[index] = fmt::format("subgraph_{}/{}/{}", *scope.called, index, tensor.name);
    tensor.value = read(scope.variables[index], tensor);
  }
  return tensor;
}

Value Interpreter::add_state(const std::string& name, const ir::Tensor& initial) {
  const ir::OriginScope origin(graph_, ir::Origin{name});
  return graph_.add_state(state_names_.claim(name), initial);
}

void Interpreter::run() {
  run(main_);
  refusals_.throw_if_any(kManual);
  for (const auto& [tensor, state] : variable_tensors_) graph_.update_state(state, tensor->value);
  for (const auto& [name, variable] : variables_) {
    if (!variable.state) continue;
    const Shape& shape = graph_.states()[*variable.state].current.shape();
    graph_.update_state(*variable.state, view(variable.value, shape));
  }
}

// Operators have no names, so each goes by that of its first output.
void Interpreter::run(Scope& scope) {
  if (scope.table.operators() == nullptr) return;
  for (std::size_t position = 0; const fb::Operator* op : *scope.table.operators()) {
    const std::string name = file_.name_of(*op);
    const Ints outputs = file_.ints(op->outputs());
    ir::Origin origin;
    if (!outputs.empty()) origin.node = file_.text(file_.tensor(scope.table, outputs[0]).name());
    if (origin.node.empty()) origin.node = fmt::format("{}_{}", lower_case(name), position);
    // The converter joins the names of all that it fused, which can fill several lines.
    if (origin.node.contains(';')) origin.module = origin.node.substr(0, origin.node.find(';'));
    if (scope.called && origin.module.empty())
      origin.module = fmt::format("subgraph_{}", *scope.called);
    ++position;
    if (scope.list_writes.slices.contains(op)) continue;
    try {
      const ir::OriginScope scoped(graph_, origin);
      run(scope, *op, name);
    } catch (Error& error) {
      if (error.kind() != ErrorKind::Unsupported) {
        refusals_.throw_if_any(kManual);  // A stand-in may be to blame.
        throw std::move(error).at(fmt::format("{} {}", name, origin.node));
      }
      refusals_.add(name, origin, error);
      stand_in(scope, *op);
    }
    if (graph_.size() > kMaxGraphNodes)
      throw unsupported("the model unfolds to more than {} operations", kMaxGraphNodes);
  }
}

void Interpreter::run(Scope& scope, const fb::Operator& op, const std::string& name) {
  const Ints inputs = file_.ints(op.inputs());
  const Ints outputs = file_.ints(op.outputs());
  const auto variable_name = [&] {
    const auto handle = scope.handles.find(inputs.at(0));
    if (handle == scope.handles.end()) throw bad_input("its first input names no variable");
    return handle->second;
  };
  const Node bare(graph_, op, {}, {}, ranges_);
  switch (file_.builtin_of(op)) {
    case fb::Builtin::CALL_ONCE:
      if (&scope != &main_) throw bad_input("an initializer calls another");
      return call_once(bare.options<fb::CallOnceOptions>().subgraph());
    case fb::Builtin::VAR_HANDLE: {
      const auto& options = bare.options<fb::VarHandleOptions>();
      const std::string container = file_.text(options.container());
      scope.handles[outputs.at(0)] =
          container + (container.empty() ? "" : "/") + file_.text(options.name());
      return;
    }
    case fb::Builtin::READ_VARIABLE: {
      Tensor& result = tensor(scope, outputs.at(0));
      return bind(result, read(variable_name(), result));
    }
    case fb::Builtin::IF: return run_if(scope, op, bare.options<fb::IfOptions>());
    case fb::Builtin::WHILE: return run_while(scope, op, bare.options<fb::WhileOptions>());
    case fb::Builtin::ASSIGN_VARIABLE:
      if (scope.lost.contains(inputs.at(1))) return;
      // A call that does not come this way keeps the old value.
      if (scope.called) read(variable_name(), tensor(scope, inputs[1]));
      variables_[variable_name()].value =
          Node(graph_, op, {&tensor(scope, inputs.at(1))}, {}, ranges_).value();
      return;
    default: return translate(scope, op, name);
  }
}

void Interpreter::translate(Scope& scope, const fb::Operator& op, const std::string& name) {
  if (name == kNpuOperator && run_npu_ && &scope == &main_) return run_npu_(op);
  if (const auto write = scope.list_writes.by_concatenation.find(&op);
      write != scope.list_writes.by_concatenation.end()) {
    if (write_to_list(scope, op, write->second)) return;
    for (const fb::Operator* slice : {write->second.head, write->second.tail})
      translate(scope, *slice, "SLICE");
  }
  const Operator* known = find_operator(name);
  if (known == nullptr) throw unknown_operator(name);
  std::vector<Tensor*> inputs;
  std::vector<Tensor*> outputs;
  for (const std::int64_t index : file_.ints(op.inputs())) {
    if (scope.lost.contains(index)) return stand_in(scope, op);
    inputs.push_back(index == -1 ? nullptr : &tensor(scope, index));
  }
  for (const std::int64_t index : file_.ints(op.outputs()))
    outputs.push_back(&tensor(scope, index));
  const auto make_node = [&](const auto& reads, const auto& writes) {
    Node node(graph_, op, reads, writes, ranges_, flow_.most_unrolled(), memory_of(op, outputs));
    check_unsigned_tensors(name, node);
    return node;
  };
  const Values results = translate_with_complex(*known, graph_, inputs, outputs, make_node);
  if (results.size() != outputs.size())
    throw bad_input("it has {} outputs, and computes {}", outputs.size(), results.size());
  for (std::size_t i = 0; i < results.size(); ++i) bind(*outputs[i], results[i]);
}

// Vela moves reads in front of the initializer, which is harmless if that changes nothing.
bool Interpreter::still_holds(const Variable& variable, const ir::Tensor& initial) const {
  if (!variable.state) return false;
  const ir::State& state = graph_.states()[*variable.state];
  return variable.value == state.current &&
         std::ranges::equal(state.initial.bytes(), initial.bytes());
}

// It runs now, and what it assigns is where the variables start.
void Interpreter::call_once(std::int64_t subgraph) {
  if (!called_.insert(subgraph).second) return;
  Variables before = std::exchange(variables_, {});
  Scope scope{file_.subgraph(subgraph)};
  run(scope);
  for (const auto& [name, variable] : variables_) {
    if (variable.state || !lower::is_constant_expression(variable.value))
      throw unsupported("the variable {} does not start from a constant", name);
    const ir::Tensor initial = lower::evaluate(variable.value);
    if (before.contains(name) && !still_holds(before[name], initial))
      throw unsupported("the variable {} is used before it is initialized", name);
    before[name].initial = initial;
  }
  variables_ = std::move(before);
}

Value Interpreter::read(const std::string& name, const Tensor& result) {
  Variable& variable = variables_[name];
  if (variable.value) return variable.value;
  if (!variable.initial) file_.charge(ir::element_count(result.shape));
  variable.state = graph_.states().size();
  return variable.value = add_state(name, variable.initial ? *variable.initial : blank(result));
}

// An operator's own state is kept in variables, which are named after its output.
Memory Interpreter::memory_of(const fb::Operator& op, const std::vector<Tensor*>& outputs) {
  const auto variable_name = [this, &op, &outputs](std::string_view name) {
    std::string& stem = memories_[&op];
    if (stem.empty()) stem = state_names_.claim(outputs.at(0)->name);
    return fmt::format("{}/{}", stem, name);
  };
  return {[=, this](std::string_view name, const ir::Tensor& initial) {
            file_.charge(initial.elements());
            variables_[variable_name(name)].initial = initial;
            return read(variable_name(name), {});
          },
          [=, this](std::string_view name, Value next) {
            variables_[variable_name(name)].value = next;
          }};
}

// TensorFlow Lite Micro goes by the declared shapes, which may differ in axes of size one. Custom
// operators often declare none.
void Interpreter::bind(Tensor& output, Value value) const {
  if (value.dtype() != output.dtype()) {
    throw unsupported("it gives {}, and its output is {}", name_of(value.dtype()),
                      name_of(output.declared));
  }
  if (!output.admits(value.shape())) {
    if (value.type().elements() == ir::element_count(output.shape)) {
      value = view(value, output.shape);
    } else if (!is_resized_ && !output.shape.empty()) {
      throw bad_input("it gives the shape {}, and its output has {}", ir::to_string(value.shape()),
                      ir::to_string(output.shape));
    }
  }
  output.value = value;
}

// Lets the operators after a refused one be tried too. Those that may need to know its values,
// as they do a shape's, are only looked up.
void Interpreter::stand_in(Scope& scope, const fb::Operator& op) {
  for (const std::int64_t index : file_.ints(op.outputs())) {
    const fb::Tensor& table = file_.tensor(scope.table, index);
    const Dtype dtype = dtype_of(table.element()).value_or(kInt32);
    const bool is_activation = dtype == kFloat || size_of(dtype) <= 2;
    if (!is_activation || flatbuffers::VectorLength(table.shape()) == 0 ||
        (!scope.tensors.contains(index) && table.quantization() != nullptr &&
         table.quantization()->other_scheme_kind() != 0)) {
      scope.lost.insert(index);
      continue;
    }
    Tensor& output = tensor(scope, index);
    output.value = graph_.add_input(output.name, {output.dtype(), output.shape});
  }
}

}  // namespace paddock::tflite
