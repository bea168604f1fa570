#include "core/frontends/tflite/node.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"
#include "core/transforms/lower/constants.h"

namespace paddock::tflite {

const void* empty_table() {
  // A vtable that lists no field, and a table that points back to it.
  alignas(4) static constexpr std::array<std::uint8_t, 8> kBytes{4, 0, 4, 0, 4, 0, 0, 0};
  return &kBytes[4];
}

Node::Node(ir::Graph& graph, const fb::Operator& table, std::vector<Tensor*> inputs,
           std::vector<Tensor*> outputs, InputRanges& ranges, std::int64_t most_unrolled,
           Memory memory)
    : graph_(graph),
      table_(table),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      ranges_(ranges),
      most_unrolled_(most_unrolled),
      memory_(std::move(memory)) {}

bool Node::has_input(std::size_t index) const {
  return index < inputs_.size() && inputs_[index] != nullptr;
}

Tensor& Node::any_input(std::size_t index) const {
  if (!has_input(index)) throw bad_input("the operator lacks its input {}", index);
  return *inputs_[index];
}

const Tensor& Node::input(std::size_t index) const {
  const Tensor& tensor = any_input(index);
  if (tensor.value) return tensor;
  if (tensor.data) throw unsupported("the int64 tensor {} has values beyond 32 bits", tensor.name);
  throw bad_input("the tensor {} has no data, and no earlier operator computes it", tensor.name);
}

Value Node::weights(std::size_t index) const {
  if (!has_input(index)) return {};
  const Tensor& tensor = input(index);
  if (tensor.declared != Dtype::Uint8 || !tensor.data) return floats_of(tensor);
  // The first converters declared the int8 weights of a float layer as uint8.
  Tensor symmetric = tensor;
  const ByteView bytes = tensor.data->bytes();
  symmetric.value = graph_.constant({Dtype::Int8, tensor.shape, Bytes(bytes.begin(), bytes.end())});
  std::ranges::fill(symmetric.zero_points, 0);
  return floats_of(symmetric);
}

bool Node::knows(std::size_t index) const {
  return has_input(index) && (any_input(index).data || lower::is_constant_expression(value(index)));
}

ir::Tensor Node::constant(std::size_t index) const {
  const Tensor& tensor = any_input(index);
  if (!is_integer(tensor.declared))
    throw bad_input("the tensor {} is not of integers", tensor.name);
  if (tensor.data) return *tensor.data;
  if (knows(index)) return lower::evaluate(value(index));
  throw unsupported("its input {} depends on the data, but must be known when compiling", index);
}

Ints Node::ints(std::size_t index) const {
  Ints values = constant(index).ints();
  for (std::int64_t& value : values) value = std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

std::int64_t Node::integer(std::size_t index) const {
  const Ints values = ints(index);
  if (values.size() != 1) throw bad_input("its input {} is not one number", index);
  return values[0];
}

Value Node::indices(std::size_t index, std::int64_t size) const {
  takes({Dtype::Int16, Dtype::Int32}, index);
  Value source = value(index);
  while (is_any(source, {&kView, &kToCopy, &kSlice})) source = source.operand(0);
  if (source.is(ir::kInput)) {
    ValueRange& range = ranges_.try_emplace(source.id(), ValueRange{0, size - 1}).first->second;
    range.max = std::min(range.max, size - 1);
  }
  return cast(value(index), Dtype::Int32);
}

const Tensor& Node::output(std::size_t index) const {
  if (index >= outputs_.size()) throw bad_input("the operator lacks its output {}", index);
  return *outputs_[index];
}

bool Node::takes(std::initializer_list<Dtype> dtypes, std::size_t index) const {
  const Tensor& tensor = input(index);
  if (std::ranges::count(dtypes, tensor.dtype()) == 0)
    throw unsupported("it has no kernel for {}", name_of(tensor.declared));
  return tensor.is_float();
}

void Node::update(std::size_t index, Value next) const {
  Tensor& variable = any_input(index);
  if (variable.data) throw bad_input("its state {} is no variable", variable.name);
  variable.value = view(next, variable.value.shape());
}

int Node::unsigned_bits() const {
  int bits = 0;
  for (const auto* tensors : {&inputs_, &outputs_}) {
    for (const Tensor* tensor : *tensors)
      bits = std::max(bits, tensor != nullptr ? tensor->unsigned_bits : 0);
  }
  return bits;
}

}  // namespace paddock::tflite
