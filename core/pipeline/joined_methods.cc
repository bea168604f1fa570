#include "core/pipeline/joined_methods.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/build.h"
#include "core/ir/rewrite.h"
#include "core/support/error.h"

namespace paddock {
namespace {

using ir::Value;
using ir::Values;

enum class Joining : std::uint8_t {
  Imported,  // Exports number their nodes alike, so all but the main one's get its method's name.
  Checks,    // Those of a method that is not called hold, and their names are sentences.
  Lowered,
};

class MethodJoiner {
 public:
  MethodJoiner(const Methods& methods, Joining kind) : methods_(methods), kind_(kind) {}

  ir::Graph join(const std::vector<const ir::Graph*>& graphs) && {
    for (const TensorSpec& input : methods_.signature().inputs) {
      graph_.add_input(input.name,
                       {input.type.dtype, ir::permuted(input.type.shape, input.dim_order)});
    }
    for (std::size_t method = 0; method < graphs.size(); ++method) {
      for (const ir::State& state : graphs[method]->states()) add_state(state, method);
    }
    // A quantized state takes the scale of its last source, so the main method comes last.
    std::vector<Values> outputs(graphs.size());
    for (std::size_t method = graphs.size(); method-- > 0;)
      outputs[method] = add_method(*graphs[method], method);
    for (std::size_t method = 0; method < graphs.size(); ++method) {
      for (std::size_t i = 0; const ir::Port& output : graphs[method]->outputs()) {
        graph_.add_output(
            kind_ == Joining::Checks ? output.name : methods_[method].name + "." + output.name,
            outputs[method][i++]);
      }
    }
    return std::move(graph_);
  }

 private:
  void add_state(const ir::State& state, std::size_t method) {
    const auto [known, is_new] =
        states_.try_emplace(state.name, graph_.states().size(), methods_[method].name);
    if (is_new) {
      const ir::OriginScope scope(graph_, state.current);
      graph_.add_state(unlike_any_input(state.name), state.initial);
      return;
    }
    const auto& [index, first_method] = known->second;
    const ir::Tensor& initial = graph_.states()[index].initial;
    if (initial == state.initial) return;
    throw bad_input("the methods {} and {} share the buffer {}, but give it different {}",
                    first_method, methods_[method].name, state.name,
                    initial.type() == state.initial.type() ? "values" : "shapes or dtypes")
        .remedy("Export all methods from one module, and do not run it in between.");
  }

  // A plan knows a state by its name, which must be the same in every method.
  std::string unlike_any_input(std::string name) const {
    for (std::size_t method = 0; method < methods_.size(); ++method) {
      if (std::ranges::count(methods_[method].signature.inputs, name, &TensorSpec::name) > 0)
        return name + ".state";
    }
    return name;
  }

  // Returns, by the id of each of its nodes, the copy.
  Values copy_nodes(const ir::Graph& source, std::size_t method) {
    Values copies(source.size());
    for (std::size_t i = methods_.inputs(method).first; const ir::Port& input : source.inputs())
      copies[input.value.id()] = graph_.inputs()[i++].value;
    for (const ir::State& state : source.states())
      copies[state.current.id()] = graph_.states()[states_.at(state.name).first].current;
    for (const Value node : source.nodes()) {
      if (node.is(ir::kInput)) continue;
      Values operands;
      for (const Value operand : node.operands()) operands.push_back(copies[operand.id()]);
      ir::Origin origin = node.origin();
      if (kind_ == Joining::Imported && method > 0 && !origin.node.empty())
        origin.node.insert(0, methods_[method].name + ".");
      const ir::OriginScope scope(graph_, std::move(origin));
      // Loops of two methods must not be taken for one.
      copies[node.id()] =
          node.is(control::kLoop)
              ? graph_.add(node.op(), std::move(operands),
                           node.attributes().with("id", static_cast<std::int64_t>(graph_.size())))
              : graph_.add_like(node, std::move(operands));
    }
    return copies;
  }

  // Returns its outputs.
  Values add_method(const ir::Graph& source, std::size_t method) {
    const Values copies = copy_nodes(source, method);
    const ir::OriginScope scope(graph_, ir::Origin{.node = methods_[method].name});
    Values outputs;
    Values idle;
    Values called;
    for (const ir::Port& port : source.outputs()) {
      const Value output = outputs.emplace_back(copies[port.value.id()]);
      // A branch of ATen cannot hold a dtype that only ports have.
      const bool is_for_port = aten::only_for_io(output.dtype());
      const Value value = is_for_port && output.is(aten::kToCopy) ? output.operand(0) : output;
      called.push_back(value);
      idle.push_back(is_for_port && value.operands().empty()
                         ? value
                         : graph_.constant(ir::Tensor::filled(value.dtype(), value.shape(),
                                                              kind_ == Joining::Checks ? 1 : 0)));
    }
    std::vector<std::size_t> written;
    for (const ir::State& state : source.states()) {
      if (state.next == state.current) continue;
      written.push_back(states_.at(state.name).first);
      called.push_back(copies[state.next.id()]);
      idle.push_back(graph_.states()[written.back()].next);
    }
    const Values results = control::branch(graph_.inputs()[method].value, idle, called);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = outputs[i] == called[i] ? results[i] : graph_.add_like(outputs[i], {results[i]});
    for (std::size_t i = 0; i < written.size(); ++i)
      graph_.update_state(written[i], results[outputs.size() + i]);
    return outputs;
  }

  const Methods& methods_;
  Joining kind_;
  ir::Graph graph_;
  // By name: its index, and the first method that has it.
  std::map<std::string, std::pair<std::size_t, std::string>> states_;
};

// Replaces each method's branch by the side that it takes when one method is called.
class MethodChooser {
 public:
  MethodChooser(const ir::Graph& joined, const Methods& methods, std::size_t method)
      : flags_(std::span(joined.inputs()).first(methods.size())), own_(flags_[method].value) {}

  Value operator()(ir::Graph& target, Value node, Values operands) const {
    if (is_slot(node)) {
      const control::Branch branch(operands[0]);
      const bool is_called = control::Branch(node.operand(0)).condition == own_;
      return (is_called ? branch.if_false : branch.if_true)[control::slot_of(node)];
    }
    // The slots are gone, so nothing is rounded for them, and a state that is not written stays.
    if (dequantizes_slot(node) && only_rounds(unaliased(operands[0])))
      return unaliased(operands[0]).operand(0);
    if (node.is(aten::kQuantize)) {
      Value reals = operands[0];
      while (reals.is(aten::kBarrier)) reals = reals.operand(0);
      if (reals.is(aten::kDequantize) && reals.operand(0).type() == node.type())
        return reals.operand(0);
    }
    if (node.is(aten::kAlias) && unaliased(operands[0]).type() == node.type() &&
        unaliased(operands[0]).is(ir::kInput))
      return unaliased(operands[0]);
    return target.add_like(node, std::move(operands));
  }

 private:
  static Value unaliased(Value value) {
    while (value.is(aten::kAlias)) value = value.operand(0);
    return value;
  }

  // Any other quantize node is what makes the operation before it an integer one.
  static bool only_rounds(Value node) {
    return node.is(aten::kQuantize) && is_any(node.operand(0), {&aten::kBarrier, &aten::kDequantize,
                                                                &ir::kConstant, &ir::kInput});
  }

  bool is_slot(Value node) const {
    return node.is(control::kResult) && node.operand(0).is(control::kBranch) &&
           std::ranges::count(flags_, control::Branch(node.operand(0)).condition,
                              &ir::Port::value) > 0;
  }

  bool dequantizes_slot(Value node) const {
    return node.is(aten::kDequantize) && is_slot(unaliased(node.operand(0)));
  }

  std::span<const ir::Port> flags_;
  Value own_;
};

// A check may read a state, which a method that has no checks of its own still changes.
InputConstraints join_constraints(const Methods& methods,
                                  const std::vector<ImportedMethod>& parts) {
  InputConstraints joined{.ranges = std::vector<std::optional<ValueRange>>(parts.size())};
  std::vector<ir::Graph> without_checks(parts.size());
  std::vector<const ir::Graph*> graphs;
  bool has_checks = false;
  for (const auto& [name, part] : parts) {
    const auto& [checks, ranges] = part.constraints;
    joined.ranges.insert(joined.ranges.end(), ranges.begin(), ranges.end());
    has_checks |= !checks.outputs().empty();
    ir::Graph& updates = without_checks[graphs.size()];
    if (checks.outputs().empty()) updates = ir::with_ports(part.graph, part.graph.inputs(), {});
    graphs.push_back(checks.outputs().empty() ? &updates : &checks);
  }
  if (has_checks) joined.checks = MethodJoiner(methods, Joining::Checks).join(graphs);
  return joined;
}

// Wrappers that hold a module under different names give its buffers different names too.
void note_private_states(const std::vector<ImportedMethod>& parts,
                         std::vector<std::string>& notes) {
  std::multiset<std::string> names;
  for (const auto& [method, part] : parts) {
    for (const ir::State& state : part.graph.states()) names.insert(state.name);
  }
  for (const auto& [method, part] : parts) {
    const auto is_private = [&](const ir::State& state) { return names.count(state.name) == 1; };
    const std::vector<ir::State>& states = part.graph.states();
    if (states.empty() || parts.size() == 1 || !std::ranges::all_of(states, is_private)) continue;
    notes.push_back(
        fmt::format("The method {} shares no state: no other method has a buffer named {}.", method,
                    states.front().name));
  }
}

}  // namespace

Methods methods_of(const ImportedModel& model) {
  std::vector<MethodSpec> specs;
  for (const auto& [name, part] : model.methods) specs.push_back({name, part.signature});
  return Methods(std::move(specs));
}

ImportedModel join_imported(const ImportedModel& model) {
  const Methods methods = methods_of(model);
  ImportedModel joined{.signature = methods.signature(), .notes = model.notes};
  if (joined.signature.outputs.empty()) throw bad_input("no method of the model returns a tensor");
  std::vector<const ir::Graph*> graphs;
  for (const auto& [name, part] : model.methods) {
    graphs.push_back(&part.graph);
    joined.notes.insert(joined.notes.end(), part.notes.begin(), part.notes.end());
  }
  joined.graph = MethodJoiner(methods, Joining::Imported).join(graphs);
  joined.constraints = join_constraints(methods, model.methods);
  note_private_states(model.methods, joined.notes);
  return joined;
}

ir::Graph join_lowered(const Methods& methods, std::span<const ir::Graph> graphs) {
  std::vector<const ir::Graph*> parts;
  for (const ir::Graph& graph : graphs) parts.push_back(&graph);
  return MethodJoiner(methods, Joining::Lowered).join(parts);
}

ir::Graph method_graph(const ir::Graph& joined, const Methods& methods, std::size_t method) {
  const ir::Graph chosen = ir::rebuild(joined, MethodChooser(joined, methods, method));
  const Signature& signature = methods[method].signature;
  std::vector<ir::Port> inputs = items_at(chosen.inputs(), methods.inputs(method));
  std::vector<ir::Port> outputs = items_at(chosen.outputs(), methods.outputs(method));
  Values results;
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].name = signature.inputs[i].name;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].name = signature.outputs[i].name;
    results.push_back(outputs[i].value);
  }
  for (const ir::State& state : chosen.states()) results.push_back(state.next);
  for (const Value node : ir::ancestors(results)) {
    ensure(!node.is(ir::kInput) || std::ranges::count(inputs, node, &ir::Port::value) > 0 ||
               std::ranges::count(chosen.states(), node, &ir::State::current) > 0,
           "the method {} depends on an input of another", methods[method].name);
  }
  return ir::with_ports(chosen, inputs, outputs);
}

}  // namespace paddock
