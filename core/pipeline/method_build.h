// Compiles each method of a joined graph by itself, and links them.
#pragma once

#include <functional>
#include <vector>

#include "core/pipeline/compile.h"
#include "core/transforms/layout/layout.h"

namespace paddock {

struct MethodRequest {
  const ir::Graph& graph;  // Folded or quantized.
  const Signature& signature;
  const CompileOptions& options;
  Calls calls_to_check;
  std::vector<layout::Layout>& state_layouts;  // As choose_shared_layouts takes them.
};

// The result's graph must keep its states in their natural order.
using MethodCompiler = std::function<Compilation(MethodRequest)>;

// Fills in what lowering and building give. The main method goes first, and decides how and where
// the states lie. If one needs more RAM than there is, the result is that method alone.
void build_methods(const ir::Graph& joined, const Calls& calls_to_check,
                   const CompileOptions& options, const MethodCompiler& compile_method,
                   Compilation& result);

}  // namespace paddock
