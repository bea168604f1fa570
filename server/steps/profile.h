// Profiling a user's own bare-metal program.
#pragma once

#include "core/support/bytes.h"
#include "core/target/target.h"
#include "server/store/blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

// Checks the program, and leaves its run pending.
Result prepare_profile(ByteView elf, const v1::JobSpec& spec, const Target& target,
                       const Blobs& blobs);
Result finish_profile(const CheckRequest& request);

// Throws if a job that compiles was given an ELF file.
void refuse_a_program(ByteView model, const v1::JobSpec& spec);

}  // namespace paddock::server
