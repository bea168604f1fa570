#include "core/frontends/tflite/operators.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/frontends/tflite/manual.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::tflite {
namespace {

constexpr std::array kFamilies{layer_operators,         arithmetic_operators, activation_operators,
                               shape_operators,         image_operators,      conversion_operators,
                               normalization_operators, reduction_operators,  indexing_operators,
                               recurrent_operators,     detection_operators,  selection_operators,
                               signal_operators,        stream_operators,     complex_operators};

}  // namespace

const Operator* find_operator(std::string_view name) {
  for (const auto family : kFamilies) {
    const std::span<const Operator> operators = family();
    const auto found = std::ranges::find(operators, name, &Operator::name);
    if (found != operators.end()) return &*found;
  }
  return nullptr;
}

std::string operator_manual() {
  // The interpreter itself keeps the variables, and calls subgraphs.
  std::vector<std::string_view> names{"ASSIGN_VARIABLE", "CALL_ONCE",  "IF",
                                      "READ_VARIABLE",   "VAR_HANDLE", "WHILE"};
  for (const auto family : kFamilies) {
    for (const Operator& op : family()) names.push_back(op.name);
  }
  std::ranges::sort(names);
  return "\n## TensorFlow Lite\n\nA [`.tflite` model](reference/tflite.md) may contain these.\n" +
         aten::listed_names(names);
}

}  // namespace paddock::tflite
