#include "core/frontends/pt2/interpreter.h"

#include <algorithm>

#include "core/frontends/assumptions.h"
#include "core/frontends/pt2/complex.h"
#include "core/frontends/pt2/higher_order.h"
#include "core/frontends/pt2/unknown_operator.h"
#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

using aten::Aliasing;
using aten::Object;
using ir::Value;

const std::string* referenced_name(const Argument& argument) {
  const auto* reference = std::get_if<Reference>(&argument.value);
  return reference != nullptr ? &reference->name : nullptr;
}

const Argument* argument_named(const ExportedNode& node, std::string_view name) {
  const auto found = std::ranges::find(node.inputs, name, &NamedArgument::name);
  return found == node.inputs.end() ? nullptr : &found->argument;
}

}  // namespace

ir::Dtype declared_dtype(const TensorMeta& meta) {
  if (!meta.dtype) {
    throw unsupported("float8 and wide unsigned tensors are not supported")
        .remedy("Use float32, int32 or int64 in their place.");
  }
  return *meta.dtype;
}

Interpreter::Interpreter(ImportContext& context, const ExportedGraph& source)
    : context_(context), source_(source) {
  for (const ExportedNode& node : source.nodes) {
    for (const NamedArgument& input : node.inputs) note_uses(input.argument);
  }
  for (const Argument& output : source.outputs) note_uses(output);
}

void Interpreter::note_uses(const Argument& argument) {
  if (const std::string* name = referenced_name(argument)) used_.insert(*name);
  if (const auto* items = std::get_if<Argument::List>(&argument.value)) {
    for (const Argument& item : *items) note_uses(item);
  }
}

void Interpreter::bind(const std::string& name, Binding binding) {
  bindings_.insert_or_assign(name, std::move(binding));
}

const Interpreter::Binding& Interpreter::lookup(const std::string& name) const {
  const auto found = bindings_.find(name);
  if (found == bindings_.end()) throw bad_input("the graph uses {} without defining it", name);
  return found->second;
}

Interpreter::Binding Interpreter::binding_of(const Argument& argument) {
  const std::string* name = referenced_name(argument);
  return name != nullptr ? lookup(*name) : resolve(argument);
}

Object Interpreter::resolve(const Argument& argument) {
  const auto convert = [&]<typename T>(const T& value) -> Object {
    if constexpr (std::is_same_v<T, Reference>) {
      const Binding& binding = lookup(value.name);
      const auto* tensor = std::get_if<TensorId>(&binding);
      return tensor != nullptr ? context_.memory.read(*tensor) : std::get<Object>(binding);
    } else if constexpr (std::is_same_v<T, Argument::List>) {
      Object::List items;
      for (const Argument& item : value) items.push_back(resolve(item));
      return items;
    } else if constexpr (std::is_convertible_v<T, Object>) {
      return value;
    } else {
      return {};
    }
  };
  return std::visit(convert, argument.value);
}

void Interpreter::run() {
  context_.visited.insert(&source_);
  for (const ExportedNode& node : source_.nodes) {
    const ir::OriginScope scope(context_.graph, node.origin);
    first_new_node_ = context_.graph.size();
    const std::size_t assumed_before = context_.assumptions.size();
    try {
      execute(node);
    } catch (Error& error) {
      refuse(node, std::move(error).blame_input().at(to_string(node.origin)));
    }
    for (aten::Assumption& assumption : std::span(context_.assumptions).subspan(assumed_before)) {
      assumption.otherwise += " at " + to_string(node.origin);
    }
  }
}

void Interpreter::execute(const ExportedNode& node) {
  if (node.target == "torch.ops.higher_order.wrap_with_set_grad_enabled")
    return inline_subgraph(node, 1);
  // Floats are computed in float32 whatever their dtype, so autocast has nothing to change.
  if (node.target == "torch.ops.higher_order.wrap_with_autocast") return inline_subgraph(node, 4);
  if (is_control_flow(node.target))
    return bind_results(node, run_control_flow(context_, *this, node));
  const std::optional<aten::Resolution> op = aten::find_operator(node.target);
  if (!op) throw unknown_operator(node.target);
  if (execute_padded(node, *op)) return;

  const ComplexMarks complex(context_.graph, source_, node);
  std::vector<aten::Call::Argument> arguments;
  for (const auto& [name, argument] : node.inputs) {
    if (name != "out") arguments.push_back({name, complex.marked(argument, resolve(argument))});
  }
  aten::Call call(context_.graph, std::move(arguments), facts_of(node, op->overload),
                  context_.assumptions);
  const Object result = complex.unmarked(op->decompose(call));
  call.require_all_read();

  const auto* list = result.as<Object::List>();
  const std::span<const Object> results =
      list != nullptr ? std::span(*list) : std::span(&result, 1);
  for (std::size_t i = 0; i < node.results.size(); ++i) {
    const std::string& name = node.results[i];
    if (i < results.size() && !results[i].is_none()) {
      if (!name.empty()) bind_result(node, *op, name, results[i]);
    } else if (is_used(name)) {
      throw unsupported("result {} of {} is not supported", i, node.target);
    }
  }
}

// The arguments after the subgraph are its inputs.
void Interpreter::inline_subgraph(const ExportedNode& node, std::size_t position) {
  const ExportedGraph& body = subgraph_at(node, position);
  BindingList inputs;
  for (const NamedArgument& input : std::span(node.inputs).subspan(position + 1))
    inputs.push_back(binding_of(input.argument));
  bind_results(node, run_subgraph(context_, body, inputs));
}

void Interpreter::bind_results(const ExportedNode& node, const std::vector<Binding>& results) {
  for (std::size_t i = 0; i < std::min(node.results.size(), results.size()); ++i)
    bind(node.results[i], results[i]);
}

aten::Call::Facts Interpreter::facts_of(const ExportedNode& node, std::string_view overload) const {
  aten::Call::Facts facts{.overload = overload, .most_unrolled = context_.most_unrolled};
  if (!node.results.empty()) {
    if (const auto meta = source_.tensors.find(node.results[0]); meta != source_.tensors.end()) {
      facts.result_dtype = declared_dtype(meta->second);
    }
    facts.uses_later_results = std::any_of(node.results.begin() + 1, node.results.end(),
                                           [&](const std::string& name) { return is_used(name); });
  }
  const std::string* self =
      node.inputs.empty() ? nullptr : referenced_name(node.inputs[0].argument);
  if (const auto meta = self != nullptr ? source_.tensors.find(*self) : source_.tensors.end();
      meta != source_.tensors.end()) {
    facts.self_dtype = meta->second.dtype;
    facts.self_view = context_.sizes.view_of(meta->second);
  }
  return facts;
}

void Interpreter::bind_result(const ExportedNode& node, const aten::Resolution& op,
                              const std::string& name, const Object& result) {
  const auto meta = source_.tensors.find(name);
  if (meta == source_.tensors.end()) return bind(name, pinned(name, result));
  const Argument* destination =
      op.in_place ? &node.inputs.at(0).argument : argument_named(node, "out");
  if (destination == nullptr && !is_used(name)) return;
  ensure(result.as<Value>() != nullptr, "the result {} is no tensor", name);
  const Value value = as_declared(op, meta->second, *result.as<Value>());
  if (destination == nullptr)
    return bind(name, op.aliasing == Aliasing::IfOnlyMoved
                          ? view_of_list_item(node, name, value)
                          : view_or_copy(node, op.aliasing, meta->second, value));

  const Binding written = binding_of(*destination);
  const auto* tensor = std::get_if<TensorId>(&written);
  ensure(tensor != nullptr, "the node writes to something that is no tensor");
  if (context_.memory.read_padded(*tensor).value.shape() != value.shape())
    throw unsupported("the result resizes the tensor that it is written to");
  context_.memory.write(*tensor, aten::widen(value));
  bind(name, *tensor);
}

// The export declares every result, so a decomposition that disagrees with PyTorch is caught here.
Value Interpreter::as_declared(const aten::Resolution& op, const TensorMeta& meta,
                               Value result) const {
  if (const std::optional<ir::Shape> shape = context_.sizes.values_of(meta.sizes);
      shape && *shape != result.shape()) {
    throw unsupported("the result has shape {}, but the export says {}",
                      ir::to_string(result.shape()), ir::to_string(*shape));
  }
  const ir::Dtype dtype = declared_dtype(meta);
  if (result.type().quantization) return result;
  result = aten::cast(result, aten::working_dtype(dtype));
  if (dtype == ir::Dtype::Int64) {
    for (const Value fits : int32_range_checks(result, first_new_node_))
      context_.assumptions.push_back(
          {fits, "an int64 result is beyond int32, in which it is computed"});
  }
  return op.computes ? aten::wrap_to(result, dtype) : result;
}

TensorId Interpreter::view_or_copy(const ExportedNode& node, Aliasing aliasing,
                                   const TensorMeta& meta, Value result) {
  Memory& memory = context_.memory;
  const std::string* self =
      aliasing == Aliasing::Never ? nullptr : referenced_name(node.inputs.at(0).argument);
  const auto* parent = self != nullptr ? std::get_if<TensorId>(&lookup(*self)) : nullptr;
  if (parent == nullptr) return memory.add_storage(result);
  if (aliasing == Aliasing::Always) return memory.add_view(*parent, result);

  const Argument* copy = argument_named(node, "copy");
  const TensorMeta& before = meta_of(source_, *self);
  if (before.dtype != meta.dtype || (copy != nullptr && resolve(*copy).number() == 1))
    return memory.add_storage(result);
  const std::optional<aten::StorageView> from = context_.sizes.view_of(before);
  const std::optional<aten::StorageView> to = context_.sizes.view_of(meta);
  if (!from || !to) memory.forbid_writes(*parent);
  return !from || !to || laid_out_alike(*from, *to) ? memory.add_view(*parent, result)
                                                    : memory.add_storage(result);
}

TensorId Interpreter::view_of_list_item(const ExportedNode& node, const std::string& name,
                                        Value result) {
  const Argument* tensors = argument_named(node, "tensors");
  const auto* items = tensors != nullptr ? std::get_if<Argument::List>(&tensors->value) : nullptr;
  ensure(items != nullptr, "the node has no list of tensors");
  const Binding item =
      binding_of(items->at(std::ranges::find(node.results, name) - node.results.begin()));
  const auto* parent = std::get_if<TensorId>(&item);
  Memory& memory = context_.memory;
  return parent != nullptr && memory.only_moves(*parent, result) ? memory.add_view(*parent, result)
                                                                 : memory.add_storage(result);
}

// An item of the data that the export's assertions have pinned to one value is a constant.
Object Interpreter::pinned(const std::string& name, const Object& number) {
  const auto* item = number.as<Value>();
  const auto symbol = source_.symbols.find(name);
  if (item == nullptr || symbol == source_.symbols.end()) return number;
  const std::optional<std::int64_t> value = context_.sizes.value_of(symbol->second);
  if (!value) return number;
  context_.assumptions.push_back({aten::eq(*item, static_cast<double>(*value)),
                                  fmt::format("the model asserts that {} is {}", name, *value)});
  return *value;
}

}  // namespace paddock::pt2
