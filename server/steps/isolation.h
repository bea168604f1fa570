// A step is two processes. One holds the keys to the blobs, and parses no user's file. Its child
// does the work in a sandbox, and is believed in nothing that could touch another job: it is lent
// only the blobs that the request names, and what it makes is hashed again as it is stored.
#pragma once

#include <functional>

#include "server/store/blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

using StepWork = std::function<StepResponse(const Blobs&)>;

// The caller must have only one thread. `announce` is told of each blob just before it is stored.
// If the child ends without an answer, this process ends in the same way.
StepResponse work_in_sandbox(const StepRequest& request, const StepWork& work,
                             const std::function<void(const v1::Blob&)>& announce);

}  // namespace paddock::server
