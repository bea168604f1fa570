// Collects the calls of an ExecuTorch method, plans their memory and puts the method together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/backends/dataflow.h"
#include "core/backends/program.h"
#include "core/formats/pte/program.h"
#include "core/ir/graph.h"
#include "core/ir/portable/kernels.h"
#include "core/memory/options.h"
#include "core/memory/schedule/planner.h"
#include "core/target/target.h"

namespace paddock::delegates {

using memory::TensorId;
using CallId = memory::StepId;

// How ExecuTorch sees a tensor's bytes.
struct Layout {
  ir::Shape shape;
  ir::Ints dim_order;

  static Layout contiguous(ir::Shape shape);
  static Layout of(const TensorSpec& spec);
  bool operator==(const Layout&) const = default;
};

class MethodBuilder {
 public:
  struct Slot {
    std::string name;
    ir::Origin origin;
    ir::Dtype dtype;
    Layout layout;
    memory::Role role = memory::Role::Intermediate;
    std::optional<ir::Tensor> data;  // Of a constant, or a state's first value.
  };

  // Inputs are taken in the order in which they are added.
  TensorId add(Slot slot);
  const Slot& slot(TensorId id) const { return slots_[id]; }

  // Each of these adds the tensor that it returns, and the calls that compute it.
  TensorId convert(TensorId source, ir::Value node);  // `node` is an boundary conversion.
  // `node` is a portable call or a RESHAPE.
  TensorId call(ir::Value node, std::vector<TensorId> operands);
  TensorId copy(TensorId source);
  TensorId relabel(TensorId source, const Layout& layout);  // The same bytes.

  void call_delegate(pte::Delegate delegate, StepLayers layers, const std::vector<TensorId>& inputs,
                     const std::vector<TensorId>& outputs);
  void write_state(TensorId source, TensorId state);
  // Copies the tensor unless it is an intermediate one.
  void add_output(TensorId source, const std::string& name);

  void call_kernel(std::string op, const portable::KernelCall& kernel,
                   const std::vector<TensorId>& operands, TensorId result);
  // The tensor whose bytes the planner may give this one; itself if there is none.
  TensorId viewed_by(TensorId tensor) const { return viewed_[tensor]; }

  // How often the calls that are added from now on run, as Layer::runs has it.
  void set_runs(std::optional<std::uint64_t> runs) { runs_ = runs; }
  CallId next_call() const { return static_cast<CallId>(calls_.size()); }
  void make_fence() { calls_.back().step.is_fence = true; }  // Of the last call.
  // Each of these is a fence. The first two write a tensor that already has a value.
  void overwrite(std::string op, const portable::KernelCall& kernel,
                 const std::vector<TensorId>& operands, TensorId target);
  void write_row(TensorId row, TensorId index, TensorId rows);
  CallId jump(std::string op, const ir::Origin& origin, std::optional<TensorId> unless = {});
  // The call before `destination` must be a fence.
  void set_destination(CallId jump, CallId destination);

  // Fills in the .pte, the layers and the memory map.
  Program finish(const std::vector<Region>& regions, const memory::Options& options) &&;

 private:
  struct Call {
    memory::Step step;
    pte::Instruction instruction;
    StepLayers layers;  // At least one.
  };

  TensorId add_like(TensorId source, ir::Dtype dtype, Layout layout);
  void add_call(memory::Step step, pte::Instruction instruction, StepLayers layers);
  void make_overwrite(TensorId target);
  pte::ValueId add_argument(const portable::Argument& argument,
                            const std::vector<TensorId>& operands);
  TensorId rounded_quotient(TensorId source, double divisor);
  void copy_to(TensorId source, TensorId result, std::string op = "COPY");

  memory::Workload workload() const;
  Program describe(const memory::Plan& plan) const;
  void list_instructions(const std::vector<CallId>& order);

  std::vector<Slot> slots_;
  std::vector<pte::ValueId> values_;  // One for each slot.
  std::vector<TensorId> viewed_;      // Likewise.
  std::vector<Call> calls_;           // Their jumps' destinations index this.
  std::optional<std::uint64_t> runs_;
  pte::Method method_;
};

}  // namespace paddock::delegates
