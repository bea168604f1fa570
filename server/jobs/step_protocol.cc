#include "server/jobs/step_protocol.h"

#include <csignal>
#include <fstream>

#include "core/support/file.h"
#include "server/common/messages.h"

namespace paddock::server {
namespace {

constexpr const char* kProgressFile = "progress";

v1::Failure explain_exit(const Exit& exit) {
  if (exit.timed_out) {
    return make_failure(v1::Failure::LIMIT_EXCEEDED, "the compiler ran past its time limit",
                        "Give fewer calls, or start paddockd with a larger --compile-time-limit.");
  }
  if (exit.status == kOutOfMemoryStatus) {
    return make_failure(
        v1::Failure::LIMIT_EXCEEDED, "the compiler ran out of memory",
        "Check the model's shapes, or start paddockd with a larger --compile-memory-limit.");
  }
  return make_failure(
      v1::Failure::INTERNAL, "the compiler " + to_string(exit),
      exit.signal == SIGKILL
          ? "The daemon's machine may have run out of memory. Submit the job again."
          : "This is a fault in Paddock. Please report it, with the model if you can.");
}

}  // namespace

StepRequest make_step_request(const Blobs& blobs, const Tools& tools) {
  StepRequest request;
  request.set_blob_folder(blobs.folder().string());
  request.set_durable(blobs.durability() == Durability::Durable);
  request.mutable_tools()->insert(tools.paths.begin(), tools.paths.end());
  return request;
}

Blobs open_blobs(const StepRequest& request) {
  return {request.blob_folder(), request.durable() ? Durability::Durable : Durability::Disposable,
          request.has_bucket() ? s3_blob_store(request.bucket(), request.blob_folder()) : nullptr};
}

StepResponse read_step_response(const Exit& exit) {
  StepResponse response;
  if (!response.ParseFromString(exit.output)) response.Clear();
  if (exit.status != 0 || response.outcome_case() == StepResponse::OUTCOME_NOT_SET) {
    *response.mutable_failure() = explain_exit(exit);
  }
  return response;
}

std::filesystem::path sandbox_folder_in(const std::filesystem::path& scratch_folder) {
  return scratch_folder / "sandbox";
}

void write_progress(const std::filesystem::path& scratch_folder, const v1::Progress& progress) {
  write_file(sandbox_folder_in(scratch_folder) / kProgressFile,
             bytes_of(progress.SerializeAsString()));
}

std::optional<v1::Progress> read_progress(const std::filesystem::path& scratch_folder) {
  std::ifstream file(sandbox_folder_in(scratch_folder) / kProgressFile, std::ios::binary);
  v1::Progress progress;
  return file && progress.ParseFromIstream(&file) ? std::optional(progress) : std::nullopt;
}

}  // namespace paddock::server
