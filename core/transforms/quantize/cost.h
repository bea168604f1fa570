// What precision costs, and how much accuracy makes it worth that.
//
// The figures are rough instruction counts of Paddock's Helium kernels. They only have to rank
// choices, so they serve every target.
#pragma once

#include <cstdint>
#include <vector>

#include "core/transforms/quantize/activations.h"
#include "core/transforms/quantize/options.h"

namespace paddock::quantize {

using Precisions = std::vector<Precision>;  // By activation.

struct Cost {
  double cycles = 0;
  double ram_bytes = 0;  // Of the operation that reads and writes the most.
  double weight_bytes = 0;

  // Equal steps of this are equal shares of the program's cost.
  double logarithm() const;
};

class CostModel {
 public:
  CostModel(const Activations& activations, const Limits& limits);

  Cost operator()(const Precisions& precisions) const;

 private:
  // The work of computing one activation from its sources.
  struct Work {
    std::vector<std::size_t> sources;
    std::vector<std::size_t> inner;  // Activations whose work this has taken over.
    bool is_taken_over = false;
    double runs = 1;
    double elements = 0;
    double arithmetic_elements = 0;
    double table_elements = 0;
    double layer_elements = 0;
    double macs = 0;  // Those of depthwise layers count several times.
    double weights = 0;
    bool is_last = false;  // Nothing is quantized after it.
  };

  void take_over(Work& work, std::size_t source);

  const Activations& activations_;
  std::vector<Work> work_;
};

// A classifier keeps its answers despite an error in its scores that would spoil other outputs.
enum class Outputs : std::uint8_t { Scores, Values };

// The quantizer minimizes this. One percent of error in the outputs weighs as much as twelve
// percent of the cost, and a large error in values weighs several times that.
double penalty(const Cost& cost, double noise, Outputs outputs = Outputs::Scores);

// Whether a costlier plan gains at least a decibel for each fifth that it adds. Near the tolerable
// error, the penalty alone would pay far more than that for a gain that nobody could notice.
bool repays(const Cost& before, double noise_before, const Cost& after, double noise_after);

double count_macs(ir::Value node);
// What it adds to multiply each channel of a tensor by a factor of its own.
double cycles_to_scale_channels(ir::Value tensor, bool is_at_table);

}  // namespace paddock::quantize
