// The data of a run, between tensors and blobs.
#pragma once

#include <vector>

#include "core/backends/program.h"
#include "core/data/calls.h"
#include "core/data/methods.h"
#include "core/pipeline/target_calls.h"
#include "server/store/blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

void name_target(v1::RunInput& input, const Target& target);

// `inputs` are the calls that the target runs: some of those `given`, or seeded ones. For several
// methods, `sequence` has the method of each, and `timed` a call of each method.
PendingRun pending_run_of(const Target& target, const Program& program, const Signature& signature,
                          const UserCalls& given, const Calls& inputs, const Blobs& blobs,
                          const CallSequence& sequence = {}, const TargetCalls& timed = {});
v1::Blob put_run_output(const Calls& outputs, const Blobs& blobs);
// Throws unless the blob's tensors match the specs.
Calls read_run_output(const v1::Blob& blob, const std::vector<TensorSpec>& specs,
                      const Blobs& blobs);
// With the specs of each method, and the method of each call.
Calls read_run_output(const v1::Blob& blob, const std::vector<std::vector<TensorSpec>>& by_method,
                      const CallSequence& sequence, const Blobs& blobs);

v1::File put_outputs_npz(const DataFile& file, const Blobs& blobs);

}  // namespace paddock::server
