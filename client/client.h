// The daemon's API as blocking calls, which ride out a network fault or a restart of the daemon.
// The jobs that they return name options as the command line does.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "core/support/data_file.h"
#include "paddock/v1/api.pb.h"
#include "transport/channel.h"

namespace paddock::client {

// The daemon could not be reached, or failed. A request that it refuses is a BadInput Error.
class ServiceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The daemon has no room for now: for more jobs, for more calls, or on its disk.
class Busy : public ServiceError {
 public:
  using ServiceError::ServiceError;
};

// A call ended because its client was asked to stop.
class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("interrupted") {}
};

// How long a call is tried again while the daemon cannot be reached.
struct RetryLimits {
  // A daemon that has never answered is more likely mistyped than restarting.
  std::chrono::seconds at_first{3};
  std::chrono::seconds later{60};
};

struct Settings {
  std::string address;  // As `open_channel` takes it.
  Credentials credentials;
  RetryLimits retry_limits;
  // A stop ends transfers, watches and retries at once, but lets a submit finish, so that the
  // caller knows every job that it has to cancel.
  std::stop_token stop;
  // Told of a fault when the first retry is due.
  std::function<void(const std::string&)> on_retry = [](const std::string&) {};
};

// Told how many bytes have been sent or received so far.
using OnTransfer = std::function<void(std::uint64_t)>;

class Link;

class Client {
 public:
  explicit Client(Settings settings);
  ~Client();

  v1::Server server();

  // Sends nothing if the project has these bytes already, and reads nothing of a file that is over
  // the daemon's limit.
  v1::Blob upload(const std::string& project, const DataFile& contents,
                  const OnTransfer& on_transfer);
  DataFile download(const std::string& project, const v1::Blob& blob,
                    const OnTransfer& on_transfer);

  // Makes one job, however often the request has to be sent.
  v1::Job submit(const v1::JobSpec& spec, const v1::Lineage& lineage);
  v1::Job job(const std::string& id);
  // Reports each change to the job, and returns it once it has finished.
  v1::Job watch(const std::string& id, const std::function<void(const v1::Job&)>& on_change);
  // The newest `limit` that match the filters, without their reports.
  std::vector<v1::Job> jobs(v1::ListJobsRequest filters, std::uint64_t limit);
  v1::Job cancel(const std::string& id);
  // A quick cancel, for a program that is exiting: false if the daemon did not confirm it within
  // two seconds.
  bool abandon(const std::string& id);
  v1::Job accept(const std::string& id, const std::string& reason);

  v1::ListTargetsResponse targets();
  v1::ListWorkersResponse workers();

  v1::ListProjectsResponse projects();
  v1::Project set_quota(const v1::SetQuotaRequest& request);
  v1::PruneProjectResponse prune(const v1::PruneProjectRequest& request);

  // Never repeated, since that could leave a token whose secret nobody saw.
  v1::CreateTokenResponse create_token(const v1::Token& token);
  v1::ListTokensResponse tokens();
  v1::Token revoke_token(const std::string& id);

 private:
  std::unique_ptr<Link> link_;
  std::optional<std::uint64_t> max_upload_bytes_;  // As the daemon last said.
};

bool has_finished(const v1::Job& job);

}  // namespace paddock::client
