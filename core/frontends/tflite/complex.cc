// RFFT2D, and the operators on its complex results.
#include "core/transforms/decompose/complex.h"

#include <algorithm>
#include <array>
#include <deque>

#include "core/frontends/tflite/complex.h"
#include "core/support/error.h"
#include "core/transforms/decompose/fourier.h"

namespace paddock::tflite {
namespace {

Value rfft2d(const Node& n) {
  n.takes({kFloat});
  const Ints lengths = n.ints(1);
  if (lengths.size() != 2 || n.value().rank() < 2 || std::ranges::min(lengths) < 1)
    throw bad_input("it needs a matrix, and a positive length for each of its axes");
  const Value rows = rfft(n.value(), lengths[1]);
  // The converter gives a transform of one axis a height of 1.
  if (lengths[0] == 1) return marked(narrow(rows, -3, 0, 1));
  return marked(transpose(fft(transpose(rows, -3, -2), lengths[0], false), -3, -2));
}

template <Value (*kFunction)(Value)>
Value of_pairs(const Node& n) {
  return kFunction(pairs_of(n.value()));
}

constexpr std::array kComplexOperators{
    Operator::of<rfft2d>("RFFT2D"),
    Operator::of<of_pairs<aten::magnitude>>("COMPLEX_ABS"),
    Operator::of<of_pairs<real_part>>("REAL"),
    Operator::of<of_pairs<imaginary_part>>("IMAG"),
};

// Their translations hold for complex tensors too.
constexpr std::array<std::string_view, 13> kAlsoForComplex{
    "ADD",     "CAST",  "CONCATENATION", "EXPAND_DIMS",   "GATHER", "MUL",      "PACK",
    "RESHAPE", "SLICE", "SQUEEZE",       "STRIDED_SLICE", "SUB",    "TRANSPOSE"};

}  // namespace

std::span<const Operator> complex_operators() { return kComplexOperators; }

Values translate_with_complex(const Operator& op, ir::Graph& graph, std::vector<Tensor*> inputs,
                              std::vector<Tensor*> outputs, const NodeMaker& make_node) {
  const auto is_complex = [](const Tensor* tensor) {
    return tensor != nullptr && tensor->is_complex;
  };
  const bool has_any =
      std::ranges::any_of(inputs, is_complex) || std::ranges::any_of(outputs, is_complex);
  if (!has_any && op.name != "RFFT2D") return op.translate(make_node(inputs, outputs));
  if (std::ranges::count(kComplexOperators, op.name, &Operator::name) == 0 &&
      std::ranges::count(kAlsoForComplex, op.name) == 0)
    throw unsupported("it has no kernel for complex64");

  const std::size_t first = graph.size();
  std::deque<Tensor> copies;
  for (std::vector<Tensor*>* tensors : {&inputs, &outputs}) {
    for (Tensor*& tensor : *tensors) {
      if (!is_complex(tensor)) continue;
      tensor = &copies.emplace_back(*tensor);
      tensor->shape.pop_back();
      tensor->is_resizable.pop_back();
      if (tensor->value) tensor->value = marked(tensor->value);
    }
  }
  Values results = op.translate(make_node(inputs, outputs));
  for (std::size_t i = 0; i < std::min(results.size(), outputs.size()); ++i)
    results[i] = unmarked(results[i], first, outputs[i]->is_complex);
  return results;
}

}  // namespace paddock::tflite
