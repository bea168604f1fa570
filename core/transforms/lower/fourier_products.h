// Fourier transforms as matrix products, for targets that have no kernel for them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::lower {

// What a float transform gives for the operand `x`, in core ATen nodes. One that is longer than
// `longest_table` takes two or more products with smaller tables, unless its length is prime.
ir::Value by_products(ir::Value transform, ir::Value x, std::int64_t longest_table = 128);

struct Product {
  ir::Value rows;             // [count, depth], in core ATen nodes.
  std::vector<double> table;  // [results, depth]
};

// A transform of the operand `x`. For a spectrogram, this gives the pairs of its bins.
Product as_one_product(ir::Value transform, ir::Value x);

// What follows the sums of a spectrogram that takes their logarithm.
ir::Value logarithm_of_sums(ir::Value spectrogram, ir::Value sums);

}  // namespace paddock::lower
