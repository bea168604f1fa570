#include "core/frontends/pt2/higher_order.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

using Binding = Interpreter::Binding;
using ir::Value;
using ir::Values;

BindingList followed_by(BindingList first, const BindingList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A subgraph gets tensors of its own, so that what it writes can be handed on through slots.
class ControlNode {
 public:
  ControlNode(ImportContext& context, Interpreter& outer, const ExportedNode& node)
      : context_(context), memory_(context.memory), outer_(outer), node_(node) {}

  // (condition, if true, if false, operands)
  BindingList cond() {
    const Value condition = value_of(outer_.binding_of(node_.inputs.at(0).argument));
    const BindingList operands = list_at(3);
    if (const std::optional<bool> known = known_condition(condition))
      return run(*known ? 1 : 2, operands);

    const std::array copies{copies_of(operands), copies_of(operands)};
    std::array<BindingList, 2> outputs;
    std::set<std::size_t> written;
    for (const std::size_t side : {0, 1}) {
      context_.flow.side(condition, side == 0,
                         [&] { outputs[side] = run(1 + side, copies[side]); });
      written.merge(written_among(copies[side]));
    }
    const auto results_of = [&](std::size_t side) {
      return values_of(followed_by(picked(copies[side], written), outputs[side]));
    };
    const Values results = context_.flow.branch(condition, results_of(0), results_of(1));
    return bound_like(outputs[0], write_back(operands, written, results));
  }

  // (condition, body, carried, captured)
  BindingList while_loop() {
    const auto holds_for = [&](const BindingList& carried, const BindingList& captured) {
      return value_of(run(0, followed_by(carried, captured)).at(0));
    };
    const BindingList initial = list_at(2);
    const BindingList all_captured = list_at(3);
    return loop({}, holds_for(initial, all_captured), initial, all_captured,
                [&](Value, const BindingList& carried, const BindingList& captured) {
                  const BindingList next = run(1, followed_by(carried, captured));
                  return control::Iteration{.next = values_of(next),
                                            .again = holds_for(next, captured)};
                });
  }

  // (body, carried, sequences, captured)
  BindingList scan() { return over_sequences(list_at(1), list_at(2), list_at(3)); }
  // (body, sequences, captured)
  BindingList map() { return over_sequences({}, list_at(1), list_at(2)); }

 private:
  using Step = std::function<control::Iteration(Value number, const BindingList& carried,
                                                const BindingList& captured)>;

  BindingList over_sequences(const BindingList& initial, const BindingList& sequences,
                             const BindingList& all_captured) {
    const Values rows = values_of(sequences);
    const std::int64_t steps = rows.at(0).dim(0);
    for (const Value sequence : rows) ensure(sequence.dim(0) == steps, "the lengths differ");
    const auto step = [&](Value number, const BindingList& carried, const BindingList& captured) {
      BindingList items;
      for (const Value sequence : rows) {
        const Value item = aten::squeeze(aten::index_select(sequence, 0, number), {0});
        items.emplace_back(memory_.add_storage(item));
      }
      const Values outputs = values_of(run(0, followed_by(followed_by(carried, items), captured)));
      require_unwritten(items);
      ensure(outputs.size() >= carried.size(), "the body returns too few values");
      const auto split = outputs.begin() + std::ssize(carried);
      return control::Iteration{{outputs.begin(), split}, {split, outputs.end()}};
    };
    return loop(aten::scalar(context_.graph, ir::Dtype::Int32, static_cast<double>(steps)), {},
                initial, all_captured, step);
  }

  // A captured tensor is carried too, once an attempt has seen it written.
  BindingList loop(Value limit, Value enter, const BindingList& initial,
                   const BindingList& captured, const Step& step) {
    std::set<std::size_t> written;
    const auto body = [&](Value number, const Values& values) -> std::optional<control::Iteration> {
      BindingList copies = copies_of(captured);
      auto value = values.begin();
      for (const std::size_t i : written) copies[i] = memory_.add_storage(*value++);
      const BindingList carried = bound_like(initial, {value, values.end()});
      control::Iteration made = step(number, carried, copies);
      require_unwritten(carried);
      const std::size_t known = written.size();
      written.merge(written_among(copies));
      if (written.size() > known) return std::nullopt;
      const Values contents = values_of(picked(copies, written));
      made.next.insert(made.next.begin(), contents.begin(), contents.end());
      return made;
    };
    for (;;) {
      const Values start = values_of(followed_by(picked(captured, written), initial));
      if (const std::optional<Values> results = context_.flow.loop(limit, enter, start, body))
        return bound_like(initial, write_back(captured, written, *results));
    }
  }

  BindingList run(std::size_t position, const BindingList& inputs) {
    return run_subgraph(context_, subgraph_at(node_, position), inputs);
  }

  BindingList list_at(std::size_t position) {
    const auto* items = std::get_if<Argument::List>(&node_.inputs.at(position).argument.value);
    ensure(items != nullptr, "argument {} is no list", position);
    BindingList bindings;
    for (const Argument& item : *items) bindings.push_back(outer_.binding_of(item));
    return bindings;
  }

  // A number has rank 0, and None no elements.
  Value value_of(const Binding& binding) {
    if (const auto* tensor = std::get_if<TensorId>(&binding))
      return aten::widen(memory_.read(*tensor));
    const auto& object = std::get<aten::Object>(binding);
    if (object.is_none()) return context_.graph.constant({ir::Dtype::Bool, {0}, {}});
    return aten::Call(context_.graph, {{"value", object}}, {}, context_.assumptions).self();
  }

  Values values_of(const BindingList& bindings) {
    Values values;
    for (const Binding& binding : bindings) values.push_back(value_of(binding));
    return values;
  }

  // Each is a number where `kinds` has one, and otherwise a tensor.
  BindingList bound_like(const BindingList& kinds, const Values& values) {
    BindingList bindings;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool is_number = i < kinds.size() && std::holds_alternative<aten::Object>(kinds[i]);
      bindings.push_back(is_number ? Binding(values[i]) : memory_.add_storage(values[i]));
    }
    return bindings;
  }

  BindingList copies_of(BindingList bindings) {
    for (Binding& binding : bindings) {
      if (auto* tensor = std::get_if<TensorId>(&binding))
        *tensor = memory_.add_storage(memory_.read(*tensor));
    }
    return bindings;
  }

  static BindingList picked(const BindingList& bindings, const std::set<std::size_t>& positions) {
    BindingList result;
    for (const std::size_t position : positions) result.push_back(bindings[position]);
    return result;
  }

  std::set<std::size_t> written_among(const BindingList& copies) const {
    std::set<std::size_t> written;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      const auto* tensor = std::get_if<TensorId>(&copies[i]);
      if (tensor != nullptr && memory_.was_written(*tensor)) written.insert(i);
    }
    return written;
  }

  void require_unwritten(const BindingList& arguments) const {
    if (written_among(arguments).empty()) return;
    throw unsupported("the body of the loop writes to its argument")
        .remedy("Call .clone() on the argument first.");
  }

  // Takes the first of the results, and returns the rest.
  Values write_back(const BindingList& operands, const std::set<std::size_t>& written,
                    const Values& results) {
    auto result = results.begin();
    for (const std::size_t i : written) {
      const TensorId tensor = std::get<TensorId>(operands[i]);
      const auto is_alias = [&](const Binding& operand) {
        const auto* other = std::get_if<TensorId>(&operand);
        return other != nullptr && memory_.share_storage(tensor, *other);
      };
      if (std::ranges::count_if(operands, is_alias) > 1) {
        throw unsupported("a subgraph writes to a tensor of which it has two views")
            .remedy("Pass the tensor once, and take the views inside.");
      }
      memory_.write(tensor, *result++);
    }
    return {result, results.end()};
  }

  ImportContext& context_;
  Memory& memory_;
  Interpreter& outer_;
  const ExportedNode& node_;
};

using ControlOperator = BindingList (ControlNode::*)();

ControlOperator find_control_operator(std::string_view target) {
  if (target == "torch.ops.higher_order.cond") return &ControlNode::cond;
  if (target == "torch.ops.higher_order.while_loop") return &ControlNode::while_loop;
  if (target == "torch.ops.higher_order.scan") return &ControlNode::scan;
  return target == "torch.ops.higher_order.map_impl" ? &ControlNode::map : nullptr;
}

}  // namespace

const ExportedGraph& subgraph_at(const ExportedNode& node, std::size_t position) {
  const auto* graph =
      position < node.inputs.size()
          ? std::get_if<std::shared_ptr<const ExportedGraph>>(&node.inputs[position].argument.value)
          : nullptr;
  ensure(graph != nullptr, "the node has no subgraph");
  return **graph;
}

BindingList run_subgraph(ImportContext& context, const ExportedGraph& graph,
                         const BindingList& inputs) {
  ensure(inputs.size() == graph.inputs.size(), "the subgraph takes other arguments");
  Interpreter inner(context, graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto* reference = std::get_if<Reference>(&graph.inputs[i].value))
      inner.bind(reference->name, inputs[i]);
  }
  inner.run();
  BindingList outputs;
  for (const Argument& output : graph.outputs) outputs.push_back(inner.binding_of(output));
  return outputs;
}

bool is_control_flow(std::string_view target) { return find_control_operator(target) != nullptr; }

BindingList run_control_flow(ImportContext& context, Interpreter& outer, const ExportedNode& node) {
  ControlNode control(context, outer, node);
  return (control.*find_control_operator(node.target))();
}

}  // namespace paddock::pt2
