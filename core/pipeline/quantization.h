// Checks a request to quantize, and tells the quantizer what the target can do.
#pragma once

#include "core/pipeline/compile.h"

namespace paddock {

// Throws BadInput for options that lack their data or contradict each other.
void check_quantize_request(const quantize::Options& options, const UserData& data);
bool asks_to_quantize(const quantize::Options& options, const UserData& data);

// Refuses a folded graph that is quantized already and is to be again, or is float and may not be.
void check_precision(const ir::Graph& graph, const Target& target, bool will_quantize);

quantize::Limits arithmetic_limits(const CompileOptions& options);

// Refuses int16 layers on a target that lacks them. Portable kernels would compute them in float.
void check_widths(const quantize::Summary& summary, const Target& target);

// Refuses options for weights that could have no effect.
void check_weights_request(const CompileOptions& options, const UserData& data);

}  // namespace paddock
