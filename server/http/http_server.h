// HTTP/1.1, with or without TLS. Only transport lives here.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/access/certificate.h"
#include "server/common/clock.h"
#include "server/http/exchange.h"

namespace paddock::server {

// A connection holds no thread while it waits for its client. When there are too many, the one that
// has been idle longest makes room.
class HttpServer {
 public:
  struct Settings {
    std::string host;  // Numeric.
    std::uint16_t port = 0;
    std::shared_ptr<Certificate> tls;
    // For the whole head of a request, and for each piece of a body in either direction.
    Duration client_time_limit{};
  };

  // Throws if it cannot listen.
  explicit HttpServer(const Settings& settings);
  // Ends every connection.
  ~HttpServer();

  std::uint16_t port() const;
  // Starts to answer, on threads of its own.
  void serve(std::unique_ptr<const HttpHandler> handler);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace paddock::server
