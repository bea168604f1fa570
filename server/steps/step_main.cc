#include "server/steps/step_main.h"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <new>

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "server/jobs/step_protocol.h"
#include "server/steps/isolation.h"
#include "server/steps/steps.h"
#include "server/store/files.h"

namespace paddock::server {
namespace {

// Work that ends within the first period reports no progress.
OnProgress progress_to(const std::string& scratch_folder) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPeriod{200};
  return [=, last = Clock::time_point{}](std::size_t done, std::size_t total) mutable {
    if (done == 1) last = Clock::now();
    if (Clock::now() - last < kPeriod) return;
    last = Clock::now();
    v1::Progress progress;
    progress.set_activity("evaluating");
    progress.set_done(done);
    progress.set_total(total);
    write_progress(scratch_folder, progress);
  };
}

Result run_step(const StepRequest& request, const Blobs& blobs) {
  const Tools tools{.paths = {request.tools().begin(), request.tools().end()}};
  if (request.has_compile())
    return compile_job(request.compile(), tools, blobs, progress_to(request.scratch_folder()));
  if (request.has_check()) return check_run(request.check(), blobs);
  return compile_known_answer(request.known_answer(), tools, blobs);
}

void announce(const v1::Blob& blob) {
  StepResponse notice;
  *notice.add_written() = blob;
  notice.SerializeToFileDescriptor(STDOUT_FILENO);
}

StepResponse give_up(const Refusal& refusal) {
  StepResponse response;
  const std::string cause(refusal.cause());
  if (refusal.reason() == Refusal::Reason::Unavailable) {
    response.set_postponed(cause);
  } else {
    *response.mutable_failure() = make_failure(
        v1::Failure::INTERNAL, cause,
        "Submit the job again once the daemon's storage is in order. Its log says more.");
  }
  response.set_detail(refusal.what());
  return response;
}

// Calibration frees and allocates the same tensors for each sample. By default their pages would go
// back to the system each time, and fault in again.
void tune_allocator() {
  constexpr int kLargestFromHeap = 32 << 20;
  constexpr int kMostKept = 128 << 20;
  ::mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  ::mallopt(M_TRIM_THRESHOLD, kMostKept);
  // Small blocks are merged as they are freed. Merged later, those of a large graph miss the cache.
  ::mallopt(M_MXFAST, 0);
}

StepResponse response_of(const std::function<StepResponse()>& attempt) {
  StepResponse response;
  try {
    response = attempt();
  } catch (const Refusal& refusal) {
    response = give_up(refusal);
  } catch (const std::filesystem::filesystem_error& error) {
    response = give_up(file_refusal("use", error.path1(), error.code()));
  } catch (const Error& error) {
    *response.mutable_failure() = to_failure(error);
  } catch (const std::exception& error) {
    *response.mutable_failure() = to_failure(internal_error("{}", error.what()));
  }
  repair_text(response);
  return response;
}

StepResponse answer(const StepRequest& request) {
  const StepWork work = [&](const Blobs& blobs) {
    return response_of([&] {
      StepResponse response;
      *response.mutable_result() = run_step(request, blobs);
      return response;
    });
  };
  return response_of([&] { return work_in_sandbox(request, work, announce); });
}

}  // namespace

int step_main() {
  ::prctl(PR_SET_NAME, "paddockd-step");
  die_with_descendants();
  tune_allocator();
  // Unwinding would need memory, and a library might catch the exception and blame the file.
  std::set_new_handler([] { std::_Exit(kOutOfMemoryStatus); });

  StepRequest request;
  const bool answered = request.ParseFromFileDescriptor(STDIN_FILENO) &&
                        answer(request).SerializeToFileDescriptor(STDOUT_FILENO);
  return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace paddock::server
