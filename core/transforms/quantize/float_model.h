// Runs a float ATen graph on the host, with every tensor open to inspection and to change.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/eval/schedule.h"
#include "core/ir/graph.h"
#include "core/transforms/quantize/samples.h"

namespace paddock::quantize {

// Gives what a node is to hold in place of its own value.
struct Edit {
  ir::Value node;
  std::function<ir::Tensor(const ir::Tensor&)> apply;
};

using Change = std::vector<Edit>;

class FloatModel {
 public:
  using State = std::vector<ir::Tensor>;

  // All values of one call.
  class Trace {
   public:
    // Its value each time that it ran: none if it is unused or skipped, and many in a loop.
    std::span<const ir::Tensor> operator[](ir::Value node) const;
    std::vector<ir::Tensor> outputs() const;
    State next_state() const;

   private:
    friend class FloatModel;
    Trace(const FloatModel& model, const Trace* unchanged);
    const ir::Tensor& lowered(ir::Value node) const;

    const FloatModel* model_;
    const Trace* unchanged_;  // Has the values that this one lacks.
    std::vector<std::vector<ir::Tensor>> values_;
  };

  explicit FloatModel(const ir::Graph& graph);

  bool has_state() const { return !lowered_.states().empty(); }
  State initial_state() const;
  // The time of one call, as a rough number of multiplications.
  double work() const { return work_; }
  // How many calls may run at once.
  std::size_t threads() const;

  Trace run(std::span<const ir::Tensor> inputs, const State& state) const;
  // The same call with a change and from another state. Computes only what those reach.
  Trace rerun(const Trace& unchanged, const Change& change, const State& state) const;

  // Shows the trace of each call in turn.
  void visit(const Calls& calls, const std::function<void(std::size_t, const Trace&)>& see) const;
  // The same for the samples that calibrate.
  void visit(const Samples& samples, const std::function<void(const Trace&)>& see) const;
  Calls outputs_of(const Calls& calls) const;

 private:
  Trace compute(Trace trace, const Change& change, const State& state) const;
  Trace follow_control_flow(const Trace& trace, const Change& change) const;
  void apply(const Change& change, ir::Value node, ir::Tensor& value) const;

  ir::Values images_;  // By the id of an ATen node.
  ir::Graph lowered_;
  ir::Values nodes_;
  ir::Values leaves_;                       // Inputs, states and constants.
  std::optional<eval::Schedule> schedule_;  // Only with control flow.
  std::size_t outputs_;
  double work_ = 0;
  double trace_bytes_ = 0;
};

// Each value rounded to the nearest that a quantized type holds.
ir::Tensor rounded(const ir::Tensor& reals, const ir::Type& quantized);

}  // namespace paddock::quantize
