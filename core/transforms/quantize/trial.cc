#include "core/transforms/quantize/trial.h"

#include "core/accuracy/floors.h"
#include "core/eval/evaluator.h"
#include "core/ir/rewrite.h"
#include "core/support/error.h"
#include "core/support/parallel.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/quantize/effects.h"
#include "core/transforms/simplify/simplify.h"

namespace paddock::quantize {

Trial try_plan(const Calibration& calibration, Plan plan, const TestSet& test) {
  Trial trial{.cost = CostModel(calibration.activations, calibration.limits)(plan.precisions)};
  trial.plan = std::move(plan);
  const ir::Graph graph = insert_quantization(calibration, trial.plan).graph;
  try {
    run_quantized(graph, calibration.limits, test.calls, {},
                  [&](std::size_t call, const std::vector<ir::Tensor>& outputs) {
                    trial.outputs.add(test.reference[call], outputs);
                  });
  } catch (const Error& error) {
    // Rounding can push an index out of range.
    if (error.kind() != ErrorKind::BadInput) throw;
    trial.noise = kRuined;
    return trial;
  }
  trial.noise = noise_of(trial.outputs);
  trial.passes = trial.is_sound = true;
  for (const accuracy::OutputComparison& output : trial.outputs.outputs()) {
    const accuracy::Judgement judgement = judge(output, {.min_sqnr_db = test.min_sqnr_db});
    trial.passes &= judgement.shortfall.empty();
    trial.is_sound &= judgement.shortfall.empty() && judgement.doubt.empty();
  }
  return trial;
}

void run_quantized(const ir::Graph& graph, const Limits& limits, const Calls& calls,
                   const ir::Values& watched,
                   const std::function<void(std::size_t, std::vector<ir::Tensor>)>& see) {
  std::vector<ir::Port> outputs = graph.outputs();
  for (const ir::Value node : watched) outputs.push_back({"", node});
  const ir::Graph folded = fold::fold(ir::with_ports(graph, graph.inputs(), outputs));
  const ir::Graph program =
      simplify(lower::to_tosa(folded, {},
                              {.calibrated = true,
                               .accumulator_bits = limits.accumulator_bits,
                               .has_fourier_kernels = limits.has_fourier_kernels,
                               .has_int16_layers = limits.has_int16_layers}));
  eval::Evaluator evaluator(program);
  if (!graph.states().empty()) {
    for (std::size_t call = 0; call < calls.size(); ++call) see(call, evaluator.run(calls[call]));
    return;
  }
  parallel_map(
      calls.size(), [&](std::size_t call) { return eval::Evaluator(evaluator).run(calls[call]); },
      see, thread_count(evaluator.peak_bytes()));
}

}  // namespace paddock::quantize
