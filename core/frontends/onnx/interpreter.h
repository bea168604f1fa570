// Runs a model's nodes on symbolic tensors, which builds its core ATen graph.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/frontends/onnx/node.h"
#include "core/frontends/onnx/operators/operators.h"
#include "core/frontends/refusals.h"

namespace paddock::onnx {

// The names of one graph or function.
struct Scope {
  const Scope* outer = nullptr;  // A subgraph sees the names around it.
  std::int64_t opset = 0;
  const Attributes* arguments = nullptr;  // The attributes of the function's caller.
  std::string path;                       // The nodes that called it, for origins.
  int depth = 0;
  std::unordered_map<std::string, Binding> names;

  const Binding& lookup(const std::string& name) const;
};

class Interpreter {
 public:
  Interpreter(const Model& model, Node::Context context, Refusals& refusals)
      : model_(model), context_(context), refusals_(refusals) {}

  // `scope` has the graph's inputs. Returns its outputs.
  std::vector<Binding> run(const GraphDef& graph, Scope& scope);

 private:
  std::vector<Binding> execute(const NodeDef& node, const Scope& scope, const ir::Origin& origin);
  std::vector<Binding> inline_function(const FunctionDef& function, Attributes attributes,
                                       std::vector<Binding> inputs, Scope inner);
  std::vector<Binding> run_subgraph(const GraphDef& graph, std::vector<Binding> inputs,
                                    const Scope& scope, const ir::Origin& origin);
  std::vector<Binding> import(const NodeDef& definition, const Import& op, Attributes attributes,
                              std::vector<Binding> inputs, std::int64_t opset);

  const Model& model_;
  Node::Context context_;
  Refusals& refusals_;
  std::size_t executed_ = 0;
};

}  // namespace paddock::onnx
