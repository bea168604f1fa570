#include "server/worker/slot.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <google/protobuf/util/time_util.h>

#include "core/support/sleep.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/worker/method_runs.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

// The end of a log tells why a run ended.
constexpr std::size_t kMaxLogBytes = std::size_t{64} << 10;

class Backoff {
 public:
  bool is_first() const { return delay_ == kFirstDelay; }

  // Returns false if it was stopped.
  bool wait(const std::stop_token& stop) {
    return sleep_unless_stopped(std::exchange(delay_, std::min(2 * delay_, kLongestDelay)), stop);
  }

 private:
  static constexpr Duration kFirstDelay{50};
  static constexpr Duration kLongestDelay{2000};
  Duration delay_ = kFirstDelay;
};

Duration to_duration(const google::protobuf::Duration& message) {
  return Duration(google::protobuf::util::TimeUtil::DurationToMilliseconds(message));
}

// Repeats the call for as long as the daemon is unreachable, or until `stop`.
template <typename Call>
auto with_retries(const std::stop_token& stop, const Call& call) {
  for (Backoff backoff;;) {
    try {
      return call();
    } catch (const Unreachable&) {
      if (!backoff.wait(stop)) throw;
    }
  }
}

// Returns when the lease is lost, or at `stop`.
void hold(const v1::Lease& lease, DaemonClient& client, const std::stop_token& stop) {
  const auto now = std::chrono::steady_clock::now;
  Backoff backoff;
  for (Time renewed = now(); now() - renewed < to_duration(lease.duration());) {
    try {
      if (!client.renew(lease.id(), stop)) return;
      renewed = now();
      backoff = {};
    } catch (const std::exception&) {
      if (!backoff.wait(stop)) return;
    }
  }
}

v1::RunResult run_leased(const v1::Lease& lease, const Driver& driver, DaemonClient& client,
                         const std::stop_token& stop) {
  RunRequest request{.core = lease.core(),
                     .time_limit = to_duration(lease.time_limit()),
                     .repeats = lease.repeats(),
                     .is_trial = lease.job_id().empty()};
  const std::string input = with_retries(stop, [&] { return client.download(lease, stop); });
  ensure(sha256(input) == lease.input().sha256() && request.input.ParseFromString(input),
         "the job's program arrived damaged");

  RunReply reply = run_and_time_methods(driver, std::move(request), stop);
  if (reply.result.has_measurements()) {
    const std::string output = reply.output.SerializeAsString();
    *reply.result.mutable_measurements()->mutable_output() =
        with_retries(stop, [&] { return client.upload(lease, output, stop); });
  }
  return std::move(reply.result);
}

void serve_lease(const v1::Lease& lease, const Driver& driver, DaemonClient& client,
                 const std::stop_token& stop) {
  std::stop_source abandon;
  const std::stop_callback on_stop(stop, [&] { abandon.request_stop(); });
  const std::jthread heartbeat([&](const std::stop_token& finished) {
    hold(lease, client, finished);
    abandon.request_stop();
  });

  v1::RunResult result;
  try {
    result = run_leased(lease, driver, client, abandon.get_token());
  } catch (const std::exception& error) {
    result.mutable_fault()->set_kind(v1::Fault::FARM);
    result.mutable_fault()->set_cause(error.what());
  }
  if (result.fault().kind() == v1::Fault::FARM && stop.stop_requested()) {
    result.mutable_fault()->set_cause("the worker was stopped");
  }
  if (result.log().size() > kMaxLogBytes)
    result.mutable_log()->erase(0, result.log().size() - kMaxLogBytes);
  repair_text(result);
  const std::string ending = result.has_fault() ? result.fault().cause() : "done";
  log::write(log::Level::Info, lease.job_id().empty() ? "the known-answer job: " + ending : ending,
             lease.job_id());
  with_retries(abandon.get_token(), [&] { client.complete(lease.id(), result); });
}

}  // namespace

void serve_slot(const v1::Device& device, const Driver& driver, DaemonClient& client,
                const std::stop_token& drain, const std::stop_token& stop) {
  for (Backoff backoff; !drain.stop_requested();) {
    try {
      const std::optional<v1::Lease> lease = client.acquire(device, drain);
      if (!backoff.is_first()) log::info("{}: the daemon answers again", device.name());
      backoff = {};
      if (lease) serve_lease(*lease, driver, client, stop);
    } catch (const std::exception& error) {
      const bool first = backoff.is_first();
      if (backoff.wait(drain) && first) {
        log::warning("{}: {}; will keep trying", device.name(), error.what());
      }
    }
  }
}

}  // namespace paddock::server
