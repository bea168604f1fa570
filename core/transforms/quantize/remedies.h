// What a user could change to make an inaccurate program accurate. Each change is tried first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/transforms/quantize/attempt.h"
#include "core/transforms/quantize/measure.h"

namespace paddock::quantize {

// How it would do on a target with float, if this one has none and the model would gain by some.
struct FloatTrial {
  double sqnr_db = 0;
  Options options;  // With which the same parts compute in float on this target.
};

// `shown` is the attempt's trial on `reported`, the calls that the report gives accuracy for.
struct Outcome {
  const Request& request;
  const Attempt& attempt;
  const TestSet& reported;
  const Trial& shown;
};

std::optional<FloatTrial> try_float(const Outcome& outcome);

struct Advice {
  std::string text;  // In whole sentences, with the accuracy that the change gave.
  std::vector<OptionValue> options;
};

Advice find_remedy(const Outcome& outcome, const LayerReport& layers,
                   const std::optional<FloatTrial>& with_float);

// If int4 weights are what makes the outcome inaccurate. `with_int8` is the trial before them.
std::optional<Advice> blame_int4(const Outcome& outcome, const Trial& with_int8);

}  // namespace paddock::quantize
