// A tensor of the file, and the value that stands for it in the graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/tflite/file.h"
#include "core/ir/aten/build.h"

namespace paddock::tflite {

// Operators are written as formulas in ATen's words.
using namespace aten;  // NOLINT(google-build-using-namespace)

// TOSA has no uint8, so such tensors are int8 in the graph, and this much lower.
inline constexpr std::int64_t kUint8Offset = 128;

struct Tensor {
  std::string name;
  Dtype declared = Dtype::Float32;
  Shape shape;
  std::vector<bool> is_resizable;  // For each axis.
  bool is_complex = false;         // It is then held as floats, with a last axis for the two parts.

  std::vector<float> scales;  // None, one, or one for each index along `channel_axis`.
  Ints zero_points;           // At least one. Those of uint8 are lowered with the values.
  std::int64_t channel_axis = 0;

  std::optional<ir::Tensor> data;  // Of a constant, as the file has it.
  Value value;                     // Null until it is computed.
  // 32 or 64 for uint32 or uint64, which count as int32. The latter gains a last axis of two words.
  int unsigned_bits = 0;

  Dtype dtype() const;  // In the graph.
  bool is_float() const { return ir::is_float(declared); }
  bool is_quantized() const { return !scales.empty(); }
  // Whether it has this shape, or may be resized to it.
  bool admits(const Shape& other) const;
  // Refuses a tensor that has not exactly one.
  double scale() const;
  std::int64_t zero_point() const { return zero_points[0]; }
  // What padding and new variables hold. Only for int8 is that the zero point.
  double blank() const { return dtype() == Dtype::Int8 ? static_cast<double>(zero_point()) : 0; }
};

// Throws Unsupported for a type or a form of storage that Paddock lacks.
Tensor read_tensor(File& file, const fb::Tensor& table, ir::Graph& graph);

// What a tensor stands for. Weights of float16 or int8 become float32 constants.
Value floats_of(const Tensor& tensor);

}  // namespace paddock::tflite
