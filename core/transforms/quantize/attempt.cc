#include "core/transforms/quantize/attempt.h"

#include "core/transforms/quantize/equalize.h"
#include "core/transforms/quantize/int4.h"

namespace paddock::quantize {

Attempt attempt_with_int8_weights(const Request& request) {
  const auto& [prepared, samples, test, options, limits] = request;
  auto calibration = std::make_unique<Calibration>(
      equalize(prepared, samples, test.calls, options, limits), samples, options.ranges, limits);
  const Plan start = plan_as_asked(calibration->activations, options, limits);
  Trial chosen = choose_precisions(*calibration, start, limits, test, options.stop_at_min_sqnr);
  return {std::move(calibration), std::move(chosen)};
}

Attempt attempt(const Request& request) {
  Attempt made = attempt_with_int8_weights(request);
  narrow_weights(made, request);
  return made;
}

}  // namespace paddock::quantize
