#include "core/frontends/onnx/node.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::onnx {

Results::Results(const Values& values) {
  for (const Value value : values) items.emplace_back(Operand{value});
}

Node::Node(const NodeDef& definition, Attributes attributes, std::vector<Binding> inputs,
           std::int64_t opset, Context context)
    : definition_(definition),
      attributes_(std::move(attributes)),
      inputs_(std::move(inputs)),
      opset_(opset),
      context_(context) {}

bool Node::wants(std::size_t output) const {
  return output < output_count() && !definition_.outputs[output].empty();
}

bool Node::has(std::size_t input) const {
  return input < inputs_.size() && !std::holds_alternative<std::monostate>(inputs_[input]);
}

bool Node::has_unusable(std::size_t input) const {
  return has(input) && std::holds_alternative<Unusable>(inputs_[input]);
}

const Binding& Node::binding(std::size_t input) const {
  if (!has(input)) throw bad_input("the node lacks its input {}", input);
  if (const auto* unusable = std::get_if<Unusable>(&inputs_[input]))
    throw unsupported("{}", unusable->reason);
  return inputs_[input];
}

const Operand& Node::operand(std::size_t input) const {
  const auto* operand = std::get_if<Operand>(&binding(input));
  if (operand == nullptr) throw bad_input("{} is no tensor", definition_.inputs[input]);
  return *operand;
}

const Sequence& Node::sequence(std::size_t input) const {
  const auto* sequence = std::get_if<Sequence>(&binding(input));
  if (sequence == nullptr) throw bad_input("{} is no sequence", definition_.inputs[input]);
  return *sequence;
}

Value Node::input(std::size_t input) {
  const Operand& given = operand(input);
  has_read_saturated_ |= given.is_saturated;
  has_read_empty_ |= given.value.type().elements() == 0;
  return given.numbers();
}

Values Node::inputs() {
  Values values{input(0)};
  for (std::size_t i = 1; i < input_count(); ++i) values.push_back(input(i));
  return values;
}

Value Node::number(std::size_t index) {
  const Value x = input(index);
  if (x.dtype() == Dtype::Bool) throw bad_input("{} is bool", definition_.inputs[index]);
  return x;
}

ir::Tensor Node::known(std::size_t input) {
  std::optional<ir::Tensor> data = context_.settings.value_of(operand(input).numbers());
  if (!data) {
    throw unsupported("{} depends on the data, but must be known when compiling",
                      definition_.inputs[input])
        .remedy("Export the model with a constant there.");
  }
  return *std::move(data);
}

Ints Node::known_ints(std::size_t input) { return known(input).converted(Dtype::Int32).ints(); }

std::int64_t Node::known_integer(std::size_t input) {
  const Ints values = known_ints(input);
  if (values.size() != 1) throw bad_input("{} is not one number", definition_.inputs[input]);
  return values[0];
}

double Node::known_real(std::size_t input) {
  const ir::Tensor data = known(input);
  if (data.elements() != 1) throw bad_input("{} is not one number", definition_.inputs[input]);
  return data.real_at(0);
}

Ints Node::ints_or_input(std::string_view name, std::size_t input) {
  return has(input) ? known_ints(input) : ints(name);
}

const Attribute& Node::attribute(std::string_view name) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) throw bad_input("the node lacks the attribute {}", name);
  read_.emplace(name);
  return found->second;
}

template <typename List>
List Node::list(std::string_view name, std::optional<std::size_t> size) {
  if (!size && !has_attribute(name)) return {};
  const auto* values = std::get_if<List>(&attribute(name));
  if (values == nullptr || values->size() != size.value_or(values->size()))
    throw bad_input("the attribute {} has the wrong type", name);
  return *values;
}

std::int64_t Node::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  if (fallback && !has_attribute(name)) return *fallback;
  list<Ints>(name, 1);
  return ints(name)[0];
}

bool Node::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

double Node::real(std::string_view name, std::optional<double> fallback) {
  return fallback && !has_attribute(name) ? *fallback : list<std::vector<double>>(name, 1)[0];
}

std::string Node::text(std::string_view name, std::optional<std::string_view> fallback) {
  return fallback && !has_attribute(name) ? std::string(*fallback) : list<Texts>(name, 1)[0];
}

// Sizes and axes are added and multiplied freely, which int32's range keeps clear of overflow.
Ints Node::ints(std::string_view name) {
  Ints values = list<Ints>(name);
  for (std::int64_t& value : values) value = std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

std::vector<double> Node::reals(std::string_view name) { return list<std::vector<double>>(name); }

Texts Node::texts(std::string_view name) { return list<Texts>(name); }

std::int64_t Node::axis(std::optional<std::int64_t> fallback, std::int64_t rank) {
  ensure(rank > 0, "a tensor of rank 0 has no axis");
  return axis_of(integer("axis", fallback), rank);
}

void Node::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read_.emplace(name);
}

void Node::require_default(std::string_view name, std::int64_t value) {
  if (const std::int64_t given = integer(name, value); given != value)
    throw unsupported("{}={} is not supported", name, given);
}

void Node::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    if (!read_.contains(name)) throw unsupported("the attribute {} is not supported", name);
  }
}

Values Node::call_for_all(std::string_view name, std::vector<Call::Argument> arguments) {
  const Value* first = arguments.at(0).value.as<Value>();
  Call::Facts facts{.result_dtype = first != nullptr ? first->dtype() : Dtype::Float32};
  Call call(graph(), std::move(arguments), std::move(facts), context_.assumptions);
  const Object result = aten::find_operator(name).value().decompose(call);
  if (const auto* value = result.as<Value>()) return {*value};
  Values values;
  for (const Object& item : *result.as<Object::List>()) values.push_back(*item.as<Value>());
  return values;
}

Value Node::call(std::string_view name, std::vector<Call::Argument> arguments) {
  return call_for_all(name, std::move(arguments)).at(0);
}

void Node::assume(Value holds, std::string otherwise) {
  context_.assumptions.push_back({holds, std::move(otherwise)});
}

Object list_of(const Ints& values) { return Object::List(values.begin(), values.end()); }

Value real_constant(ir::Graph& graph, const Shape& shape, const std::vector<double>& values) {
  return graph.constant(ir::Tensor::from_reals(Dtype::Float32, shape, values));
}

}  // namespace paddock::onnx
