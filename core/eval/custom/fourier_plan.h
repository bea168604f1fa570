// The parameters and tables with which the Fourier kernels compute a node.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"
#include "core/runtime/fourier.h"

namespace paddock::eval {

struct FourierPlan {
  runtime::Fourier parameters;
  ir::Tensor factors;  // Of the result's dtype.
  std::vector<std::int32_t> integers;
  double step = 1;   // The real value of one step of an integer result.
  double bound = 0;  // Of such a result, in steps.
};

// A float spectrogram's logarithm is left to the caller.
FourierPlan plan_fourier(ir::Value node);

struct RootOfUnity {
  double cosine;
  double sine;
};

// Of the angle index / count of a turn. Exact at the quarters.
RootOfUnity root_of_unity(std::int64_t index, std::int64_t count);

}  // namespace paddock::eval
