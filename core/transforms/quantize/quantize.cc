#include "core/transforms/quantize/quantize.h"

#include <algorithm>

#include "core/ir/aten/ops.h"
#include "core/support/error.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/quantize/int4.h"
#include "core/transforms/quantize/prepare.h"
#include "core/transforms/quantize/remedies.h"

namespace paddock::quantize {
namespace {

// Enough calls for some thousands of values of the smallest output, as far as time allows.
std::size_t calls_to_judge_by(const ir::Graph& graph, const FloatModel& model) {
  constexpr double kValues = 16'000;
  constexpr double kEffort = 2e10;  // In multiplications.
  constexpr double kFewest = 4;
  constexpr double kMost = 512;
  double count = model.has_state() ? 64 : 8;
  for (const ir::Port& output : graph.outputs())
    count = std::max(count, kValues / static_cast<double>(output.value.type().elements()));
  return static_cast<std::size_t>(
      std::clamp(std::min(count, kEffort / model.work()), kFewest, kMost));
}

void add_once(std::vector<ir::Origin>& origins, const ir::Origin& origin) {
  if (std::ranges::count(origins, origin.node, &ir::Origin::node) == 0) origins.push_back(origin);
}

Summary summarize(const Calibration& calibration, const Plan& plan, const Samples& samples) {
  const Activations& activations = calibration.activations;
  const Precisions usual =
      plan_as_asked(activations, {.precision = Precision::Int8}, calibration.limits).precisions;
  Summary summary{.samples = samples.all().size(),
                  .held_out = samples.held_out(),
                  .detours = calibration.detours};
  for (std::size_t i = 0; i < activations.size(); ++i) {
    const Activation& activation = activations[i];
    const ir::Value producer =
        activations[activation.is_layer_copy ? activation.sources[0] : i].producer;
    if (computes_in_float(activations, plan, i) && !activation.is_layer_copy &&
        !producer.is(ir::kInput))
      add_once(summary.float_layers, producer.origin());
    if (plan.precisions[i] != Precision::Int16) continue;
    if (usual[i] == Precision::Int8) add_once(summary.int16_layers, producer.origin());
    summary.needs_int16_layers |= activation.feeds_layer();
  }
  return summary;
}

}  // namespace

Result quantize(const ir::Graph& graph, const Data& data, const Options& options,
                const Limits& limits) {
  check_weight_patterns(graph, options);
  const FloatModel original(graph);
  const auto test_set = [&](Calls calls) {
    Calls reference = original.outputs_of(calls);
    return TestSet{std::move(calls), std::move(reference), options.min_sqnr_db};
  };
  const Samples samples(data.samples, graph);
  const TestSet held_out = test_set(samples.to_judge_by(calls_to_judge_by(graph, original)));
  const TestSet reported = data.inputs.empty() ? held_out : test_set(data.inputs);
  // The user's inputs do not affect the program, unless the user has set an accuracy to reach on
  // them.
  TestSet judged = options.min_sqnr_db ? reported : held_out;
  if (options.min_sqnr_db && !data.expected.empty()) judged.reference = data.expected;

  const ir::Graph prepared = prepare(graph);
  const Request request{prepared, samples, judged, options, limits};
  Attempt made = attempt_with_int8_weights(request);
  const Calibration& calibration = *made.calibration;
  const Plan& plan = made.chosen.plan;

  const auto show = [&] {
    return data.inputs.empty() ? made.chosen : try_plan(calibration, plan, reported);
  };
  const Trial with_int8 = show();
  const std::vector<ir::Origin> int4_layers = narrow_weights(made, request);
  const Trial shown = int4_layers.empty() ? with_int8 : show();
  if (shown.outputs.calls() < std::ssize(reported.calls)) {
    throw unsupported("in integers, an index that the model computes from floats leaves its range")
        .remedy("Pass ids as an integer input of their own, or choose a target that has float.");
  }
  const Outcome outcome{request, made, reported, shown};
  LayerReport layers = measure_layers(calibration, shown, reported.calls);
  const std::optional<FloatTrial> with_float = try_float(outcome);
  Summary summary = summarize(calibration, plan, samples);
  for (const ir::Origin& origin : int4_layers) add_once(summary.int4_layers, origin);
  if (!int4_layers.empty()) summary.sqnr_db_with_int8_weights = with_int8.outputs.least_sqnr_db();
  if (with_float) summary.float_gain = {shown.outputs.least_sqnr_db(), with_float->sqnr_db};
  Advice advice;
  if (std::optional<Advice> wider = blame_int4(outcome, with_int8)) {
    layers.cause = "The loss comes from int4 weights.";
    advice = *std::move(wider);
  } else if (!shown.is_sound) {
    advice = find_remedy(outcome, layers, with_float);
  }
  return {fold::fold(insert_quantization(calibration, plan).graph),
          std::move(summary),
          {.outputs = shown.outputs,
           .layers = std::move(layers.layers),
           .worst_layer = layers.worst_layer,
           .cause = std::move(layers.cause),
           .remedy = std::move(advice.text),
           .remedy_options = std::move(advice.options)},
          reported.calls};
}

bool is_quantized(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](ir::Value node) {
    return node.is(aten::kQuantize) || node.is(aten::kDequantize);
  });
}

ir::Value first_float_arithmetic(const ir::Graph& graph) {
  const Operations operations(graph);
  const auto found = std::ranges::find_if(operations.nodes(), [&](ir::Value node) {
    return operations[node].kind != Kind::Source && operations[node].kind != Kind::Movement;
  });
  return found == operations.nodes().end() ? ir::Value{} : *found;
}

}  // namespace paddock::quantize
