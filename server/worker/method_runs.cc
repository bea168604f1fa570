#include "server/worker/method_runs.h"

#include <algorithm>
#include <chrono>

namespace paddock::server {

RunReply run_and_time_methods(const Driver& driver, RunRequest request,
                              const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + request.time_limit;
  RunReply reply = driver.run(request, stop);
  const auto is_to_main = [](const v1::Call& call) { return call.method() == 0; };
  // The daemon would take it for a layer of the main method.
  if (reply.result.has_fault() && !std::ranges::all_of(request.input.calls(), is_to_main))
    reply.result.mutable_fault()->clear_layer();

  for (const v1::Call& call : request.input.timed_calls()) {
    if (reply.result.has_fault()) break;
    request.input.clear_calls();
    *request.input.add_calls() = call;
    request.time_limit = std::max(
        std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()), Duration(1));
    v1::RunResult timed = driver.run(request, stop).result;
    v1::Measurements& measurements = *reply.result.mutable_measurements()->add_methods();
    if (!timed.has_fault()) {
      measurements = std::move(*timed.mutable_measurements());
    } else if (timed.fault().kind() == v1::Fault::JOB) {
      // It may need a state that only other calls bring about.
      measurements.add_notes("It fails on the initial state, so it was not timed: " +
                             timed.fault().cause());
    } else {
      timed.mutable_fault()->clear_layer();
      reply.result = std::move(timed);
    }
  }
  return reply;
}

}  // namespace paddock::server
