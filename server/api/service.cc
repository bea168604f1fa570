#include "server/api/service.h"

#include <map>
#include <optional>
#include <vector>

#include "paddock/v1/worker.pb.h"
#include "report/compare.h"
#include "server/api/catalog.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/refusal.h"
#include "server/history/baseline.h"
#include "server/history/listing.h"
#include "server/jobs/state.h"
#include "server/scheduler/scheduler.h"
#include "server/store/retention.h"

namespace paddock::server {
namespace {

using google::protobuf::Message;

// Changes wake a waiting call at once. This only bounds how long it takes to see that the caller
// has left, or lost its token.
constexpr Duration kLongPollTime = std::chrono::seconds(2);
constexpr std::uint32_t kMostDaysKept = 36'500;

struct Rpc : Service::Parts {
  const Caller& caller;
  const Service::Gone& gone;
};

// What a caller may see. All else is answered just as if it did not exist.

v1::Job visible_job(Scheduler& scheduler, const Caller& caller, const std::string& id) {
  v1::Job job = scheduler.get(id);
  if (caller.covers(job.spec().project())) return job;
  throw Refusal(Refusal::Reason::NotFound, "there is no job with that id");
}

v1::Blob visible_blob(const ProjectBlobs& project_blobs, const Caller& caller,
                      const std::string& sha256, const std::string& named_project) {
  const std::string project = caller.resolve_project(named_project);
  const std::string name = checked_sha256(sha256);
  if (caller.covers(project)) {
    if (std::optional<v1::Blob> blob = project_blobs.find(project, name)) return *std::move(blob);
  }
  throw Refusal(Refusal::Reason::NotFound,
                fmt::format("the project '{}' has no blob {}", project, name));
}

// The known-answer job belongs to no project.
std::optional<Lease> visible_lease(Scheduler& scheduler, const Caller& caller,
                                   const std::string& id) {
  std::optional<Lease> lease = scheduler.find_lease(id);
  if (lease && !lease->project().empty() && !caller.covers(lease->project())) lease.reset();
  return lease;
}

Lease held_lease(Scheduler& scheduler, const Caller& caller, const std::string& id) {
  caller.require(Right::Work);
  if (std::optional<Lease> lease = visible_lease(scheduler, caller, id)) return *std::move(lease);
  throw Refusal(Refusal::Reason::NotFound, "there is no lease with that id; it may have ended");
}

// The unary RPCs.

v1::Server get_server(const Rpc& rpc, const v1::GetServerRequest& /*request*/) {
  v1::Server server;
  server.set_version(program_version());
  if (rpc.caller.has_token()) *server.mutable_caller() = rpc.caller.token();
  server.set_max_upload_bytes(rpc.max_upload_bytes);
  server.set_dashboard_url(rpc.dashboard_url);
  return server;
}

v1::Blob get_blob(const Rpc& rpc, const v1::GetBlobRequest& request) {
  return visible_blob(rpc.project_blobs, rpc.caller, request.sha256(), request.project());
}

v1::Job submit_job(const Rpc& rpc, const v1::SubmitJobRequest& request) {
  v1::JobSpec spec = request.spec();
  spec.set_project(rpc.caller.project_to_write(spec.project()));
  const v1::Token& token = rpc.caller.token();
  return rpc.scheduler.submit(std::move(spec), request.request_id(),
                              {.token_id = token.id(),
                               .name = token.name(),
                               .max_unfinished_jobs = token.max_unfinished_jobs()},
                              request.lineage());
}

v1::Job get_job(const Rpc& rpc, const v1::GetJobRequest& request) {
  return visible_job(rpc.scheduler, rpc.caller, request.id());
}

v1::ListJobsResponse get_jobs(const Rpc& rpc, const v1::ListJobsRequest& request) {
  return list_jobs(rpc.database, request, rpc.caller.projects());
}

v1::Job cancel_job(const Rpc& rpc, const v1::CancelJobRequest& request) {
  return rpc.scheduler.cancel(visible_job(rpc.scheduler, rpc.caller, request.id()).id());
}

v1::Comparison compare_jobs(const Rpc& rpc, const v1::CompareJobsRequest& request) {
  const v1::Job before = visible_job(rpc.scheduler, rpc.caller, request.before_id());
  const v1::Job after = visible_job(rpc.scheduler, rpc.caller, request.after_id());
  for (const v1::Job* job : {&before, &after}) {
    if (job->has_report()) continue;
    throw Refusal(Refusal::Reason::WrongState,
                  fmt::format("job {} has no report: it {}", job->id(),
                              is_final(job->state()) ? "ended before its model had compiled"
                                                     : "has not finished yet"));
  }
  return reports::compare(before.report(), after.report());
}

v1::Job accept_job(const Rpc& rpc, const v1::AcceptRegressionRequest& request) {
  return rpc.scheduler.edit_finished(
      visible_job(rpc.scheduler, rpc.caller, request.id()).id(),
      [&](v1::Job& job) { accept_regression(job, rpc.caller.token().name(), request.reason()); },
      [](Sql& sql, const v1::Job& job) { confirm_acceptance(sql, job, wall_time()); });
}

v1::ListSeriesResponse get_series(const Rpc& rpc, const v1::ListSeriesRequest& request) {
  return list_series(rpc.database, request, rpc.caller.projects());
}

v1::ListTargetsResponse get_targets(const Rpc& rpc, const v1::ListTargetsRequest& /*request*/) {
  return list_targets(rpc.scheduler.devices(), installed_tools());
}

v1::ListWorkersResponse get_workers(const Rpc& rpc, const v1::ListWorkersRequest& /*request*/) {
  std::vector<DeviceStatus> devices = rpc.scheduler.devices();
  for (DeviceStatus& device : devices) {
    if (!rpc.caller.covers(device.project)) device.job_id.clear();
  }
  v1::ListWorkersResponse response = list_workers(devices);
  for (const v1::QueueDepth& depth : rpc.scheduler.queue_depths()) *response.add_queue() = depth;
  return response;
}

v1::ListProjectsResponse get_projects(const Rpc& rpc, const v1::ListProjectsRequest& /*request*/) {
  v1::ListProjectsResponse response;
  for (const v1::Project& project :
       rpc.database.read([&](Sql& sql) { return rpc.project_blobs.quotas().list(sql); })) {
    if (rpc.caller.covers(project.name())) *response.add_projects() = project;
  }
  return response;
}

v1::Project set_quota(const Rpc& rpc, const v1::SetQuotaRequest& request) {
  check_name(request.project(), "project");
  if (!rpc.caller.projects().empty()) {
    throw Refusal(
        Refusal::Reason::Denied,
        "projects share the daemon's storage, so only an admin of all of them sets quotas");
  }
  v1::Project project = rpc.database.write([&](Sql& sql) {
    Quotas::set(sql, request.project(),
                request.has_quota_bytes() ? std::optional(request.quota_bytes()) : std::nullopt);
    return rpc.project_blobs.quotas().read(sql, request.project());
  });
  log::info("project '{}': quota set by '{}'", project.name(), rpc.caller.token().name());
  return project;
}

v1::PruneProjectResponse prune(const Rpc& rpc, const v1::PruneProjectRequest& request) {
  check_name(request.project(), "project");
  const std::string project = rpc.caller.project_to_write(request.project());
  if (!request.has_keep_days() || request.keep_days() > kMostDaysKept) {
    throw Refusal(Refusal::Reason::Invalid,
                  fmt::format("keep_days must be given, from 0 to {}", kMostDaysKept));
  }
  v1::PruneProjectResponse response;
  response.set_deleted_jobs(prune_project(rpc.database, rpc.project_blobs, project,
                                          wall_time() - std::chrono::days(request.keep_days())));
  *response.mutable_project() =
      rpc.database.read([&](Sql& sql) { return rpc.project_blobs.quotas().read(sql, project); });
  log::info("project '{}': {} jobs pruned by '{}'", project, response.deleted_jobs(),
            rpc.caller.token().name());
  return response;
}

v1::CreateTokenResponse create_token(const Rpc& rpc, const v1::CreateTokenRequest& request) {
  return rpc.tokens.create(rpc.caller, request.token());
}

v1::ListTokensResponse list_tokens(const Rpc& rpc, const v1::ListTokensRequest& /*request*/) {
  return rpc.tokens.list(rpc.caller);
}

v1::Token revoke_token(const Rpc& rpc, const v1::RevokeTokenRequest& request) {
  return rpc.tokens.revoke(rpc.caller, request.id());
}

v1::AcquireResponse acquire_lease(const Rpc& rpc, const v1::AcquireRequest& request) {
  v1::AcquireResponse response;
  if (const auto lease =
          rpc.scheduler.acquire(request.device(), rpc.caller.projects(), kLongPollTime, rpc.gone)) {
    *response.mutable_lease() = *lease;
  }
  return response;
}

v1::RenewResponse renew_lease(const Rpc& rpc, const v1::RenewRequest& request) {
  v1::RenewResponse response;
  response.set_held(visible_lease(rpc.scheduler, rpc.caller, request.lease_id()) &&
                    rpc.scheduler.renew(request.lease_id(), kLongPollTime));
  return response;
}

v1::CompleteResponse complete_lease(const Rpc& rpc, const v1::CompleteRequest& request) {
  if (visible_lease(rpc.scheduler, rpc.caller, request.lease_id())) {
    rpc.scheduler.complete(request.lease_id(), request.result());
  }
  return {};
}

using UnaryRpc = std::function<void(const Rpc&, const Message& request, Message& response)>;
using UnaryRpcs = std::map<const google::protobuf::Descriptor*, UnaryRpc>;

template <typename Request, typename Response>
UnaryRpcs::value_type rule(Right right, Response (*body)(const Rpc&, const Request&)) {
  return {Request::descriptor(), [=](const Rpc& rpc, const Message& request, Message& response) {
            rpc.caller.require(right);
            dynamic_cast<Response&>(response) = body(rpc, dynamic_cast<const Request&>(request));
          }};
}

const UnaryRpcs& unary_rpcs() {
  static const UnaryRpcs rpcs = {
      rule(Right::Connect, get_server),

      rule(Right::Read, get_blob),           rule(Right::Read, get_job),
      rule(Right::Read, get_jobs),           rule(Right::Read, compare_jobs),
      rule(Right::Read, get_series),         rule(Right::Read, get_targets),
      rule(Right::Read, get_workers),        rule(Right::Read, get_projects),

      rule(Right::Submit, submit_job),       rule(Right::Submit, cancel_job),
      rule(Right::Submit, accept_job),

      rule(Right::Work, acquire_lease),      rule(Right::Work, renew_lease),
      rule(Right::Work, complete_lease),

      rule(Right::Administer, create_token), rule(Right::Administer, list_tokens),
      rule(Right::Administer, revoke_token), rule(Right::Administer, set_quota),
      rule(Right::Administer, prune),
  };
  return rpcs;
}

}  // namespace

Caller Service::authenticate(std::string_view authorization) const {
  Caller caller = parts_.tokens.authenticate(authorization);
  if (caller.has_token()) calls_.count(caller.token(), std::chrono::steady_clock::now());
  return caller;
}

void Service::answer(const Caller& caller, const Message& request, Message& response,
                     const Gone& gone) const {
  const auto found = unary_rpcs().find(request.GetDescriptor());
  ensure(found != unary_rpcs().end(), "no rule answers a {}", request.GetTypeName());
  found->second({parts_, caller, gone}, request, response);
}

std::unique_ptr<BlobUpload> Service::upload(const Caller& caller,
                                            const v1::UploadRequest& first) const {
  BlobUpload::Terms terms{.max_bytes = parts_.max_upload_bytes};
  if (first.lease_id().empty()) {
    caller.require(Right::Submit);
    terms.holding.project = caller.project_to_write(first.project());
  } else {
    terms.holding.project = held_lease(parts_.scheduler, caller, first.lease_id()).project();
    terms.quota = ProjectBlobs::Quota::Waived;  // A job that was taken is seen through.
  }
  if (!first.sha256().empty()) terms.holding.sha256 = checked_sha256(first.sha256());
  auto upload =
      std::make_unique<BlobUpload>(streams_, caller, parts_.project_blobs, std::move(terms));
  upload->expect(first.size_bytes());
  return upload;
}

std::unique_ptr<BlobDownload> Service::download(const Caller& caller,
                                                const v1::DownloadRequest& request) const {
  if (request.lease_id().empty()) {
    caller.require(Right::Read);
    visible_blob(parts_.project_blobs, caller, request.sha256(), request.project());
  } else if (held_lease(parts_.scheduler, caller, request.lease_id()).input().sha256() !=
             request.sha256()) {
    throw Refusal(Refusal::Reason::NotFound, "that blob is not the lease's input");
  }
  return std::make_unique<BlobDownload>(streams_, caller, parts_.project_blobs.blobs(),
                                        request.sha256());
}

void Service::watch(const Caller& caller, const v1::WatchJobRequest& request,
                    const std::function<void(const v1::Job&)>& send, const Gone& gone) const {
  caller.require(Right::Read);
  const StreamQuota::Slot slot(streams_, caller);
  v1::Job job = visible_job(parts_.scheduler, caller, request.id());
  for (std::uint64_t seen = request.after_revision(); !is_final(job.state());) {
    if (job.revision() > seen) {
      send(job);
      seen = job.revision();
    }
    if (gone()) return;
    job = parts_.scheduler.wait(request.id(), seen, kLongPollTime);
    parts_.tokens.confirm(caller);
  }
  send(job);
}

std::string Service::metrics(const Caller& caller) const {
  caller.require(Right::Read);
  return parts_.scheduler.metrics_text();
}

bool Service::is_ready() const { return !parts_.scheduler.why_not_ready(); }

}  // namespace paddock::server
