// Runs the nodes of an exported graph on symbolic values, which builds their core ATen form.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "core/frontends/control_flow.h"
#include "core/frontends/pt2/export.h"
#include "core/frontends/pt2/memory.h"
#include "core/frontends/pt2/padded_call.h"
#include "core/frontends/pt2/shapes.h"
#include "core/frontends/refusals.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::pt2 {

// What a graph and its subgraphs share.
struct ImportContext {
  const Sizes& sizes;
  std::int64_t most_unrolled = 0;
  ir::Graph graph;
  Memory memory;
  std::vector<aten::Assumption> assumptions;
  ControlFlow flow{graph, assumptions, most_unrolled};
  std::vector<Count> counts;
  std::vector<std::string> padded_outputs;
  Refusals refusals;
  boost::unordered_flat_set<const ExportedGraph*> visited;
};

class Interpreter {
 public:
  using Binding = std::variant<TensorId, aten::Object>;

  Interpreter(ImportContext& context, const ExportedGraph& source);

  bool is_used(const std::string& name) const { return used_.contains(name); }
  void bind(const std::string& name, Binding binding);
  void run();
  aten::Object resolve(const Argument& argument);
  Binding binding_of(const Argument& argument);
  // The same, but a size that depends on the data becomes the most that it can be.
  aten::Object resolve_output(const Argument& argument, const std::string& name);

 private:
  void note_uses(const Argument& argument);
  const Binding& lookup(const std::string& name) const;
  void execute(const ExportedNode& node);
  void refuse(const ExportedNode& node, Error error);
  bool varies(const Argument& argument);
  void stand_in(const std::string& name);
  void inline_subgraph(const ExportedNode& node, std::size_t position);
  void bind_results(const ExportedNode& node, const std::vector<Binding>& results);
  aten::Call::Facts facts_of(const ExportedNode& node, std::string_view overload) const;
  void bind_result(const ExportedNode& node, const aten::Resolution& op, const std::string& name,
                   const aten::Object& result);
  ir::Value as_declared(const aten::Resolution& op, const TensorMeta& meta, ir::Value result) const;
  TensorId view_or_copy(const ExportedNode& node, aten::Aliasing aliasing, const TensorMeta& meta,
                        ir::Value result);
  TensorId view_of_list_item(const ExportedNode& node, const std::string& name, ir::Value result);
  aten::Object pinned(const std::string& name, const aten::Object& number);

  // In variable_sizes.cc. The first declines a node that has nothing to do with such sizes.
  bool execute_padded(const ExportedNode& node, const aten::Resolution& op);
  aten::Object resolve_padded(const Argument& argument, std::vector<aten::Padded>& operands);
  void bind_padded(const ExportedNode& node, aten::Resolution op, const std::string& name,
                   const PaddedResult& result, const std::vector<aten::Padded>& operands);

  ImportContext& context_;
  const ExportedGraph& source_;
  boost::unordered_flat_set<std::string> used_;
  boost::unordered_flat_map<std::string, Binding> bindings_;
  std::size_t first_new_node_ = 0;  // Of those that the current exported node has built.
};

// A tensor's dtype as PyTorch has it; refuses one that Paddock lacks.
ir::Dtype declared_dtype(const TensorMeta& meta);

}  // namespace paddock::pt2
