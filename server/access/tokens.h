// The tokens that callers bring. Of each secret, only its SHA-256 is kept: secrets are long and
// random, so a slow hash would add nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "paddock/v1/api.pb.h"
#include "server/access/caller.h"
#include "server/store/database.h"

namespace paddock::server {

std::string random_secret();

// Any thread may call it. Nothing is cached, so a revocation holds at once on every daemon.
class Tokens {
 public:
  // The secrets of the daemon's token files. With none, and no owner, callers need no token.
  using FileSecrets = std::map<v1::Token::Role, std::string>;

  // Stores a token for every project under each secret, in place of the one that its file held
  // before. `owner_secret` is a private daemon's: it is stored nowhere, and allows everything.
  Tokens(Database& database, const FileSecrets& files, std::optional<std::string> owner_secret);

  // For the daemon's own worker. It is stored nowhere, and dies with the daemon.
  const std::string& local_worker_secret() const { return local_worker_secret_; }

  // From the value of a call's `authorization` header. Records the use, or throws a Refusal.
  Caller authenticate(std::string_view authorization) const;
  // Throws a Refusal if the caller's token has expired or been revoked since.
  void confirm(const Caller& caller) const;

  // These see and grant only what `admin` covers.
  v1::CreateTokenResponse create(const Caller& admin, v1::Token token) const;
  v1::ListTokensResponse list(const Caller& admin) const;
  v1::Token revoke(const Caller& admin, const std::string& id) const;

 private:
  Database& database_;
  std::optional<std::string> owner_secret_;
  bool required_;
  std::string local_worker_secret_ = random_secret();
};

}  // namespace paddock::server
