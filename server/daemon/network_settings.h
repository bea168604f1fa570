// A daemon's addresses, TLS and token files.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/access/certificate.h"
#include "server/access/tokens.h"
#include "server/common/clock.h"
#include "server/daemon/address.h"
#include "server/http/host_policy.h"

namespace paddock::server {

// As the user gave them; an empty one was not given.
struct NetworkFlags {
  std::string listen = "127.0.0.1:7420";
  std::string http = "127.0.0.1:7421";
  std::string tls_cert;
  std::string tls_key;
  bool behind_tls_proxy = false;
  std::string admin_token_file;
  std::string worker_token_file;
  std::string viewer_token_file;
  std::string dashboard_url;
  std::vector<std::string> allowed_hosts;
  // Longer than the minute for which load balancers keep an idle connection.
  double client_time_limit = 75;
};

struct NetworkSettings {
  Address grpc;
  std::optional<Address> http;
  std::shared_ptr<Certificate> tls;
  Tokens::FileSecrets secrets;
  std::optional<std::string> owner_secret;  // Only a private daemon has one.
  HostPolicy host_policy;
  Duration client_time_limit{};
};

// Reads the files that the flags name, and gives a token file that is missing a new secret. An
// address beyond loopback without both TLS and tokens is a BadInput error.
NetworkSettings interpret(const NetworkFlags& flags);

// A free port on loopback, which every user of the machine can dial, behind a new secret.
NetworkSettings private_network_settings();

}  // namespace paddock::server
