// What the quantizer has measured of its own result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/accuracy/comparison.h"
#include "core/ir/origin.h"
#include "core/ir/type.h"

namespace paddock::quantize {

// The accuracy of the last tensor that an exported node stores.
struct LayerAccuracy {
  ir::Origin origin;
  std::string op;
  ir::Dtype dtype = ir::Dtype::Int8;
  double sqnr_db = 0;
  double clipped = 0;  // The share of float values outside the quantized range.
  double own_sqnr_db = accuracy::kExactDb;  // With its own rounding alone.
};

// A job option's name, and its value as on the command line. No value leaves the option out.
using OptionValue = std::pair<std::string, std::string>;

struct Accuracy {
  accuracy::Comparison outputs;  // Against the float graph.
  std::vector<LayerAccuracy> layers;
  std::optional<std::size_t> worst_layer;  // The first that loses much by its own rounding.
  // For inaccurate outputs, in sentences: why that layer loses, and what was tried against it.
  std::string cause;
  std::string remedy;
  std::vector<OptionValue> remedy_options;
};

}  // namespace paddock::quantize
