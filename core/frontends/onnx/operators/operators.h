// Every ONNX operator that a model may use, by family. To add one, add an entry to its family's
// file, and run `paddock-opt --operators > docs/operators.md`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/frontends/onnx/node.h"

namespace paddock::onnx {

enum class Role : std::uint8_t {
  Computes,
  Picks,  // It chooses among or compares its inputs' elements, so a saturated one does no harm.
  Moves,  // Its results have elements of the first input alone, which may stay quantized.
};

struct Import {
  using Function = Results (*)(Node&);

  constexpr Import(std::string_view names, Function import, Role role = Role::Computes)
      : names(names), import(import), role(role) {}

  // From a lambda that returns anything that Results can hold.
  template <typename Lambda>
    requires std::is_class_v<Lambda>
  constexpr Import(std::string_view names, Lambda, Role role = Role::Computes)
      : Import(names, +[](Node& node) -> Results { return Lambda{}(node); }, role) {}

  std::string_view names;  // Separated by spaces, each as NodeDef::op.
  Function import;
  Role role;
};

using Imports = std::span<const Import>;

extern const Imports kElementwiseImports, kIndexingImports, kLossImports, kMachineLearningImports,
    kMatrixImports, kNormalizationImports, kQuantizationImports, kRecurrentImports,
    kReductionImports, kResizeImports, kSequenceImports, kShapeImports, kSignalImports,
    kWindowImports;
extern const Imports kSelectionImports;

// Null for an operator that Paddock lacks.
const Import* find_import(std::string_view op);

}  // namespace paddock::onnx
