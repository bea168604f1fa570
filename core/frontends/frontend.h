// What the pipeline knows of a file format. core/pipeline/registry.cc lists them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/arrays.h"
#include "core/ir/constraints.h"
#include "core/ir/signature.h"
#include "core/support/bytes.h"

namespace paddock {

struct ImportOptions {
  // What fixes dynamic dimensions: `shapes`, or else the shapes of `inputs`. Both go by an input's
  // name, or by its position among those that are no state.
  std::map<std::string, ir::Shape> shapes;
  Arrays inputs;
  // For an input, the output that is to be fed back to it. See fed_back.h.
  std::map<std::string, std::string> states;
  std::int64_t most_unrolled = 0;  // A sequence of more steps is a loop.
  std::string main_method;         // Empty for the default.
};

struct ImportedMethod;

struct ImportedModel {
  ir::Graph graph;  // Every node has its origin.
  Signature signature;
  InputConstraints constraints;
  std::vector<std::string> notes;  // Sentences for the report.
  // In place of the graph and its ports, if the file has several methods. The main one is first.
  std::vector<ImportedMethod> methods;
};

// States of one name are shared.
struct ImportedMethod {
  std::string name;
  ImportedModel model;
};

enum class OperatorSet : std::uint8_t {
  Aten,  // Can be quantized, and can fall back to portable kernels.
  Tosa,
};

struct Frontend {
  std::string_view extension;
  OperatorSet gives = OperatorSet::Aten;
  bool (*recognises)(ByteView file) = nullptr;  // By its first bytes.
  ImportedModel (*import)(ByteView file, const ImportOptions& options) = nullptr;
};

}  // namespace paddock
