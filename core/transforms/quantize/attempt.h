// The quantizer's steps, from a prepared graph to a plan.
#pragma once

#include <memory>

#include "core/transforms/quantize/search.h"

namespace paddock::quantize {

struct Request {
  const ir::Graph& prepared;
  const Samples& samples;
  const TestSet& test;  // Choices are judged by this.
  Options options;
  Limits limits;
};

struct Attempt {
  std::unique_ptr<Calibration> calibration;
  Trial chosen;  // On the request's test set.
};

// All but the last step, which int4.h has.
Attempt attempt_with_int8_weights(const Request& request);
Attempt attempt(const Request& request);

}  // namespace paddock::quantize
