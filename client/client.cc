#include "client/client.h"

#include <algorithm>
#include <optional>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <grpcpp/channel.h>

#include "core/support/error.h"
#include "core/support/sleep.h"
#include "core/support/text.h"
#include "options/flag_spelling.h"
#include "paddock/v1/api.grpc.pb.h"
#include "transport/call_context.h"
#include "transport/sha256.h"

namespace paddock::client {
namespace {

using Clock = std::chrono::steady_clock;
using Stub = v1::Paddock::Stub;

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::uint64_t kLargestInMemory = 8 << 20;
constexpr std::uint64_t kLargestPage = 1000;
constexpr std::chrono::seconds kCallTimeout{60};
constexpr std::chrono::seconds kAbandonTimeout{2};
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kLongestPause{2000};
constexpr std::string_view kHowToReach =
    "\nCheck that paddockd listens there. Other machines are reached over TLS: name your own\n"
    "authority in PADDOCK_CA_FILE, or choose with grpc://HOST:PORT or grpcs://HOST:PORT.";

// A connection that breaks in mid-call can show as any of these.
bool is_transient(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  return code == grpc::UNAVAILABLE || code == grpc::DEADLINE_EXCEEDED || code == grpc::CANCELLED ||
         code == grpc::DATA_LOSS || code == grpc::UNKNOWN;
}

std::string new_request_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

template <typename Request>
Request naming(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

}  // namespace

// The channel to the daemon, and what is done when a call over it fails.
class Link {
 public:
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  explicit Link(Settings settings) : settings_(std::move(settings)) { reconnect(); }

  Stub& stub() { return *stub_; }
  const std::stop_token& stop() const { return settings_.stop; }

  // The daemon has been heard from, so a later fault is a new one.
  void note_answer() {
    has_answered_ = true;
    give_up_.reset();
  }

  grpc::Status with_retries(const std::function<grpc::Status()>& attempt) {
    give_up_.reset();
    for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      grpc::Status status = attempt();
      if (!is_transient(status)) note_answer();
      if (!is_transient(status) || stop().stop_requested()) return status;

      const auto limit =
          has_answered_ ? settings_.retry_limits.later : settings_.retry_limits.at_first;
      if (!give_up_) give_up_ = Clock::now() + limit;
      if (Clock::now() >= *give_up_) return status;
      if (pause == kFirstPause) {
        settings_.on_retry(fmt::format("{} is unavailable; trying again for up to {} s",
                                       settings_.address, limit.count()));
      }
      if (!sleep_unless_stopped(pause, stop())) return status;
      reconnect();
    }
  }

  template <typename Request, typename Response>
  grpc::Status send(Method<Request, Response> method, const Request& request, Response& response,
                    const std::stop_token& stop, std::chrono::seconds timeout = kCallTimeout) {
    return (stub().*method)(CallContext(stop, timeout).get(), request, &response);
  }

  // For calls that are safe to repeat.
  template <typename Request, typename Response>
  Response call(Method<Request, Response> method, const Request& request, std::string_view action) {
    Response response;
    check(with_retries([&] { return send(method, request, response, stop()); }), action);
    return response;
  }

  void check(const grpc::Status& status, std::string_view action) const {
    if (status.ok()) return;
    if (stop().stop_requested()) throw Stopped();
    const std::string& address = settings_.address;
    const std::string& reason = status.error_message();
    switch (status.error_code()) {
      case grpc::NOT_FOUND: throw bad_input("cannot {}: {}", action, reason);
      case grpc::INVALID_ARGUMENT:
      case grpc::FAILED_PRECONDITION: throw bad_input("{}", reason);
      case grpc::UNAUTHENTICATED:
      case grpc::PERMISSION_DENIED:
        throw bad_input("{} does not let you {}: {}", address, action, reason);
      case grpc::RESOURCE_EXHAUSTED: throw Busy(fmt::format("cannot {}: {}", action, reason));
      case grpc::UNIMPLEMENTED:
        throw ServiceError(fmt::format("cannot {}: {} is an older daemon, or not a paddockd at all",
                                       action, address));
      case grpc::UNAVAILABLE:
        throw ServiceError(fmt::format("cannot {}: {} is unavailable ({}){}", action, address,
                                       reason, has_answered_ ? "" : kHowToReach));
      default: throw ServiceError(fmt::format("cannot {} at {}: {}", action, address, reason));
    }
  }

 private:
  // A channel that has failed would wait ever longer before it dials again.
  void reconnect() {
    stub_.reset();
    stub_ = v1::Paddock::NewStub(open_channel(settings_.address, settings_.credentials));
  }

  Settings settings_;
  std::unique_ptr<Stub> stub_;
  bool has_answered_ = false;
  std::optional<Clock::time_point> give_up_;  // Set during an outage.
};

Client::Client(Settings settings) : link_(std::make_unique<Link>(std::move(settings))) {}

Client::~Client() = default;

v1::Server Client::server() {
  v1::Server server = link_->call(&Stub::GetServer, {}, "connect");
  max_upload_bytes_ = server.max_upload_bytes();
  return server;
}

v1::Blob Client::upload(const std::string& project, const DataFile& contents,
                        const OnTransfer& on_transfer) {
  const std::uint64_t limit = max_upload_bytes_ ? *max_upload_bytes_ : server().max_upload_bytes();
  if (contents.size() > limit) {
    throw bad_input("the file has {} bytes, more than the daemon's --max-upload of {}",
                    grouped(contents.size()), grouped(limit))
        .remedy("Give a smaller file, or use a daemon with a larger --max-upload.");
  }
  v1::GetBlobRequest query;
  query.set_project(project);
  query.set_sha256(sha256_of(contents));
  v1::Blob blob;
  const grpc::Status status = link_->with_retries([&] {
    grpc::Status known = link_->send(&Stub::GetBlob, query, blob, link_->stop());
    if (known.error_code() != grpc::NOT_FOUND) return known;

    CallContext context(link_->stop());
    const auto stream = link_->stub().Upload(context.get(), &blob);
    v1::UploadRequest request;
    request.set_project(project);
    request.set_sha256(query.sha256());
    request.set_size_bytes(contents.size());
    std::size_t sent = 0;
    do {  // Even an empty file needs a message, to name its project.
      request.mutable_chunk()->assign(text_of(contents.read(sent, kChunkBytes)));
      if (!stream->Write(request)) break;  // Finish gives the reason.
      on_transfer(sent += request.chunk().size());
    } while (sent < contents.size());
    stream->WritesDone();
    return stream->Finish();
  });
  link_->check(status, "upload a file");
  return blob;
}

DataFile Client::download(const std::string& project, const v1::Blob& blob,
                          const OnTransfer& on_transfer) {
  v1::DownloadRequest request;
  request.set_project(project);
  request.set_sha256(blob.sha256());
  std::optional<DataFile> contents;
  const grpc::Status status = link_->with_retries([&] {
    contents =
        blob.size_bytes() > kLargestInMemory ? DataFile::temporary() : DataFile::in_memory({});
    CallContext context(link_->stop());
    const auto stream = link_->stub().Download(context.get(), request);
    for (v1::DownloadResponse response; stream->Read(&response);) {
      contents->append(bytes_of(response.chunk()));
      on_transfer(contents->size());
    }
    return stream->Finish();
  });
  link_->check(status, "download a file");
  if (sha256_of(*contents) != blob.sha256()) {
    throw ServiceError(fmt::format("the daemon's copy of the file {} is damaged", blob.sha256()));
  }
  return *contents;
}

v1::Job Client::submit(const v1::JobSpec& spec, const v1::Lineage& lineage) {
  v1::SubmitJobRequest request;
  *request.mutable_spec() = spec;
  *request.mutable_lineage() = lineage;
  request.set_request_id(new_request_id());
  v1::Job job;
  const grpc::Status status =
      link_->with_retries([&] { return link_->send(&Stub::SubmitJob, request, job, {}); });
  link_->check(status, "submit the job");
  return spelled_as_flags(std::move(job));
}

v1::Job Client::job(const std::string& id) {
  return spelled_as_flags(
      link_->call(&Stub::GetJob, naming<v1::GetJobRequest>(id), "read job " + id));
}

v1::Job Client::watch(const std::string& id, const std::function<void(const v1::Job&)>& on_change) {
  auto request = naming<v1::WatchJobRequest>(id);
  v1::Job job;
  const grpc::Status status = link_->with_retries([&] {
    // A watch is silent while the job is unchanged, so this call shows that the daemon is back.
    if (request.after_revision() > 0) {
      grpc::Status back =
          link_->send(&Stub::GetJob, naming<v1::GetJobRequest>(id), job, link_->stop());
      if (!back.ok()) return back;
      link_->note_answer();
    }
    CallContext context(link_->stop());
    const auto stream = link_->stub().WatchJob(context.get(), request);
    while (stream->Read(&job)) {
      link_->note_answer();
      request.set_after_revision(job.revision());
      on_change(job);
    }
    return stream->Finish();
  });
  link_->check(status, "follow job " + id);
  if (!has_finished(job)) throw ServiceError("the daemon stopped reporting on job " + id);
  return spelled_as_flags(std::move(job));
}

std::vector<v1::Job> Client::jobs(v1::ListJobsRequest filters, std::uint64_t limit) {
  std::vector<v1::Job> jobs;
  while (jobs.size() < limit) {
    filters.set_page_size(std::min(limit - jobs.size(), kLargestPage));
    const v1::ListJobsResponse page = link_->call(&Stub::ListJobs, filters, "list the jobs");
    for (const v1::Job& job : page.jobs()) jobs.push_back(spelled_as_flags(job));
    if (page.next_page_token().empty()) break;
    filters.set_page_token(page.next_page_token());
  }
  return jobs;
}

v1::Job Client::cancel(const std::string& id) {
  return spelled_as_flags(
      link_->call(&Stub::CancelJob, naming<v1::CancelJobRequest>(id), "cancel job " + id));
}

bool Client::abandon(const std::string& id) {
  v1::Job job;
  return link_->send(&Stub::CancelJob, naming<v1::CancelJobRequest>(id), job, {}, kAbandonTimeout)
      .ok();
}

v1::Job Client::accept(const std::string& id, const std::string& reason) {
  auto request = naming<v1::AcceptRegressionRequest>(id);
  request.set_reason(reason);
  return spelled_as_flags(link_->call(&Stub::AcceptRegression, request, "accept job " + id));
}

v1::ListTargetsResponse Client::targets() {
  return link_->call(&Stub::ListTargets, {}, "list the targets");
}

v1::ListWorkersResponse Client::workers() {
  return link_->call(&Stub::ListWorkers, {}, "list the workers");
}

v1::ListProjectsResponse Client::projects() {
  return link_->call(&Stub::ListProjects, {}, "list the projects");
}

v1::Project Client::set_quota(const v1::SetQuotaRequest& request) {
  return link_->call(&Stub::SetQuota, request, "set a quota");
}

v1::PruneProjectResponse Client::prune(const v1::PruneProjectRequest& request) {
  return link_->call(&Stub::PruneProject, request, "prune a project");
}

v1::CreateTokenResponse Client::create_token(const v1::Token& token) {
  v1::CreateTokenRequest request;
  *request.mutable_token() = token;
  v1::CreateTokenResponse response;
  link_->check(link_->send(&Stub::CreateToken, request, response, {}), "create a token");
  return response;
}

v1::ListTokensResponse Client::tokens() {
  return link_->call(&Stub::ListTokens, {}, "list the tokens");
}

v1::Token Client::revoke_token(const std::string& id) {
  return link_->call(&Stub::RevokeToken, naming<v1::RevokeTokenRequest>(id), "revoke a token");
}

bool has_finished(const v1::Job& job) {
  return job.state() == v1::Job::SUCCEEDED || job.state() == v1::Job::FAILED ||
         job.state() == v1::Job::CANCELLED;
}

}  // namespace paddock::client
