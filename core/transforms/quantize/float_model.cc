#include "core/transforms/quantize/float_model.h"

#include <algorithm>
#include <cmath>

#include "core/eval/dense.h"
#include "core/eval/evaluator.h"
#include "core/eval/vectors.h"
#include "core/ir/aten/barrier.h"
#include "core/ir/control/blocks.h"
#include "core/ir/control/ops.h"
#include "core/ir/rewrite.h"
#include "core/support/parallel.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/quantize/cost.h"

namespace paddock::quantize {
namespace {

using ir::Tensor;
using ir::Value;

bool stays_in_aten(Value node) { return eval::is_dense(node) || node.is(aten::kBarrier); }

Value copy_node(Value node, const ir::Values& operands) {
  return operands[0].graph().add_like(node, operands);
}

ir::Graph lower_all(const ir::Graph& graph, ir::Counterparts& images) {
  const lower::Fallback fallback{stays_in_aten, copy_node};
  if (control::has_control_flow(graph)) return lower::to_tosa(graph, fallback, {}, &images);
  // As outputs, all nodes stay, even where lowering sees through one.
  std::vector<ir::Port> outputs = graph.outputs();
  for (const Value node : graph.nodes()) outputs.push_back({"", node});
  ir::Graph lowered = lower::to_tosa(ir::with_ports(graph, graph.inputs(), outputs), fallback);
  images.resize(graph.size());
  for (std::size_t output = graph.outputs().size(); const Value node : graph.nodes())
    images[node.id()] = lowered.outputs()[output++].value;
  return lowered;
}

PADDOCK_WIDEST_VECTORS void round_all(std::span<const float> reals, float scale, float least,
                                      float most, float* results) {
  constexpr float kShifter = 0x1.8p23F;  // Adding this leaves no bits for a fraction.
  const float inverse = 1 / scale;
  for (const float real : reals) {
    const float above = real * inverse > least ? real * inverse : least;
    *results++ = (((above < most ? above : most) + kShifter) - kShifter) * scale;
  }
}

}  // namespace

FloatModel::Trace::Trace(const FloatModel& model, const Trace* unchanged)
    : model_(&model), unchanged_(unchanged), values_(model.lowered_.size()) {}

const Tensor& FloatModel::Trace::lowered(Value node) const {
  return values_[node.id()].empty() ? unchanged_->lowered(node) : values_[node.id()].back();
}

std::span<const Tensor> FloatModel::Trace::operator[](Value node) const {
  const Value image = model_->images_[node.id()];
  if (!image) return {};
  const std::vector<Tensor>& own = values_[image.id()];
  return own.empty() && unchanged_ != nullptr ? (*unchanged_)[node] : own;
}

std::vector<Tensor> FloatModel::Trace::outputs() const {
  std::vector<Tensor> tensors;
  for (const ir::Port& output : std::span(model_->lowered_.outputs()).first(model_->outputs_))
    tensors.push_back(lowered(output.value));
  return tensors;
}

FloatModel::State FloatModel::Trace::next_state() const {
  State tensors;
  for (const ir::State& state : model_->lowered_.states()) tensors.push_back(lowered(state.next));
  return tensors;
}

FloatModel::FloatModel(const ir::Graph& graph)
    : lowered_(lower_all(graph, images_)),
      nodes_(lowered_.nodes()),
      outputs_(graph.outputs().size()) {
  constexpr double kWorkOfElement = 16;
  constexpr double kWorkOfNode = 20'000;
  const std::vector<double> runs = control::likely_runs(graph);
  for (const Value node : graph.nodes()) {
    const auto elements = static_cast<double>(node.type().elements());
    work_ += runs[node.id()] * (count_macs(node) + kWorkOfElement * elements +
                                (node.is(ir::kConstant) ? 0 : kWorkOfNode));
  }
  const std::vector<double> lowered_runs = control::likely_runs(lowered_);
  for (const Value node : nodes_) {
    trace_bytes_ += lowered_runs[node.id()] * static_cast<double>(node.type().size_bytes());
    if (node.operands().empty()) leaves_.push_back(node);
  }
  if (control::has_control_flow(lowered_)) schedule_.emplace(nodes_, leaves_, lowered_.results());
}

FloatModel::State FloatModel::initial_state() const {
  State tensors;
  for (const ir::State& state : lowered_.states()) tensors.push_back(state.initial);
  return tensors;
}

FloatModel::Trace FloatModel::run(std::span<const Tensor> inputs, const State& state) const {
  Trace given(*this, nullptr);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    given.values_[lowered_.inputs()[i].value.id()] = {inputs[i]};
  return compute(std::move(given), {}, state);
}

FloatModel::Trace FloatModel::rerun(const Trace& unchanged, const Change& change,
                                    const State& state) const {
  return compute(Trace(*this, &unchanged), change, state);
}

FloatModel::Trace FloatModel::compute(Trace trace, const Change& change, const State& state) const {
  for (std::size_t i = 0; i < state.size(); ++i)
    trace.values_[lowered_.states()[i].current.id()] = {state[i]};
  if (schedule_) return follow_control_flow(trace, change);

  const auto is_new = [&](Value node) { return !trace.values_[node.id()].empty(); };
  const auto is_edited = [&](Value node) {
    return std::ranges::count(change, node,
                              [&](const Edit& edit) { return images_[edit.node.id()]; }) > 0;
  };
  std::vector<Tensor> operands;
  for (const Value node : nodes_) {
    std::vector<Tensor>& value = trace.values_[node.id()];
    if (!is_new(node) &&
        (trace.unchanged_ == nullptr || std::ranges::any_of(node.operands(), is_new))) {
      operands.clear();
      for (const Value operand : node.operands()) operands.push_back(trace.lowered(operand));
      value.push_back(node.is(aten::kBarrier) ? operands[0] : eval::evaluate(node, operands));
    }
    if (!is_edited(node)) continue;
    value = {trace.lowered(node)};
    apply(change, node, value.back());
  }
  return trace;
}

// A change may lead along another path, so all is computed again.
FloatModel::Trace FloatModel::follow_control_flow(const Trace& trace, const Change& change) const {
  Trace whole(*this, nullptr);
  const auto record = [&](Value node, std::span<const Tensor>, Tensor& value) {
    apply(change, node, value);
    whole.values_[node.id()].push_back(value);
  };
  std::vector<Tensor> given;
  for (const Value leaf : leaves_)
    record(leaf, {},
           given.emplace_back(leaf.is(ir::kInput) ? trace.lowered(leaf) : *leaf.constant()));
  schedule_->run(given, record);
  return whole;
}

void FloatModel::apply(const Change& change, Value node, Tensor& value) const {
  for (const Edit& edit : change) {
    if (images_[edit.node.id()] == node) value = edit.apply(value);
  }
}

void FloatModel::visit(const Calls& calls,
                       const std::function<void(std::size_t, const Trace&)>& see) const {
  State state = initial_state();
  parallel_map(
      calls.size(), [&](std::size_t call) { return run(calls[call], state); },
      [&](std::size_t call, const Trace& trace) {
        see(call, trace);
        if (has_state()) state = trace.next_state();
      },
      has_state() ? 1 : threads());
}

void FloatModel::visit(const Samples& samples, const std::function<void(const Trace&)>& see) const {
  // A state has to pass through the held-out calls too.
  Calls calls;
  for (std::size_t i = 0; i < samples.all().size(); ++i) {
    if (has_state() || !samples.is_held_out(i)) calls.push_back(samples.all()[i]);
  }
  visit(calls, [&](std::size_t call, const Trace& trace) {
    if (!has_state() || !samples.is_held_out(call)) see(trace);
  });
}

Calls FloatModel::outputs_of(const Calls& calls) const {
  Calls outputs;
  visit(calls, [&](std::size_t, const Trace& trace) { outputs.push_back(trace.outputs()); });
  return outputs;
}

std::size_t FloatModel::threads() const {
  return thread_count(static_cast<std::uint64_t>(2 * trace_bytes_));
}

Tensor rounded(const Tensor& reals, const ir::Type& quantized) {
  const auto& [scales, zero_points, axis, min, max] = *quantized.quantization;
  Bytes bytes(reals.bytes().size());
  round_all(reals.as<float>(), static_cast<float>(scales[0]),
            static_cast<float>(min - zero_points[0]), static_cast<float>(max - zero_points[0]),
            reinterpret_cast<float*>(bytes.data()));
  return {reals.dtype(), reals.shape(), std::move(bytes)};
}

}  // namespace paddock::quantize
