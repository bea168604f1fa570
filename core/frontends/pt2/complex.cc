#include "core/frontends/pt2/complex.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"
#include "core/transforms/decompose/complex.h"

namespace paddock::pt2 {

void see_as_pairs(TensorMeta& meta) {
  const auto double_it = [](Extent& extent) {
    if (extent.traced)
      extent.traced = 2 * std::clamp(*extent.traced, -INT64_MAX / 2, INT64_MAX / 2);
    if (!extent.expression.empty()) extent.expression = fmt::format("2*({})", extent.expression);
  };
  std::ranges::for_each(meta.strides, double_it);
  double_it(meta.offset);
  meta.sizes.push_back({2});
  meta.strides.push_back({1});
  meta.is_complex = true;
}

ComplexMarks::ComplexMarks(ir::Graph& graph, const ExportedGraph& source, const ExportedNode& node)
    : graph_(graph), source_(source), node_(node), first_(graph.size()) {
  for (const NamedArgument& input : node.inputs) has_any_ |= is_complex(input.argument);
  for (const std::string& name : node.results) has_any_ |= is_complex(name);
  if (has_any_ && !aten::takes_complex(node.target)) {
    const std::string_view prefix = "torch.ops.";
    throw unsupported("the operator {} takes no complex tensors",
                      node.target.substr(node.target.starts_with(prefix) ? prefix.size() : 0))
        .remedy("Apply it to .real and .imag, or to .abs() and .angle().");
  }
}

aten::Object ComplexMarks::marked(const Argument& argument, const aten::Object& value) const {
  if (!has_any_ || !is_complex(argument)) return value;
  if (const auto* number = std::get_if<ComplexNumber>(&argument.value)) {
    return aten::marked(graph_.constant(ir::Tensor::from_reals(
        ir::Dtype::Float32, {2}, std::array{number->real, number->imaginary})));
  }
  if (const auto* items = std::get_if<Argument::List>(&argument.value)) {
    aten::Object::List all = *value.as<aten::Object::List>();
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = marked((*items)[i], all[i]);
    return all;
  }
  ensure(value.as<ir::Value>() != nullptr, "a complex argument is no tensor");
  return aten::marked(*value.as<ir::Value>());
}

aten::Object ComplexMarks::unmarked(const aten::Object& results) const {
  const auto at = [&](std::size_t i, const aten::Object& result) -> aten::Object {
    if (result.as<ir::Value>() == nullptr) return result;
    return aten::unmarked(*result.as<ir::Value>(), first_,
                          i < node_.results.size() && is_complex(node_.results[i]));
  };
  if (!has_any_) return results;
  if (results.as<aten::Object::List>() == nullptr) return at(0, results);
  aten::Object::List all = *results.as<aten::Object::List>();
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = at(i, all[i]);
  return all;
}

bool ComplexMarks::is_complex(const std::string& name) const {
  const auto meta = source_.tensors.find(name);
  return meta != source_.tensors.end() && meta->second.is_complex;
}

bool ComplexMarks::is_complex(const Argument& argument) const {
  if (const auto* reference = std::get_if<Reference>(&argument.value))
    return is_complex(reference->name);
  if (const auto* items = std::get_if<Argument::List>(&argument.value))
    return std::ranges::any_of(*items, [&](const Argument& item) { return is_complex(item); });
  return std::holds_alternative<ComplexNumber>(argument.value);
}

}  // namespace paddock::pt2
