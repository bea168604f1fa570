// A model with several methods, such as reset and step, as one graph with the ports of them all.
//
// That joined graph takes a bool for each method, which is false for the one that is called, and
// then the inputs of every method. It returns the outputs of every method. Those of the methods
// that are not called are zeros.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/ir/signature.h"

namespace paddock {

struct MethodSpec {
  std::string name;
  Signature signature;
};

// The index of the method that each call is to.
using CallSequence = std::vector<std::uint32_t>;

class Methods {
 public:
  using Tensors = std::vector<ir::Tensor>;

  struct Ports {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  // None stand for a model of one method, whose graph is its own.
  Methods() = default;
  // The first is the main one.
  explicit Methods(std::vector<MethodSpec> specs) : specs_(std::move(specs)) {}

  bool empty() const { return specs_.empty(); }
  std::size_t size() const { return specs_.size(); }
  const MethodSpec& operator[](std::size_t method) const { return specs_.at(method); }
  std::vector<std::string> names() const;

  // Of the joined graph. A port's name starts with its method's, as in step.output_0.
  Signature signature() const;
  Ports inputs(std::size_t method) const;
  Ports outputs(std::size_t method) const;

  // From a method's own tensors to those of the joined graph.
  Tensors joined_inputs(std::size_t method, const Tensors& own) const;
  Tensors joined_outputs(std::size_t method, const Tensors& own) const;

  // And back. With no methods, the sequence is empty and the calls stay as they are.
  std::uint32_t method_of(const Tensors& inputs) const;
  CallSequence sequence_of(const Calls& inputs) const;
  Calls own_inputs(Calls inputs) const;
  Calls own_outputs(Calls outputs, const CallSequence& sequence) const;

 private:
  std::vector<MethodSpec> specs_;
};

template <typename Item>
std::vector<Item> items_at(const std::vector<Item>& all, Methods::Ports ports) {
  const std::span<const Item> part = std::span(all).subspan(ports.first, ports.count);
  return {part.begin(), part.end()};
}

}  // namespace paddock
