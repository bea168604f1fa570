// Walks a file's operators in order, as TensorFlow Lite Micro does, and builds the graph.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/frontends/control_flow.h"
#include "core/frontends/refusals.h"
#include "core/frontends/tflite/list_writes.h"
#include "core/frontends/tflite/node.h"
#include "core/support/unique_names.h"

namespace paddock::tflite {

class Interpreter {
 public:
  Interpreter(File& file, ir::Graph& graph, std::int64_t most_unrolled);

  // Of the model's own subgraph.
  Tensor& tensor(std::int64_t index) { return tensor(main_, index); }
  // The inputs must have their values. Throws one error for all that Paddock lacks.
  void run();
  const InputRanges& ranges() const { return ranges_; }
  // The shapes that the file declares then no longer hold.
  void set_resized() { is_resized_ = true; }
  // It must give the operator's outputs their values. Without it, ethos-u operators are refused.
  void on_npu_operator(std::function<void(const fb::Operator&)> run) { run_npu_ = std::move(run); }

 private:
  struct Scope {
    const fb::Subgraph& table;
    std::map<std::int64_t, Tensor> tensors;
    std::map<std::int64_t, std::string> handles;  // The resource variable that each names.
    std::set<std::int64_t> lost;                  // What refused operators would have computed.
    // The rest is for a subgraph of IF or WHILE.
    std::optional<std::int64_t> called;             // Its index.
    std::map<std::int64_t, std::string> variables;  // The variable that keeps each variable tensor.
    ListWrites list_writes;
  };

  // What a subgraph takes or gives: a tensor, a resource variable, or nothing if it is lost.
  struct Argument {
    Value value;
    std::optional<ir::Tensor> data;
    std::optional<std::string> handle;
  };
  using Arguments = std::vector<Argument>;

  // A resource variable becomes a state when it is first read.
  struct Variable {
    Value value;
    std::optional<ir::Tensor> initial;
    std::optional<std::size_t> state;
  };
  using Variables = std::map<std::string, Variable>;

  Tensor& tensor(Scope& scope, std::int64_t index);
  Value add_state(const std::string& name, const ir::Tensor& initial);
  void run(Scope& scope);
  void run(Scope& scope, const fb::Operator& op, const std::string& name);
  void translate(Scope& scope, const fb::Operator& op, const std::string& name);
  bool still_holds(const Variable& variable, const ir::Tensor& initial) const;
  void call_once(std::int64_t subgraph);
  Value read(const std::string& name, const Tensor& result);
  Memory memory_of(const fb::Operator& op, const std::vector<Tensor*>& outputs);
  void bind(Tensor& output, Value value) const;
  void stand_in(Scope& scope, const fb::Operator& op);

  // In subgraphs.cc.
  Arguments arguments_of(Scope& scope, const Ints& indices);
  void receive(Scope& scope, const Ints& indices, const Arguments& arguments);
  Arguments call(std::int64_t subgraph, const Arguments& arguments);
  void look_for_refusals(std::int64_t subgraph, const Arguments& arguments);
  Value value_in(const Variables& earlier, const std::string& name) const;
  void restore(const Variables& earlier);
  void run_if(Scope& scope, const fb::Operator& op, const fb::IfOptions& options);
  std::vector<std::size_t> changed_by(std::int64_t body, const Arguments& arguments);
  void run_while(Scope& scope, const fb::Operator& op, const fb::WhileOptions& options);
  bool write_to_list(Scope& scope, const fb::Operator& op, const ListWrite& slices);

  File& file_;
  ir::Graph& graph_;
  bool is_resized_ = false;
  std::function<void(const fb::Operator&)> run_npu_;
  Scope main_;
  Variables variables_;
  std::map<const Tensor*, std::size_t> variable_tensors_;  // The state of each.
  std::map<const fb::Operator*, std::string> memories_;    // How its variables' names start.
  std::set<std::int64_t> called_;
  UniqueNames state_names_;
  InputRanges ranges_;
  Refusals refusals_;
  std::vector<Assumption> assumptions_;  // No operator makes any.
  ControlFlow flow_;
};

}  // namespace paddock::tflite
