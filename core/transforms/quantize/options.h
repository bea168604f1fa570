#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/type.h"

namespace paddock::ir {
class Graph;
}

namespace paddock::quantize {

// How the range of an int8 activation is chosen.
enum class Ranges : std::uint8_t {
  Histogram,  // For the least squared error on samples that are yet to come.
  MinMax,
};

// How a tensor is stored, from the cheapest up. An operation computes in float if it reads or
// writes a float tensor.
enum class Precision : std::uint8_t { Int8, Int16, Float };

struct ModulePrecision {
  std::string pattern;  // A glob of module paths, or of the names of exported nodes.
  Precision precision = Precision::Int16;
};

enum class WeightType : std::uint8_t {
  Int8,
  Int4,
  Auto,  // As few in int4 as meet the flash limit.
};

struct ModuleWeights {
  std::string pattern;
  WeightType type = WeightType::Int4;
};

// What the user asks for.
struct Options {
  bool random_calibration = false;
  Ranges ranges = Ranges::Histogram;
  std::optional<Precision> precision;    // For all tensors. Absent to choose for each.
  std::vector<ModulePrecision> modules;  // The last that matches counts.
  std::optional<double> min_sqnr_db;
  bool stop_at_min_sqnr = false;  // Buy no more accuracy than that.
  WeightType weights = WeightType::Int8;
  std::vector<ModuleWeights> module_weights;  // The last that matches counts.

  bool asks_for_int4() const { return weights != WeightType::Int8 || !module_weights.empty(); }
};

// What the program may use.
struct Limits {
  bool has_float = false;
  bool has_int16_layers = false;
  bool has_int16_matmul = false;
  bool has_fourier_kernels = true;
  int accumulator_bits = 48;    // See lower::Options.
  std::optional<ir::Dtype> io;  // The integers in which the caller passes and takes floats.
  std::optional<std::uint64_t> ram_bytes;
  // For WeightType::Auto: by how many bytes the program of a quantized graph exceeds its flash.
  std::function<std::int64_t(const ir::Graph&)> flash_excess;
};

}  // namespace paddock::quantize
