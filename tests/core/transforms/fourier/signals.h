#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "core/eval/evaluator.h"
#include "core/ir/graph.h"

namespace paddock::test {

inline ir::Tensor uniform_noise(const ir::Shape& shape, double low = -1, double high = 1) {
  std::mt19937 random(ir::element_count(shape));
  std::vector<double> values(ir::element_count(shape));
  for (double& value : values) value = std::uniform_real_distribution(low, high)(random);
  return ir::Tensor::from_reals(ir::Dtype::Float32, shape, values);
}

// Of a graph with one input and one output.
inline std::vector<double> output_for(const ir::Graph& graph, const ir::Tensor& input) {
  return eval::Evaluator(graph).run({&input, 1}).front().reals();
}

inline double agreement_db(const std::vector<double>& right, const std::vector<double>& actual) {
  double signal = 0;
  double noise = 1e-300;
  for (std::size_t i = 0; i < right.size(); ++i) {
    signal += right[i] * right[i];
    noise += std::pow(right[i] - actual.at(i), 2);
  }
  return 10 * std::log10(signal / noise);
}

}  // namespace paddock::test
