// The services of api.proto and worker.proto, with gRPC's own health and reflection.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/access/certificate.h"
#include "server/common/clock.h"

namespace paddock::server {

class Service;

// There can be only one in a process.
class GrpcServer {
 public:
  struct Settings {
    std::string address;
    std::shared_ptr<Certificate> tls;
    // For each message that a client is to send or to read.
    Duration client_time_limit{};
    // Also listen on a free port of 127.0.0.1, without TLS.
    bool also_on_loopback = false;
    // The health service's threads can take 100 ms to stop, which a private daemon cannot spare.
    bool serve_health = true;
  };

  // Serves on threads of its own. Throws if it cannot listen.
  GrpcServer(const Settings& settings, const Service& service);
  // Ends every call. Stop the scheduler first, so that no call is waiting in it.
  ~GrpcServer();

  std::uint16_t port() const;
  std::uint16_t loopback_port() const;
  // From now on, the health service answers NOT_SERVING. Calls are still taken.
  void announce_drain() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::server
