// Any chain of pointwise operators on one quantized tensor is a single lookup.
#pragma once

#include <cstdint>

#include "core/ir/graph.h"

namespace paddock::lower {

// An int16 TABLE has a knot at every 128th code, and its result has 7 fraction bits.
inline constexpr std::int64_t kKnotDistance = 128;
inline constexpr std::int64_t kKnots = 513;

struct PointwiseFunction {
  ir::Value result;    // Computed from `argument` and uniform constants alone.
  ir::Value argument;  // The dequantization of an int8 or int16 tensor.
  // Whether codes just outside its domain take the value at the edge, since rounding put them
  // there.
  bool forgives_rounding = false;
};

// `codes` is the argument's stored tensor, lowered. The result has the `quantized` type. For int8
// it is exact; for int16 it is interpolated if that comes close, and gathered exactly otherwise.
ir::Value look_up(const PointwiseFunction& function, ir::Value codes, const ir::Type& quantized);
// Interpolates an int16 argument, with further tables where the function is too steep for one. The
// type has the whole range of int8 or int16.
ir::Value look_up_smooth(const PointwiseFunction& function, ir::Value codes,
                         const ir::Type& quantized);
// For an int32 function of int8 codes. Null if its values are more than 255 apart.
ir::Value look_up_integers(const PointwiseFunction& function, ir::Value codes);

}  // namespace paddock::lower
