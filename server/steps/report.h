// The compiler's and the target's findings, as the report's messages.
#pragma once

#include <vector>

#include "core/pipeline/compile.h"
#include "paddock/v1/worker.pb.h"

namespace paddock::server {

v1::Origin describe(const ir::Origin& origin);
// The inputs and outputs, the graph, the memory plan and the layers.
v1::Report describe(const Program& program, const Signature& signature, const Target& target,
                    const std::vector<FallbackOp>& fallbacks = {},
                    const std::vector<TransposeNote>& transposes = {});
v1::Report describe(const Compilation& compilation, const Target& target);

// The inverse of `describe`, for the outputs.
std::vector<TensorSpec> specs_of(const google::protobuf::RepeatedPtrField<v1::Edge>& edges);

void add_measurements(v1::Report& report, const v1::Device& device,
                      const v1::Measurements& measurements);

}  // namespace paddock::server
