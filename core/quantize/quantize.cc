#include "core/quantize/quantize.h"

#include <algorithm>
#include <set>

#include "core/aten/ops.h"
#include "core/fold/fold.h"
#include "core/quantize/measure.h"
#include "core/quantize/prepare.h"
#include "core/quantize/probe.h"
#include "core/quantize/widen.h"

namespace paddock::quantize {
namespace {

// As many as give up to 1000 values of the smallest output.
Calls samples_to_measure(const ir::Graph& graph, const Calls& samples, const Options& options) {
  constexpr std::int64_t kValues = 1000;
  constexpr std::int64_t kMost = 64;
  constexpr std::int64_t kLeastOverTime = 8;  // For a verdict, and to see errors add up in a state.
  std::int64_t count = options.min_sqnr_db || !graph.states().empty() ? kLeastOverTime : 1;
  for (const ir::Port& output : graph.outputs())
    count = std::max(count, kValues / std::max<std::int64_t>(output.value.type().elements(), 1));
  return {samples.begin(), samples.begin() + std::min({count, kMost, std::ssize(samples)})};
}

std::vector<ir::Origin> origins_of(const Sites& sites, const Widened& widened) {
  std::vector<ir::Origin> origins;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < widened.size(); ++i) {
    const ir::Origin& origin = sites.all()[i].producer.origin();
    if (widened[i] && seen.insert(origin.node).second) origins.push_back(origin);
  }
  return origins;
}

}  // namespace

Result quantize(const ir::Graph& graph, const Data& data, const Options& options,
                bool integer_edges) {
  const ir::Graph prepared = prepare(graph);
  const Steps steps(prepared);
  const Sites sites(steps, integer_edges);
  Widened widened = widen_as_asked(sites, options);
  Plan plan{sites, observe(sites, data.samples)};
  plan.grids = choose_grids(sites, plan.seen, options.ranges);

  Calls calls =
      data.inputs.empty() ? samples_to_measure(graph, data.samples, options) : data.inputs;
  if (options.precision == Precision::Auto) {
    widened = widen_to_reach(
        options.min_sqnr_db.value(), plan, widened, calls,
        data.expected.empty() ? Probe::of_floats(prepared).outputs_of(calls) : data.expected);
  }
  const Quantized quantized = insert_quantization(plan, widened);
  Measurement measurement = measure(plan, quantized, calls);
  measurement.accuracy.on_inputs = !data.inputs.empty();
  return {fold::fold(quantized.graph),
          {data.samples.size(), origins_of(sites, widened)},
          std::move(measurement.accuracy),
          std::move(calls),
          std::move(measurement.float_outputs)};
}

bool is_quantized(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](ir::Value node) {
    return node.is(aten::kQuantize) || node.is(aten::kDequantize);
  });
}

ir::Value first_float_arithmetic(const ir::Graph& graph) {
  const Steps steps(graph);
  const auto found = std::ranges::find_if(steps.nodes(), [&](ir::Value node) {
    return steps[node].kind != Kind::Source && steps[node].kind != Kind::Carrier;
  });
  return found == steps.nodes().end() ? ir::Value{} : *found;
}

}  // namespace paddock::quantize
