#include "server/http/host_policy.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/support/strings.h"
#include "server/common/refusal.h"
#include "transport/access.h"

namespace paddock::server {
namespace {

// A numeric host cannot be rebound, and probes and Prometheus know a pod only by its address.
bool is_own_host(const HostPolicy& host_policy, const std::string& host) {
  if (host.empty()) return false;
  return is_loopback(host) || (host_policy.beyond_loopback && is_numeric_host(host)) ||
         (host_policy.certificate && host_policy.certificate->current()->is_for(host)) ||
         host == host_in(host_policy.url) ||
         std::ranges::count(host_policy.hosts, host, host_in) > 0;
}

}  // namespace

std::string host_in(std::string_view url) {
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    url.remove_prefix(scheme + 3);
  }
  const std::size_t end = url.starts_with('[') ? url.find(']') + 1 : url.find(':');
  return lower_case(url.substr(0, end));
}

void HostPolicy::check(const HttpRequest& request) const {
  const std::string_view host = request.header("host");
  if (host.find_first_of("/@, ") != std::string_view::npos || !is_own_host(*this, host_in(host))) {
    throw Refusal(Refusal::Reason::Denied,
                  fmt::format("'{}' is not a name of this daemon; if it should be, start paddockd "
                              "with --dashboard-url or --allow-host",
                              host));
  }
  if (!request.headers.contains("origin")) return;
  const std::string origin = lower_case(request.header("origin"));
  const std::string own = fmt::format("{}://{}", https ? "https" : "http", host);
  if (origin != lower_case(own) && (url.empty() || origin != url)) {
    throw Refusal(Refusal::Reason::Denied,
                  fmt::format("a page of '{}' may not call this daemon; if it is the dashboard "
                              "behind a proxy, start paddockd with --dashboard-url",
                              origin));
  }
}

}  // namespace paddock::server
