#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/access/certificate.h"
#include "server/http/exchange.h"

namespace paddock::server {

// The names under which the daemon serves HTTP. Any page that a user opens can send requests to the
// daemon, even on loopback. Checking Origin stops a cross-site request, and checking Host stops
// DNS rebinding.
struct HostPolicy {
  bool https = false;  // As browsers see it, which may be through a proxy.
  bool beyond_loopback = false;
  std::shared_ptr<Certificate> certificate;
  std::string url;                 // What people open, if it is not the daemon's own address.
  std::vector<std::string> hosts;  // Further names.

  // Throws a Refusal unless the request names this daemon, and comes from no other site's page.
  void check(const HttpRequest& request) const;
};

// From a URL or a Host header: in lower case, without the port, and with an IPv6 address's
// brackets.
std::string host_in(std::string_view url);

}  // namespace paddock::server
