// Quantization after training: from a float graph and samples to the cheapest graph of quantize and
// dequantize nodes that keeps the outputs.
//
//   samples.h    hold some samples out, to judge by
//   prepare.h    rearrange formulas that integers compute badly
//   equalize.h   give each channel a scale of its own
//   calibrate.h  choose the scale of each activation, and round the weights
//   plan.h       start from int8, with int16 and float where the structure calls for them
//   search.h     raise the precisions whose effect on the outputs is worth their cost
//   int4.h       round some weights to four bits, if the user asks
//   insert.h     write all that into the graph
//   measure.h    find the accuracy of each layer, and the first to blame
//   remedies.h   if the result is inaccurate, try what the user could change
//
// The steps see the graph as operations.h and activations.h describe it.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/signature.h"
#include "core/transforms/quantize/accuracy.h"
#include "core/transforms/quantize/options.h"

namespace paddock::quantize {

struct Data {
  Calls samples;
  Calls inputs;    // Accuracy is measured on these; on held-out samples if there are none.
  Calls expected;  // For the inputs. If there are none, the float graph is the reference.
};

// The figures are those of the least accurate output.
struct FloatGain {
  double sqnr_db_without = 0;
  double sqnr_db_with = 0;
};

// What a report says of how a model was quantized.
struct Summary {
  std::size_t samples = 0;
  std::size_t held_out = 0;
  std::vector<ir::Origin> int16_layers;  // Those that were raised to it, by request or by search.
  std::vector<ir::Origin> float_layers;
  std::vector<ir::Origin> int4_layers;
  std::vector<ir::Origin> detours;  // Parts of branches and loops that no sample took by itself.
  std::optional<double> sqnr_db_with_int8_weights;  // If there are any.
  bool needs_int16_layers = false;      // A convolution, a product or a pool reads int16.
  std::optional<FloatGain> float_gain;  // If the target has none, and the model would gain by some.
};

struct Result {
  ir::Graph graph;  // Folded. Lower it as `calibrated`.
  Summary summary;
  Accuracy accuracy;
  Calls measured;  // The calls on which accuracy was measured.
};

// `graph` is folded.
Result quantize(const ir::Graph& graph, const Data& data, const Options& options,
                const Limits& limits);

// Whether the graph has quantize or dequantize nodes of its own.
bool is_quantized(const ir::Graph& graph);
// The first node that does more with floats than move them, or null.
ir::Value first_float_arithmetic(const ir::Graph& graph);

}  // namespace paddock::quantize
