// Rounds weights to integers so that the layer's outputs change least.
//
// The nearest integer is the best for each weight alone. But a layer's inputs are correlated, so
// the error of one weight can be made up for by the others. With H the inputs' second moments, the
// squared error of an output is e'He for weight errors e. Weights are rounded one by one, and each
// is first moved to where it best cancels the errors before it (Babai's nearest plane, known here
// as GPTQ).
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

// The means and the second moments of the patches that a weight tensor is multiplied with.
// Weights make up only for those of their own block, which bounds time and memory.
class PatchMoments {
 public:
  static constexpr std::int64_t kBlock = 128;

  // `uses` says how often `add` will be called.
  PatchMoments(ir::Value layer, std::int64_t uses);

  // Whether two layers with the same weights read patches of the same form.
  static bool are_alike(ir::Value a, ir::Value b) { return groups_of(a) == groups_of(b); }
  // Takes patches from all over one input of a layer with these weights.
  void add(ir::Value layer, const ir::Tensor& input);

  // A depthwise layer has a group for each input channel, and any other has one.
  std::int64_t groups() const { return groups_; }
  double mean(std::int64_t group, std::int64_t tap) const;
  // The lower Cholesky factor of the moments of the block that starts at `tap`, row by row.
  std::vector<float> factor(std::int64_t group, std::int64_t tap) const;

 private:
  static std::int64_t groups_of(ir::Value layer);
  std::size_t block_offset(std::int64_t group, std::int64_t tap) const;

  std::int64_t groups_;
  std::int64_t taps_;
  std::int64_t block_;
  double patches_per_use_;
  double patches_due_ = 0;
  std::int64_t patches_ = 0;
  std::vector<double> sums_;
  std::vector<float> products_;  // Lower triangles.
};

// Symmetric, with a scale for each output channel.
struct Weights {
  ir::Tensor integers;
  ir::Type type;
  std::vector<double> mean_errors;  // What rounding still adds to each output channel.

  ir::Tensor reals() const;
};

Weights round_weights(const ir::Tensor& reals, const PatchMoments& moments);
// To integers from -8 to 7. They are int8 still, and a back end that can packs them.
Weights round_to_int4(const ir::Tensor& reals, const PatchMoments& moments);

// The bias less the mean errors, but changed by a few percent at most. A row of zeros, as pads a
// batch, gives the bias alone, and a norm after the layer would blow up any more.
ir::Tensor corrected_bias(const ir::Tensor& bias, const Weights& weights);

}  // namespace paddock::quantize
