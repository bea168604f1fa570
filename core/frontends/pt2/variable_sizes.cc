// The interpreter's part in sizes that depend on the data: which tensors have one, and whether the
// export agrees.
#include <algorithm>

#include "core/frontends/pt2/interpreter.h"

namespace paddock::pt2 {
namespace {

using aten::Length;
using aten::Padded;

Padded first_entries(const Padded& x, std::int64_t count) {
  return {aten::narrow(x.value, x.length.axis, 0, count), x.length.narrowed(0, count)};
}

// Leaves no more room than the export allows for, and no length where it rightly knows the size.
Padded as_exported(ImportContext& context, const TensorMeta& meta, Padded x) {
  ensure(std::ssize(meta.sizes) == x.value.rank(), "the result has another rank than declared");
  const auto is_open = [&](const Extent& size) { return !context.sizes.value_of(size); };
  const auto open = std::ranges::find_if(meta.sizes, is_open);
  if (open == meta.sizes.end()) {
    if (!x.length) return x;
    const std::int64_t size = *context.sizes.value_of(meta.sizes[x.length.axis]);
    const bool may_fall_short = x.length.is_doubtful && x.length.least < size;
    if (size < x.value.dim(x.length.axis)) x = first_entries(x, size);
    x.length.is_doubtful = may_fall_short;
    return may_fall_short ? x : Padded{x.value};
  }

  x.length.is_doubtful = false;
  const std::int64_t axis = open - meta.sizes.begin();
  // Axes of size 1 cannot be told apart by the shapes alone.
  if (x.length && x.length.used.dim(0) == 1 && x.value.dim(axis) == 1) x.length.axis = axis;
  if (!x.length.is_along(axis) || std::ranges::count_if(meta.sizes, is_open) > 1)
    throw aten::mixes_entries();
  const std::optional<std::int64_t> most = context.sizes.most_of(*open);
  if (!most || *most < 1 || *most >= x.value.dim(axis)) return x;
  context.assumptions.push_back(
      {aten::logical_not(aten::narrow(x.length.used, 0, *most, 1)),
       fmt::format("the model asserts that a size is at most {}", *most)});
  x.length.is_limited = true;
  return first_entries(x, *most);
}

// A result such as x ** 0 has nothing of its operand in it, but has its length.
Length length_of_like(ir::Value result, const std::vector<Padded>& operands) {
  const auto found = std::ranges::find_if(
      operands, [&](const Padded& x) { return x.length && x.value.shape() == result.shape(); });
  return found == operands.end() ? Length{} : found->length;
}

}  // namespace

aten::Object Interpreter::resolve_padded(const Argument& argument, std::vector<Padded>& operands) {
  if (const auto* items = std::get_if<Argument::List>(&argument.value)) {
    aten::Object::List objects;
    for (const Argument& item : *items) objects.push_back(resolve_padded(item, operands));
    return objects;
  }
  const Binding binding = binding_of(argument);
  const auto* tensor = std::get_if<TensorId>(&binding);
  const aten::Object object = tensor != nullptr ? context_.memory.read_padded(*tensor).value
                                                : std::get<aten::Object>(binding);
  if (const auto* value = object.as<ir::Value>())
    operands.push_back(tensor != nullptr ? context_.memory.read_padded(*tensor) : Padded{*value});
  return object;
}

bool Interpreter::execute_padded(const ExportedNode& node, const aten::Resolution& op) {
  if (!context_.memory.has_lengths() && !may_set_length(node.target)) return false;
  std::vector<aten::Call::Argument> arguments;
  std::vector<Padded> operands;
  for (const auto& [name, argument] : node.inputs) {
    if (name != "out") arguments.push_back({name, resolve_padded(argument, operands)});
  }
  const std::optional<PaddedResults> results = decompose_padded(
      {context_.graph, node.target, op.decompose, std::move(arguments), facts_of(node, op.overload),
       operands, context_.assumptions, context_.counts});
  if (!results) return false;
  for (std::size_t i = 0; i < node.results.size(); ++i) {
    if (i < results->size() && !(*results)[i].object.is_none()) {
      if (!node.results[i].empty()) bind_padded(node, op, node.results[i], (*results)[i], operands);
    } else if (is_used(node.results[i])) {
      throw unsupported("result {} of {} is not supported", i, node.target);
    }
  }
  return true;
}

void Interpreter::bind_padded(const ExportedNode& node, aten::Resolution op,
                              const std::string& name, const PaddedResult& result,
                              const std::vector<Padded>& operands) {
  const auto meta = source_.tensors.find(name);
  const auto* value = result.object.as<ir::Value>();
  if (meta == source_.tensors.end() || value == nullptr)
    return bind_result(node, op, name, result.object);
  if (op.in_place) {
    // The unused entries of out[:n] are the rest of `out`.
    const Padded& old = operands.at(0);
    const ir::Value before = aten::widen(old.value);
    return bind_result(
        node, op, name,
        Padded{aten::cast(aten::widen(*value), before.dtype()), old.length}.filled(before));
  }
  if (!is_used(name)) return;
  Padded x{*value, result.length};
  if (!x.length && !context_.sizes.values_of(meta->second.sizes))
    x.length = length_of_like(x.value, operands);
  for (const Padded& operand : operands) x.length.is_doubtful |= operand.length.is_doubtful;
  x = as_exported(context_, meta->second, x);

  Memory& memory = context_.memory;
  // x[-1] is a view to PyTorch, and has to be gathered here.
  const Binding self = op.aliasing == aten::Aliasing::Always
                           ? binding_of(node.inputs.at(0).argument)
                           : aten::Object();
  const auto* parent = std::get_if<TensorId>(&self);
  const bool is_copied = parent != nullptr && !memory.only_moves(*parent, x.value);
  if (is_copied) op.aliasing = aten::Aliasing::Never;
  bind_result(node, op, name, x.value);
  if (is_copied) {
    memory.forbid_writes(*parent);
    memory.forbid_writes(std::get<TensorId>(lookup(name)));
  }
  bind(name, memory.with_length(std::get<TensorId>(lookup(name)), x.length));
}

aten::Object Interpreter::resolve_output(const Argument& argument, const std::string& name) {
  std::vector<Padded> operands;
  aten::Object object = resolve_padded(argument, operands);
  if (object.as<ir::Value>() == nullptr || !operands[0].length) return object;
  const Padded& x = operands[0];
  if (!x.length.is_limited) throw aten::unlimited_size().at(to_string(x.length.used.origin()));
  const ir::OriginScope scope(context_.graph, x.value);
  context_.padded_outputs.push_back(name);
  return x.marked();
}

}  // namespace paddock::pt2
