#include "server/daemon/network_settings.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <regex>

#include <fcntl.h>
#include <unistd.h>

#include "core/support/error.h"
#include "core/support/file.h"
#include "core/support/strings.h"
#include "server/common/log.h"
#include "transport/access.h"

namespace paddock::server {
namespace {

constexpr std::size_t kMinSecretBytes = 32;

void require_protection(const NetworkFlags& flags, std::string_view flag, const Address& address) {
  const bool tls = !flags.tls_cert.empty() || flags.behind_tls_proxy;
  const bool tokens = !flags.admin_token_file.empty();
  if (address.is_loopback() || (tls && tokens)) return;
  constexpr auto kTls = "--tls-cert and --tls-key (or --behind-tls-proxy, if a proxy does the TLS)";
  constexpr auto kTokens = "--admin-token-file";
  throw bad_input("{} {} is not a loopback address, so it needs both TLS and tokens", flag,
                  to_string(address))
      .remedy(tls      ? fmt::format("Add {}.", kTokens)
              : tokens ? fmt::format("Add {}.", kTls)
                       : fmt::format("Add {}, and {}.", kTls, kTokens));
}

void check_combination(const NetworkFlags& flags) {
  if (flags.tls_cert.empty() != flags.tls_key.empty()) {
    throw bad_input("--tls-cert and --tls-key go together").remedy("Give both.");
  }
  if (flags.admin_token_file.empty() &&
      (flags.behind_tls_proxy || !flags.worker_token_file.empty() ||
       !flags.viewer_token_file.empty())) {
    throw bad_input("{} needs tokens",
                    flags.behind_tls_proxy ? "--behind-tls-proxy" : "a token file")
        .remedy("Turn them on with --admin-token-file.");
  }
  if (flags.http == "off" && !flags.allowed_hosts.empty()) {
    throw bad_input("--allow-host has no effect with --http off").remedy("Leave one out.");
  }
}

// Only its owner may read the file, from the moment that it exists.
void create_token_file(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) {
    throw bad_input("cannot create the token file {}: {}", path, std::strerror(errno))
        .remedy("Name a file that holds a secret, or a new one in a folder that can be written.");
  }
  ::close(file);
  write_file(path, bytes_of(random_secret() + "\n"));
  log::info("wrote a new token to {}", path);
}

std::string secret_in(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) create_token_file(path);
  std::string secret = read_token_file(path);
  if (secret.size() < kMinSecretBytes) {
    throw bad_input("the token in {} is shorter than {} characters", path, kMinSecretBytes)
        .remedy("Put the output of 'openssl rand -hex 32' there, or remove the file.");
  }
  return secret;
}

// As a browser would write it in an Origin header.
std::string dashboard_origin(const std::string& url) {
  if (url.empty()) return url;
  const std::string text = lower_case(url);
  std::smatch parts;
  if (!std::regex_match(text, parts,
                        std::regex(R"((https?://([a-z0-9._-]+|\[[0-9a-f:]+\]))(:[0-9]+)?/?)"))) {
    throw bad_input("--dashboard-url {} is not the root of a site", url)
        .remedy("Give a URL without a path, such as https://paddock.example.com.");
  }
  const bool usual_port = parts[3] == (text.starts_with("https") ? ":443" : ":80");
  return parts.str(1) + (usual_port ? "" : parts.str(3));
}

}  // namespace

NetworkSettings interpret(const NetworkFlags& flags) {
  NetworkSettings network{.grpc = parse_address(flags.listen, "--listen"),
                          .client_time_limit = from_seconds(flags.client_time_limit)};
  if (flags.http != "off") network.http = parse_address(flags.http, "--http");
  check_combination(flags);
  require_protection(flags, "--listen", network.grpc);
  if (network.http) require_protection(flags, "--http", *network.http);

  if (!flags.tls_cert.empty())
    network.tls = std::make_shared<Certificate>(flags.tls_cert, flags.tls_key);
  network.host_policy = {.https = network.tls || flags.behind_tls_proxy,
                         .beyond_loopback = network.http && !network.http->is_loopback(),
                         .certificate = network.tls,
                         .url = dashboard_origin(flags.dashboard_url),
                         .hosts = flags.allowed_hosts};
  for (const auto& [role, path] : {std::pair(v1::Token::ADMIN, flags.admin_token_file),
                                   std::pair(v1::Token::WORKER, flags.worker_token_file),
                                   std::pair(v1::Token::VIEWER, flags.viewer_token_file)}) {
    if (!path.empty()) network.secrets[role] = secret_in(path);
  }
  return network;
}

NetworkSettings private_network_settings() {
  NetworkSettings network = interpret(NetworkFlags{.listen = "127.0.0.1:0", .http = "off"});
  network.owner_secret = random_secret();
  return network;
}

}  // namespace paddock::server
