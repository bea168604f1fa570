#include "server/worker/method_runs.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace paddock::server {

RunReply run_and_time_methods(const Driver& driver, RunRequest request,
                              const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + request.time_limit;
  RunReply reply = driver.run(request, stop);
  const auto is_to_main = [](const v1::Call& call) { return call.method() == 0; };
  // The daemon would take it for a layer of the main method.
  if (reply.result.has_fault() && !std::ranges::all_of(request.input.calls(), is_to_main))
    reply.result.mutable_fault()->clear_layer();
  if (reply.result.has_fault()) return reply;

  for (const v1::Call& call : request.input.timed_calls()) {
    request.input.clear_calls();
    *request.input.add_calls() = call;
    request.time_limit = std::max(
        std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()), Duration(1));
    v1::RunResult timed = driver.run(request, stop).result;
    if (timed.has_fault()) {
      timed.mutable_fault()->clear_layer();
      reply.result = std::move(timed);
      break;
    }
    auto& methods = *reply.result.mutable_measurements()->mutable_methods();
    while (std::cmp_less(methods.size(), call.method())) methods.Add();
    *methods.Add() = std::move(*timed.mutable_measurements());
  }
  return reply;
}

}  // namespace paddock::server
