// Changes of dtype and of scale.
#include <array>

#include "core/frontends/tflite/integers.h"
#include "core/frontends/tflite/operators.h"
#include "core/frontends/tflite/unsigned.h"
#include "core/ir/tosa/boundary_ops.h"

namespace paddock::tflite {
namespace {

Value to_quantized(const Node& n) {
  const Tensor& to = n.output();
  if (n.takes({kFloat, kInt8, kInt16, kInt32})) {
    return boundary::quantize(n.value(), {to.scale(), to.zero_point(), lowest(to.dtype()),
                                          highest(to.dtype()), to.dtype(), true});
  }
  return rescaled(centered(n.input()), Multiplier::of(n.input().scale() / to.scale()),
                  Storage::of(to));
}

Value to_floats(const Node& n) { return floats_of(n.input()); }

// Of the stored numbers, whatever their scale. Floats truncate, and integers wrap.
Value converted(const Node& n) {
  Value x = n.value();
  if (n.input().declared == Dtype::Uint8) x = centered(x, -kUint8Offset);
  const Tensor& to = n.output();
  if (n.input().unsigned_bits != 0 && to.is_float()) return uint32_to_floats(x);
  if (to.unsigned_bits != 0 && n.input().is_float()) return uint32_from_floats(x);
  if (size_of(to.dtype()) == 4 || x.dtype() == to.declared) return cast(x, to.dtype());
  if (to.dtype() == kBool) return ne(is_float(x.dtype()) ? x : cast(x, kInt32), 0);
  x = cast(x, kInt32);
  return cast(to.declared == Dtype::Uint8 ? x - kUint8Offset : x, to.dtype());
}

constexpr std::array kConversionOperators{
    Operator::of<to_quantized>("QUANTIZE"),
    Operator::of<to_floats>("DEQUANTIZE"),
    Operator::of<converted>("CAST"),
};

}  // namespace

std::span<const Operator> conversion_operators() { return kConversionOperators; }

}  // namespace paddock::tflite
