// Only transport lives here. It uses gRPC's synchronous API, in which a waiting call holds a
// thread: in gRPC 1.51 the callback API can leave a call unserved for 100 ms after an idle second.
#include "server/api/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "core/support/error.h"
#include "paddock/v1/api.grpc.pb.h"
#include "paddock/v1/worker.grpc.pb.h"
#include "server/api/grpc_credentials.h"
#include "server/api/service.h"
#include "server/api/status.h"
#include "server/api/watchdog.h"

namespace paddock::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

constexpr int kMaxCallThreads = 4096;
constexpr std::size_t kMaxCallsWaitingForClients = 1024;

// Times out slow clients: a call that is not inside the Service is waiting for its client. gRPC
// reports the start and end of every call here, including reflection's, which need no token.
class ClientTimer final : public grpc::Server::GlobalCallbacks {
 public:
  explicit ClientTimer(Duration limit) : watchdog_(limit, kMaxCallsWaitingForClients) {}

  void start(ServerContext* context) {
    watchdog_.begin_wait(context, [context] { context->TryCancel(); });
  }
  void stop(ServerContext* context) { watchdog_.end_wait(context); }

  void PreSynchronousRequest(ServerContext* context) override { start(context); }
  void PostSynchronousRequest(ServerContext* context) override { stop(context); }

 private:
  Watchdog watchdog_;
};

// One call, between gRPC and the Service.
class Relay {
 public:
  Relay(const Service& service, ClientTimer& timer, ServerContext* context)
      : service_(service), timer_(timer), context_(context) {
    timer_.stop(context_);
  }
  ~Relay() { timer_.start(context_); }

  Status unary(const google::protobuf::Message& request, google::protobuf::Message& response) {
    return serve([&](const Caller& caller) { service_.answer(caller, request, response, gone_); });
  }

  Status upload(grpc::ServerReader<v1::UploadRequest>& stream, v1::Blob& blob) {
    return serve([&](const Caller& caller) {
      v1::UploadRequest request;
      const auto read = [&] { return timed([&] { return stream.Read(&request); }); };
      bool more = read();
      const auto upload = service_.upload(caller, request);
      for (; more; more = read()) upload->append(request.chunk());
      if (!gone_()) blob = upload->finish();
    });
  }

  Status download(const v1::DownloadRequest& request,
                  grpc::ServerWriter<v1::DownloadResponse>& stream) {
    return serve([&](const Caller& caller) {
      const auto download = service_.download(caller, request);
      v1::DownloadResponse response;
      do {
        response.set_chunk(download->next_piece());
      } while (!response.chunk().empty() && timed([&] { return stream.Write(response); }));
    });
  }

  Status watch(const v1::WatchJobRequest& request, grpc::ServerWriter<v1::Job>& stream) {
    const auto send = [&](const v1::Job& job) { timed([&] { return stream.Write(job); }); };
    return serve([&](const Caller& caller) { service_.watch(caller, request, send, gone_); });
  }

 private:
  Status serve(const std::function<void(const Caller&)>& body) {
    try {
      body(service_.authenticate(authorization()));
      return Status::OK;
    } catch (const std::exception& error) {
      const CallStatus status = status_of(error);
      return {static_cast<grpc::StatusCode>(status.grpc_code), status.message};
    }
  }

  std::string_view authorization() const {
    const auto& metadata = context_->client_metadata();
    const auto found = metadata.find("authorization");
    if (found == metadata.end()) return {};
    return {found->second.data(), found->second.size()};
  }

  bool timed(const std::function<bool()>& transfer) {
    timer_.start(context_);
    const bool done = transfer();
    timer_.stop(context_);
    return done;
  }

  const Service& service_;
  ClientTimer& timer_;
  ServerContext* context_;
  Service::Gone gone_ = [this] { return context_->IsCancelled(); };
};

template <typename Generated>
class Relayed : public Generated::Service {
 public:
  Relayed(const server::Service& service, ClientTimer& timer) : service_(service), timer_(timer) {}

 protected:
  Relay relay(ServerContext* context) { return {service_, timer_, context}; }

 private:
  const server::Service& service_;
  ClientTimer& timer_;
};

#define PADDOCK_UNARY_RPC(Name, Response)                                                       \
  Status Name(ServerContext* context, const v1::Name##Request* request, v1::Response* response) \
      override {                                                                                \
    return relay(context).unary(*request, *response);                                           \
  }

class PaddockRpcs final : public Relayed<v1::Paddock> {
 public:
  using Relayed::Relayed;

  PADDOCK_UNARY_RPC(GetServer, Server)
  PADDOCK_UNARY_RPC(GetBlob, Blob)
  PADDOCK_UNARY_RPC(SubmitJob, Job)
  PADDOCK_UNARY_RPC(GetJob, Job)
  PADDOCK_UNARY_RPC(ListJobs, ListJobsResponse)
  PADDOCK_UNARY_RPC(CancelJob, Job)
  PADDOCK_UNARY_RPC(CompareJobs, Comparison)
  PADDOCK_UNARY_RPC(AcceptRegression, Job)
  PADDOCK_UNARY_RPC(ListSeries, ListSeriesResponse)
  PADDOCK_UNARY_RPC(ListTargets, ListTargetsResponse)
  PADDOCK_UNARY_RPC(ListWorkers, ListWorkersResponse)
  PADDOCK_UNARY_RPC(ListProjects, ListProjectsResponse)
  PADDOCK_UNARY_RPC(SetQuota, Project)
  PADDOCK_UNARY_RPC(PruneProject, PruneProjectResponse)
  PADDOCK_UNARY_RPC(CreateToken, CreateTokenResponse)
  PADDOCK_UNARY_RPC(ListTokens, ListTokensResponse)
  PADDOCK_UNARY_RPC(RevokeToken, Token)

  Status Upload(ServerContext* context, grpc::ServerReader<v1::UploadRequest>* stream,
                v1::Blob* blob) override {
    return relay(context).upload(*stream, *blob);
  }

  Status Download(ServerContext* context, const v1::DownloadRequest* request,
                  grpc::ServerWriter<v1::DownloadResponse>* stream) override {
    return relay(context).download(*request, *stream);
  }

  Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                  grpc::ServerWriter<v1::Job>* stream) override {
    return relay(context).watch(*request, *stream);
  }
};

class FarmRpcs final : public Relayed<v1::Farm> {
 public:
  using Relayed::Relayed;

  PADDOCK_UNARY_RPC(Acquire, AcquireResponse)
  PADDOCK_UNARY_RPC(Renew, RenewResponse)
  PADDOCK_UNARY_RPC(Complete, CompleteResponse)
};

#undef PADDOCK_UNARY_RPC

void set_connection_rules(grpc::ServerBuilder& builder, Duration client_time_limit) {
  // By default a second daemon could bind the same port, and get half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(client_time_limit.count()));
  // Left to itself, gRPC widens the window until much of a fast upload waits in memory.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20);
  // Pings, in both directions, find the peers that have vanished.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000);
}

}  // namespace

struct GrpcServer::State {
  std::unique_ptr<grpc::Service> paddock;
  std::unique_ptr<grpc::Service> farm;
  std::shared_ptr<grpc::ServerCredentials> credentials;  // The server calls back into them.
  int port = 0;
  int loopback_port = 0;
  std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer(const Settings& settings, const Service& service)
    : state_(std::make_unique<State>()) {
  auto timer = std::make_unique<ClientTimer>(settings.client_time_limit);
  state_->paddock = std::make_unique<PaddockRpcs>(service, *timer);
  state_->farm = std::make_unique<FarmRpcs>(service, *timer);
  grpc::Server::SetGlobalCallbacks(timer.release());
  grpc::EnableDefaultHealthCheckService(settings.serve_health);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  state_->credentials = grpc_credentials(settings.tls);
  builder.AddListeningPort(settings.address, state_->credentials, &state_->port);
  if (settings.also_on_loopback) {
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                             &state_->loopback_port);
  }
  set_connection_rules(builder, settings.client_time_limit);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCallThreads));
  builder.RegisterService(state_->paddock.get()).RegisterService(state_->farm.get());
  state_->server = builder.BuildAndStart();
  if (!state_->server) {
    throw bad_input("cannot listen on {}", settings.address)
        .remedy("Stop the program that has the port, or choose another with --listen.");
  }
}

GrpcServer::~GrpcServer() { state_->server->Shutdown(std::chrono::system_clock::now()); }

std::uint16_t GrpcServer::port() const { return static_cast<std::uint16_t>(state_->port); }

std::uint16_t GrpcServer::loopback_port() const {
  return static_cast<std::uint16_t>(state_->loopback_port);
}

void GrpcServer::announce_drain() const {
  if (auto* health = state_->server->GetHealthCheckService()) health->Shutdown();
}

}  // namespace paddock::server
