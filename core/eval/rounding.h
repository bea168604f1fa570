// How far two right evaluations of one graph may differ.
//
// Each operator's own error has a bound that follows from its arithmetic. Carrying worst cases
// through a deep network would allow anything, so the graph is instead run again with every such
// result moved by its bound, in a random direction. The runs then show how errors reach each value:
// they cancel, a norm of nearly equal values magnifies them, a near tie falls the other way.
#pragma once

#include <cstdint>
#include <vector>

#include "core/eval/evaluator.h"

namespace paddock::eval {

// What the other evaluation may do differently. docs/reference/verdicts.md states the bounds.
struct AllowedDifferences {
  bool reorders_sums = false;
  bool approximates_functions = false;
  // Moves float additions and multiplications into a neighbouring layer's weights.
  bool regroups = false;
  // Computes in integers between a dequantize and a quantize node of ATen.
  bool fixed_point = false;
  // And there, with no bound of its own, in whatever way the quantizer has found precise enough.
  bool calibrated = false;
  // By node id, the floats that the reference kernels compute. Only their C library may differ.
  std::vector<bool> on_reference_kernels;

  bool affects(ir::Value node) const;
  // Whether it rounds the result of calibrated arithmetic.
  bool is_unbounded(ir::Value node) const;
};

// An Observer for one run with errors. Runs 2n and 2n + 1 err in opposite directions.
class Perturbation {
 public:
  Perturbation(const AllowedDifferences& allowed, int run) : allowed_(allowed), run_(run) {}

  void operator()(ir::Value node, std::span<const ir::Tensor> operands, ir::Tensor& value) const;

 private:
  std::vector<ir::Tensor> moved_operands(ir::Value node,
                                         std::span<const ir::Tensor> operands) const;
  ir::Tensor moved(ir::Value node, const ir::Tensor& value, std::span<const float> bounds) const;

  const AllowedDifferences& allowed_;
  int run_;
};

}  // namespace paddock::eval
