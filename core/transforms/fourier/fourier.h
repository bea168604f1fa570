// Suits the Fourier transforms of a folded ATen graph to a target.
#pragma once

#include <cstdint>

#include "core/ir/rewrite.h"

namespace paddock::fourier {

bool has_transforms(const ir::Graph& graph);

// Joins framing, a window, a real transform, its magnitudes, a filter bank and a logarithm, as far
// as a model has them. Frames and spectra are then never stored, nor rounded to one scale.
ir::Graph fuse(const ir::Graph& graph, ir::Counterparts* counterparts = nullptr);

// Joins log1p too, as log(1 + x). That is as good in integers, but not in float.
ir::Graph fuse_log1p(const ir::Graph& graph);

// The transforms of a graph that is to be quantized, which lowering can compute more precisely than
// the quantizer would their parts.
enum class Kept : std::uint8_t { None, WithLogarithms, All };

// Turns the others into matrix products, for a target without their kernels. So too a long one with
// no logarithm, whose one table would be too large.
ir::Graph expand(const ir::Graph& graph, Kept kept, ir::Counterparts* counterparts = nullptr);

}  // namespace paddock::fourier
