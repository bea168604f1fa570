// IF and WHILE. As in TensorFlow Lite Micro, tensors pass between subgraphs as their bytes,
// whatever scales each declares.
#include <algorithm>
#include <array>

#include "core/frontends/tflite/interpreter.h"
#include "core/support/error.h"

namespace paddock::tflite {
namespace {

Value shaped_like(Value x, Value other) {
  return x.type().elements() == other.type().elements() ? view(x, other.shape()) : x;
}

}  // namespace

Interpreter::Arguments Interpreter::arguments_of(Scope& scope, const Ints& indices) {
  Arguments arguments;
  for (const std::int64_t index : indices) {
    Argument& argument = arguments.emplace_back();
    if (const auto handle = scope.handles.find(index); handle != scope.handles.end()) {
      argument.handle = handle->second;
    } else if (!scope.lost.contains(index)) {
      const Tensor& given = tensor(scope, index);
      if (!given.value && !given.data)
        throw bad_input("no operator computes the tensor {}", given.name);
      argument = {given.value, given.data};
    }
  }
  return arguments;
}

void Interpreter::receive(Scope& scope, const Ints& indices, const Arguments& arguments) {
  if (indices.size() != arguments.size())
    throw bad_input("a subgraph has {} tensors where it needs {}", indices.size(),
                    arguments.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const auto& [value, data, handle] = arguments[i];
    if (handle) {
      scope.handles[indices[i]] = *handle;
    } else if (!value && !data) {
      scope.lost.insert(indices[i]);
    } else {
      Tensor& target = tensor(scope, indices[i]);
      if (value) bind(target, value);
      const bool keeps_data = data && data->type() == ir::Type{target.declared, target.shape};
      target.data = keeps_data ? data : std::nullopt;
    }
  }
}

Interpreter::Arguments Interpreter::call(std::int64_t subgraph, const Arguments& arguments) {
  Scope scope{.table = file_.subgraph(subgraph), .called = subgraph};
  scope.list_writes = find_list_writes(file_, scope.table);
  receive(scope, file_.ints(scope.table.inputs()), arguments);
  run(scope);
  for (const auto& [index, name] : scope.variables)
    variables_[name].value = tensor(scope, index).value;
  return arguments_of(scope, file_.ints(scope.table.outputs()));
}

// Where a condition is lost, the operators behind it are still listed. Once is enough for that.
void Interpreter::look_for_refusals(std::int64_t subgraph, const Arguments& arguments) {
  if (!called_.insert(subgraph).second) return;
  flow_.side(scalar(graph_, Dtype::Bool, 1), true, [&] { call(subgraph, arguments); });
}

// One that had no value yet has that of the state that it has since become.
Value Interpreter::value_in(const Variables& earlier, const std::string& name) const {
  const auto found = earlier.find(name);
  if (found != earlier.end() && found->second.value) return found->second.value;
  const std::optional<std::size_t> state = variables_.at(name).state;
  return state ? graph_.states()[*state].current : Value{};
}

void Interpreter::restore(const Variables& earlier) {
  for (auto& [name, variable] : variables_) variable.value = value_in(earlier, name);
}

void Interpreter::run_if(Scope& scope, const fb::Operator& op, const fb::IfOptions& options) {
  Arguments arguments = arguments_of(scope, file_.ints(op.inputs()));
  const Value condition = arguments.at(0).value;
  arguments.erase(arguments.begin());
  if (!condition) {
    look_for_refusals(options.then_subgraph(), arguments);
    look_for_refusals(options.else_subgraph(), arguments);
    return stand_in(scope, op);
  }
  const std::optional<bool> known = known_condition(condition);
  const Variables before = variables_;
  std::array<Arguments, 2> sides;
  std::array<Variables, 2> after;
  for (const std::size_t side : {0, 1}) {
    if (known == (side != 0)) continue;
    restore(before);
    flow_.side(condition, side == 0, [&] {
      sides[side] = call(side == 0 ? options.then_subgraph() : options.else_subgraph(), arguments);
    });
    after[side] = variables_;
  }
  const Ints outputs = file_.ints(op.outputs());
  if (known) return receive(scope, outputs, sides[*known ? 0 : 1]);
  if (sides[0].size() != sides[1].size()) throw bad_input("its sides have different outputs");

  // Where each result goes, and what the sides give for it.
  std::vector<Value*> targets;
  std::array<Values, 2> values;
  const auto merge = [&](Value& target, Value if_true, Value if_false) {
    targets.push_back(&target);
    values[0].push_back(if_true);
    values[1].push_back(shaped_like(if_false, if_true));
  };
  Arguments results(sides[0].size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (sides[0][i].handle != sides[1][i].handle) throw unsupported("it chooses a variable");
    results[i].handle = sides[0][i].handle;
    if (sides[0][i].value && sides[1][i].value)
      merge(results[i].value, sides[0][i].value, sides[1][i].value);
  }
  for (auto& [name, variable] : variables_) {
    if (const Value if_true = value_in(after[0], name))
      merge(variable.value, if_true, value_in(after[1], name));
  }
  const Values merged = flow_.branch(condition, values[0], values[1]);
  for (std::size_t i = 0; i < targets.size(); ++i) *targets[i] = merged[i];
  receive(scope, outputs, results);
}

// Those that the body does not hand straight back, as it does with weights.
std::vector<std::size_t> Interpreter::changed_by(std::int64_t body, const Arguments& arguments) {
  const Ints inputs = file_.ints(file_.subgraph(body).inputs());
  const Ints outputs = file_.ints(file_.subgraph(body).outputs());
  if (inputs.size() != arguments.size() || outputs.size() != arguments.size())
    throw bad_input("its body does not take and give its {} tensors", arguments.size());
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (inputs[i] != outputs[i] && arguments[i].value) changed.push_back(i);
  }
  return changed;
}

// A variable is carried too, once an attempt has seen it written.
void Interpreter::run_while(Scope& scope, const fb::Operator& op, const fb::WhileOptions& options) {
  const Arguments arguments = arguments_of(scope, file_.ints(op.inputs()));
  const std::vector<std::size_t> changed = changed_by(options.body_subgraph(), arguments);
  const auto holds_for = [&](const Arguments& tested) {
    return call(options.condition_subgraph(), tested).at(0).value;
  };
  Value enter;
  flow_.side(scalar(graph_, Dtype::Bool, 1), true, [&] { enter = holds_for(arguments); });
  if (!enter) {
    look_for_refusals(options.body_subgraph(), arguments);
    return stand_in(scope, op);
  }
  const Variables before = variables_;
  const Refusals refused_before = refusals_;
  std::set<std::string> written;

  const auto gather = [&](const Arguments& from) {
    Values values;
    for (const std::size_t i : changed) values.push_back(from[i].value);
    for (const std::string& name : written) values.push_back(variables_.at(name).value);
    return values;
  };
  const auto scatter = [&](const Values& values) {
    Arguments result = arguments;
    auto value = values.begin();
    for (const std::size_t i : changed) result[i] = {*value++};
    for (const std::string& name : written) variables_.at(name).value = *value++;
    return result;
  };
  const auto iterate = [&](Value, const Values& carried) -> std::optional<control::Iteration> {
    const Arguments inputs = scatter(carried);
    const Variables found = variables_;
    const Arguments outputs = call(options.body_subgraph(), inputs);
    if (!std::ranges::equal(inputs, outputs, {}, &Argument::handle, &Argument::handle))
      throw unsupported("its body exchanges variables");
    const Value again = holds_for(outputs);
    for (const auto& [name, variable] : variables_) {
      if (variable.value != value_in(found, name)) written.insert(name);
    }
    Values next = gather(outputs);
    if (!again || next.size() != carried.size() || std::ranges::count(next, Value{}) != 0)
      return std::nullopt;
    std::ranges::transform(next, carried, next.begin(), shaped_like);
    return control::Iteration{.next = next, .again = again};
  };
  for (;;) {
    const std::size_t known = written.size();
    const std::optional<Values> results = flow_.loop({}, enter, gather(arguments), iterate);
    restore(before);
    if (results) return receive(scope, file_.ints(op.outputs()), scatter(*results));
    if (written.size() == known) return stand_in(scope, op);
    refusals_ = refused_before;
  }
}

// Returns whether that was all that the CONCATENATION does.
bool Interpreter::write_to_list(Scope& scope, const fb::Operator& op, const ListWrite& slices) {
  const auto node_of = [&](const fb::Operator& part, std::initializer_list<std::size_t> inputs) {
    const Ints indices = file_.ints(part.inputs());
    std::vector<Tensor*> tensors(indices.size());
    for (const std::size_t i : inputs) tensors.at(i) = &tensor(scope, indices.at(i));
    return Node(graph_, part, tensors, {&tensor(scope, file_.ints(part.outputs()).at(0))}, ranges_);
  };
  if (!scope.lost.empty()) {
    stand_in(scope, op);
    return true;
  }
  const Value list = written_list(node_of(*slices.head, {0, 1, 2}), node_of(op, {1}),
                                  node_of(*slices.tail, {0, 1, 2}));
  if (list) bind(tensor(scope, file_.ints(op.outputs()).at(0)), list);
  return static_cast<bool>(list);
}

}  // namespace paddock::tflite
