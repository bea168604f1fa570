// Going on past a refused node, so that one error can list every operator that must be refused.
//
// New inputs stand in for its results. A result that cannot have one stays unbound: its readers
// then fail, which counts for nothing unless their operator is itself unknown.
#include <algorithm>

#include "core/frontends/pt2/interpreter.h"
#include "core/frontends/pt2/unknown_operator.h"
#include "core/transforms/lower/constants.h"

namespace paddock::pt2 {

void Interpreter::refuse(const ExportedNode& node, Error error) {
  if (error.kind() == ErrorKind::Unsupported) {
    context_.refusals.add(std::string(short_name(node.target)), node.origin, error);
  } else if (context_.refusals.empty()) {
    throw std::move(error);
  }

  for (const NamedArgument& input : node.inputs) {
    const auto* body = std::get_if<std::shared_ptr<const ExportedGraph>>(&input.argument.value);
    if (body == nullptr || context_.visited.contains(body->get())) continue;
    Interpreter inner(context_, **body);
    for (const Argument& parameter : (*body)->inputs) {
      if (const auto* reference = std::get_if<Reference>(&parameter.value))
        inner.stand_in(reference->name);
    }
    inner.run();
  }
  // An input in the place of a constant could get a sound node refused.
  if (std::ranges::any_of(node.inputs, [&](const auto& input) { return varies(input.argument); })) {
    for (const std::string& name : node.results) stand_in(name);
  }
}

bool Interpreter::varies(const Argument& argument) {
  if (const auto* items = std::get_if<Argument::List>(&argument.value))
    return std::ranges::any_of(*items, [&](const Argument& item) { return varies(item); });
  const auto* reference = std::get_if<Reference>(&argument.value);
  if (reference == nullptr || !bindings_.contains(reference->name)) return false;
  std::vector<aten::Padded> operands;
  const aten::Object object = resolve_padded(argument, operands);
  return object.as<ir::Value>() != nullptr &&
         !lower::is_constant_expression(*object.as<ir::Value>());
}

void Interpreter::stand_in(const std::string& name) {
  const auto meta = source_.tensors.find(name);
  if (meta == source_.tensors.end() || !meta->second.dtype) return;
  const std::optional<ir::Shape> shape = context_.sizes.values_of(meta->second.sizes);
  if (!shape) return;
  const ir::Type type{aten::working_dtype(*meta->second.dtype), *shape};
  const std::string unique = fmt::format("stand_in_{}", context_.graph.size());
  bind(name, context_.memory.add_storage(context_.graph.add_input(unique, type)));
}

}  // namespace paddock::pt2
