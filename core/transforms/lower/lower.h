// From core ATen to TOSA.
//
// Every node is lowered as it stands (its plain form). If its float operands come from quantized
// tensors, it is also lowered to integer arithmetic (its fixed form). A quantize node then uses a
// lookup table if it can, or else the fixed form, or else the plain one. The forms that nothing
// uses are dead code and drop out of the graph, so a partly quantized graph needs no special
// analysis.
#pragma once

#include <functional>

#include "core/ir/rewrite.h"

namespace paddock::lower {

// Selects the nodes that run on portable kernels. They get no fixed form and join no table. Other
// nodes can still read the integers that such a node dequantizes.
struct Fallback {
  std::function<bool(ir::Value node)> takes;
  // Their plain form, on their lowered operands. Null keeps it in TOSA.
  ir::Value (*lower)(ir::Value node, const ir::Values& operands) = nullptr;
};

struct Options {
  // Whether Paddock's quantizer made the graph and measures its accuracy. Everything is then
  // integer, and divisions, roots and logarithms have fixed forms too. Otherwise an operation stays
  // in float if its worst-case error in integers is over one step of its result.
  bool calibrated = false;
  // The bits that the target keeps of a convolution's int48 bias and sums. A sum that could need
  // more is taken in parts.
  int accumulator_bits = 48;
  // Whether the target lacks Paddock's kernels, so that scatters had better be TOSA.
  bool prefers_tosa = false;
  // Without these kernels, a spectrogram's integer form is made of layers that read int16.
  bool has_fourier_kernels = true;
  bool has_int16_layers = true;
};

// Whether a node of an ATen graph is TOSA, or a boundary conversion, already. A front end builds
// those where its format prescribes the integer arithmetic bit for bit. Lowering keeps them.
bool is_lowered(ir::Value node);

// The result has constant, tosa.* and boundary.* nodes. Tensors keep PyTorch's order of axes, with
// transposes around the operators that want another; layout choice removes those.
ir::Graph to_tosa(const ir::Graph& graph, const Fallback& fallback = {},
                  const Options& options = {}, ir::Counterparts* counterparts = nullptr);

}  // namespace paddock::lower
