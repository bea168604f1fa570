#include "core/eval/evaluator.h"

#include <algorithm>

#include "core/eval/compute.h"
#include "core/eval/schedule.h"
#include "core/support/error.h"

namespace paddock::eval {
namespace {

using ir::Tensor;
using ir::Value;

void check_operands(Value node, std::span<const Tensor> operands) {
  ensure(std::ranges::equal(operands, node.operands(), {}, &Tensor::shape, &Value::shape) &&
             std::ranges::equal(operands, node.operands(), {}, &Tensor::dtype, &Value::dtype),
         "the operands of {} have other types", node.op().name);
}

}  // namespace

Tensor evaluate(Value node, std::span<const Tensor> operands) {
  check_operands(node, operands);
  return compute(node, kernel_for(node), operands);
}

std::vector<Tensor> evaluate_constants(ir::Operands roots) {
  return Schedule(ir::ancestors(roots), {}, roots).run({}, {});
}

Evaluator::Evaluator(const ir::Graph& graph) : graph_(&graph) {
  ir::Values given;
  for (const ir::Port& input : graph.inputs()) given.push_back(input.value);
  for (const ir::State& state : graph.states()) {
    given.push_back(state.current);
    state_.push_back(state.initial);
  }
  schedule_ = std::make_shared<Schedule>(graph.nodes(), given, graph.results());
}

std::vector<Tensor> Evaluator::run(std::span<const Tensor> inputs, const Observer& observe) {
  if (inputs.size() != graph_->inputs().size()) {
    throw bad_input("the model takes {} inputs, not {}", graph_->inputs().size(), inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, value] = graph_->inputs()[i];
    if (inputs[i].type() != value.type()) {
      throw bad_input("the input {} must be {}, not {}", name, ir::to_string(value.type()),
                      ir::to_string(inputs[i].type()));
    }
  }
  std::vector<Tensor> given(inputs.begin(), inputs.end());
  given.insert(given.end(), state_.begin(), state_.end());

  std::vector<Tensor> results = schedule_->run(given, observe);
  const auto next_state = results.begin() + std::ssize(graph_->outputs());
  state_.assign(next_state, results.end());
  results.erase(next_state, results.end());
  return results;
}

std::uint64_t Evaluator::peak_bytes() const { return schedule_->peak_bytes(); }

}  // namespace paddock::eval
