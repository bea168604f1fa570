// The daemon's side of a step: work on users' data, which only ever happens in a child process.
// The child reads a StepRequest on standard input and writes a StepResponse on standard output.
#pragma once

#include <filesystem>
#include <optional>

#include "server/jobs/tools.h"
#include "server/process/child.h"
#include "server/store/blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

// The child's exit status when an allocation fails.
inline constexpr int kOutOfMemoryStatus = 12;

// Without its step.
StepRequest make_step_request(const Blobs& blobs, const Tools& tools);
// The blobs of the daemon that sent the request.
Blobs open_blobs(const StepRequest& request);

// What the child answered, or a failure that says why it did not, with the blobs that it left.
StepResponse read_step_response(const Exit& exit);

// The part of a step's scratch folder that its sandbox may write.
std::filesystem::path sandbox_folder_in(const std::filesystem::path& scratch_folder);

// A step reports how far it has come through a file there.
void write_progress(const std::filesystem::path& scratch_folder, const v1::Progress& progress);
std::optional<v1::Progress> read_progress(const std::filesystem::path& scratch_folder);

}  // namespace paddock::server
