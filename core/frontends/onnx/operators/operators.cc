#include "core/frontends/onnx/operators/operators.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/frontends/onnx/operators/manual.h"
#include "core/support/error.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::onnx {
namespace {

using ImportIndex = std::map<std::string_view, const Import*>;

ImportIndex index_imports() {
  ImportIndex index;
  for (const Imports family :
       {kElementwiseImports, kIndexingImports, kLossImports, kMachineLearningImports,
        kMatrixImports, kNormalizationImports, kQuantizationImports, kRecurrentImports,
        kReductionImports, kResizeImports, kSelectionImports, kSequenceImports, kShapeImports,
        kSignalImports, kWindowImports}) {
    for (const Import& op : family) {
      for (const auto word : std::views::split(op.names, ' ')) {
        const std::string_view name(word.begin(), word.end());
        ensure(index.emplace(name, &op).second, "{} is defined twice", name);
      }
    }
  }
  return index;
}

}  // namespace

const Import* find_import(std::string_view op) {
  static const ImportIndex kIndex = index_imports();
  const auto found = kIndex.find(op);
  return found == kIndex.end() ? nullptr : found->second;
}

std::string operator_manual() {
  std::vector<std::string_view> names{"If", "Loop", "Scan"};  // The interpreter's own.
  for (const auto& [name, op] : index_imports()) names.push_back(name);
  std::ranges::sort(names);
  return "\n## ONNX\n\nAn [ONNX model](reference/onnx.md) may contain these instead.\n" +
         listed_names(names);
}

}  // namespace paddock::onnx
