#include "core/data/methods.h"

#include <algorithm>

#include "core/support/error.h"

namespace paddock {
namespace {

using Side = std::vector<TensorSpec> Signature::*;

Methods::Ports ports_of(std::span<const MethodSpec> specs, std::size_t method, Side side) {
  Methods::Ports ports{.count = (specs[method].signature.*side).size()};
  for (const MethodSpec& earlier : specs.first(method))
    ports.first += (earlier.signature.*side).size();
  return ports;
}

void add_padded(Methods::Tensors& all, std::span<const MethodSpec> specs, std::size_t method,
                Side side, const Methods::Tensors& own) {
  for (const MethodSpec& each : specs) {
    if (&each == &specs[method]) {
      all.insert(all.end(), own.begin(), own.end());
      continue;
    }
    for (const TensorSpec& port : each.signature.*side) {
      all.push_back(
          ir::Tensor::filled(port.type.dtype, ir::permuted(port.type.shape, port.dim_order), 0));
    }
  }
}

}  // namespace

std::vector<std::string> Methods::names() const {
  std::vector<std::string> names;
  for (const MethodSpec& spec : specs_) names.push_back(spec.name);
  return names;
}

Signature Methods::signature() const {
  Signature joined;
  for (const MethodSpec& spec : specs_)
    joined.inputs.push_back({"skips_" + spec.name, {ir::Dtype::Bool, {1}}, {0}});
  for (const MethodSpec& spec : specs_) {
    for (const Side side : {&Signature::inputs, &Signature::outputs}) {
      for (TensorSpec port : spec.signature.*side) {
        port.name = spec.name + "." + port.name;
        (joined.*side).push_back(std::move(port));
      }
    }
  }
  return joined;
}

Methods::Ports Methods::inputs(std::size_t method) const {
  Ports ports = ports_of(specs_, method, &Signature::inputs);
  ports.first += size();
  return ports;
}

Methods::Ports Methods::outputs(std::size_t method) const {
  return ports_of(specs_, method, &Signature::outputs);
}

Methods::Tensors Methods::joined_inputs(std::size_t method, const Tensors& own) const {
  Tensors all;
  for (std::size_t other = 0; other < size(); ++other)
    all.push_back(ir::Tensor::filled(ir::Dtype::Bool, {1}, other == method ? 0 : 1));
  add_padded(all, specs_, method, &Signature::inputs, own);
  return all;
}

Methods::Tensors Methods::joined_outputs(std::size_t method, const Tensors& own) const {
  Tensors all;
  add_padded(all, specs_, method, &Signature::outputs, own);
  return all;
}

std::uint32_t Methods::method_of(const Tensors& inputs) const {
  for (std::uint32_t method = 0; method < size(); ++method) {
    if (inputs.at(method).int_at(0) == 0) return method;
  }
  throw internal_error("a call is to no method");
}

CallSequence Methods::sequence_of(const Calls& inputs) const {
  CallSequence sequence;
  if (empty()) return sequence;
  for (const Tensors& call : inputs) sequence.push_back(method_of(call));
  return sequence;
}

Calls Methods::own_inputs(Calls inputs) const {
  if (empty()) return inputs;
  for (Tensors& call : inputs) call = items_at(call, this->inputs(method_of(call)));
  return inputs;
}

Calls Methods::own_outputs(Calls outputs, const CallSequence& sequence) const {
  if (empty()) return outputs;
  for (std::size_t index = 0; Tensors & call : outputs)
    call = items_at(call, this->outputs(sequence.at(index++)));
  return outputs;
}

}  // namespace paddock
