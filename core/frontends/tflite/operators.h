// Every operator that a file may use, by family. To add one, add an entry to its family's file and
// a case to tests/support/tflite_cases.py.
#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/frontends/tflite/node.h"

namespace paddock::tflite {

inline constexpr Dtype kBool = Dtype::Bool;
inline constexpr Dtype kInt8 = Dtype::Int8;
inline constexpr Dtype kInt16 = Dtype::Int16;
inline constexpr Dtype kInt32 = Dtype::Int32;
inline constexpr Dtype kFloat = Dtype::Float32;

struct Operator {
  // From a function of a Node that returns its one output, or all of them.
  template <auto kTranslate>
  static constexpr Operator of(std::string_view name) {
    return {name, [](const Node& node) { return Values{kTranslate(node)}; }};
  }

  std::string_view name;
  Values (*translate)(const Node&);
};

std::span<const Operator> activation_operators();
std::span<const Operator> arithmetic_operators();
std::span<const Operator> complex_operators();
std::span<const Operator> conversion_operators();
std::span<const Operator> detection_operators();
std::span<const Operator> image_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> selection_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> signal_operators();
std::span<const Operator> stream_operators();

// Null if there is none.
const Operator* find_operator(std::string_view name);

}  // namespace paddock::tflite
