#include "server/access/tokens.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>
#include <openssl/rand.h>

#include "core/support/strings.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/common/refusal.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

using google::protobuf::util::TimeUtil;

constexpr int kMaxProjectsOfToken = 1000;
// A write for every call would slow all of them down.
constexpr std::chrono::minutes kPrecisionOfLastUse{1};

v1::Token unscoped_token(std::string id, std::string name, v1::Token::Role role) {
  v1::Token token;
  token.set_id(std::move(id));
  token.set_name(std::move(name));
  token.set_role(role);
  *token.mutable_created() = to_timestamp(wall_time());
  return token;
}

std::optional<v1::Token> token_with_hash(Sql& sql, const std::string& hash) {
  return sql.first_message<v1::Token>("SELECT token FROM tokens WHERE secret_hash = $1", {hash});
}

// A token whose secret has not changed stays as it is, and so stays revoked.
void store_file_token(Sql& sql, v1::Token::Role role, const std::string& secret) {
  const std::string role_name = lower_case(v1::Token::Role_Name(role));
  const v1::Token token =
      unscoped_token(role_name + "-file", fmt::format("{} token file", role_name), role);
  const std::string hash = sha256(secret);
  if (const auto known = token_with_hash(sql, hash)) {
    if (known->id() != token.id()) {
      throw bad_input("the secret in --{}-token-file is already that of the token '{}'", role_name,
                      known->name())
          .remedy("Give each file a secret of its own.");
    }
    if (known->has_revoked()) log::warning("the {} is revoked; give it a new secret", token.name());
    return;
  }
  sql.execute(
      "INSERT INTO tokens (id, secret_hash, token) VALUES ($1, $2, $3) "
      "ON CONFLICT (id) DO UPDATE SET secret_hash = $2, token = $3",
      {token.id(), hash, token});
}

std::string_view bearer_secret(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (lower_case(authorization.substr(0, kScheme.size())) != kScheme) {
    throw Refusal(Refusal::Reason::Unauthenticated,
                  "this daemon needs a token: set PADDOCK_TOKEN, or send the header "
                  "'Authorization: Bearer TOKEN'");
  }
  return authorization.substr(kScheme.size());
}

bool has_expired(const v1::Token& token) {
  return token.has_expires() && from_timestamp(token.expires()) <= wall_time();
}

void require_valid(const std::optional<v1::Token>& token) {
  if (token && !token->has_revoked() && !has_expired(*token)) return;
  const std::string fault = !token ? "is not one of this daemon's"
                            : token->has_revoked()
                                ? "has been revoked"
                                : "expired at " + TimeUtil::ToString(token->expires());
  throw Refusal(Refusal::Reason::Unauthenticated,
                fmt::format("the token {}; ask an admin for a new one", fault));
}

std::optional<v1::Token> lock_token(Sql& sql, const std::string& id) {
  return sql.first_message<v1::Token>("SELECT token FROM tokens WHERE id = $1 FOR UPDATE", {id});
}

void save_token(Sql& sql, const v1::Token& token) {
  sql.execute("UPDATE tokens SET token = $2 WHERE id = $1", {token.id(), token});
}

// The token is read again, so that a revocation since is not undone.
void record_use(Database& database, v1::Token& token) {
  const WallTime now = std::chrono::floor<std::chrono::seconds>(wall_time());
  if (now < from_timestamp(token.last_used()) + kPrecisionOfLastUse) return;
  *token.mutable_last_used() = to_timestamp(now);
  database.write_if_possible([&](Sql& sql) {
    v1::Token stored = lock_token(sql, token.id()).value();
    *stored.mutable_last_used() = token.last_used();
    save_token(sql, stored);
  });
}

// An admin could otherwise get round its own expiry.
void check_expiry(const v1::Token& token, const v1::Token& admin) {
  if (token.has_expires() &&
      (token.expires().seconds() < 0 ||
       token.expires().seconds() > TimeUtil::kTimestampMaxSeconds || has_expired(token))) {
    throw Refusal(Refusal::Reason::Invalid,
                  "a token's expiry must be in the future, and before the year 10000");
  }
  if (!admin.has_expires() ||
      (token.has_expires() && token.expires().seconds() <= admin.expires().seconds())) {
    return;
  }
  throw Refusal(Refusal::Reason::Denied,
                fmt::format("the token '{}' expires at {}, and cannot make one that lasts longer",
                            admin.name(), TimeUtil::ToString(admin.expires())));
}

void check_token(const v1::Token& token) {
  check_name(token.name(), "token");
  for (const std::string& project : token.projects()) check_name(project, "project");
  if (token.role() == v1::Token::ROLE_UNSPECIFIED || !v1::Token::Role_IsValid(token.role())) {
    throw Refusal(Refusal::Reason::Invalid,
                  "a token needs a role: VIEWER, SUBMITTER, WORKER or ADMIN");
  }
  if (token.projects_size() > kMaxProjectsOfToken) {
    throw Refusal(Refusal::Reason::Invalid,
                  fmt::format("a token names at most {} projects", kMaxProjectsOfToken));
  }
  const bool submits = token.role() == v1::Token::SUBMITTER || token.role() == v1::Token::ADMIN;
  if (token.max_unfinished_jobs() != 0 && !submits) {
    throw Refusal(Refusal::Reason::Invalid,
                  "a quota of jobs has no effect on a role that submits none; leave it out");
  }
  // A newer client's field might be a restriction, which must not be dropped in silence.
  if (!v1::Token::GetReflection()->GetUnknownFields(token).empty()) {
    throw Refusal(Refusal::Reason::Invalid,
                  "the token has a field that this daemon does not know; upgrade it");
  }
}

}  // namespace

// The prefix lets a scanner of repositories and logs recognise a leaked secret.
std::string random_secret() {
  std::array<unsigned char, 32> bytes{};
  ensure(RAND_bytes(bytes.data(), bytes.size()) == 1, "OpenSSL has no random numbers");
  return fmt::format("pdk_{:02x}", fmt::join(bytes, ""));
}

Tokens::Tokens(Database& database, const FileSecrets& files,
               std::optional<std::string> owner_secret)
    : database_(database),
      owner_secret_(std::move(owner_secret)),
      required_(owner_secret_ || !files.empty()) {
  if (files.empty()) return;
  database_.write([&](Sql& sql) {
    sql.lock("token files");
    for (const auto& [role, secret] : files) store_file_token(sql, role, secret);
  });
}

Caller Tokens::authenticate(std::string_view authorization) const {
  if (!required_) return Caller(std::nullopt);
  // Only hashes are compared, so the time that it takes tells nothing about a secret.
  const std::string hash = sha256(bearer_secret(authorization));
  if (owner_secret_ && hash == sha256(*owner_secret_)) return Caller(std::nullopt);
  if (hash == sha256(local_worker_secret_)) {
    return Caller(unscoped_token("local-worker", "local worker", v1::Token::WORKER));
  }
  std::optional<v1::Token> token =
      database_.read([&](Sql& sql) { return token_with_hash(sql, hash); });
  require_valid(token);
  record_use(database_, *token);
  return Caller(std::move(token));
}

void Tokens::confirm(const Caller& caller) const {
  if (!caller.has_token()) return;
  require_valid(database_.read([&](Sql& sql) {
    return sql.first_message<v1::Token>("SELECT token FROM tokens WHERE id = $1",
                                        {caller.token().id()});
  }));
}

v1::CreateTokenResponse Tokens::create(const Caller& admin, v1::Token token) const {
  check_token(token);
  if (!admin.covers(token)) {
    throw Refusal(Refusal::Reason::Denied,
                  fmt::format("the token '{}' can grant only these projects, by name: {}",
                              admin.token().name(), fmt::join(admin.projects(), ", ")));
  }
  if (token.has_expires()) token.mutable_expires()->clear_nanos();
  check_expiry(token, admin.token());
  const std::set<std::string> projects(token.projects().begin(), token.projects().end());
  token.mutable_projects()->Assign(projects.begin(), projects.end());
  token.set_id(random_id());
  *token.mutable_created() = to_timestamp(wall_time());
  token.clear_revoked();
  token.clear_last_used();

  v1::CreateTokenResponse response;
  response.set_secret(random_secret());
  database_.write([&](Sql& sql) {
    sql.execute("INSERT INTO tokens (id, secret_hash, token) VALUES ($1, $2, $3)",
                {token.id(), sha256(response.secret()), token});
  });
  log::info("token {} '{}': created by '{}'", token.id(), token.name(), admin.token().name());
  *response.mutable_token() = std::move(token);
  return response;
}

v1::ListTokensResponse Tokens::list(const Caller& admin) const {
  v1::ListTokensResponse response;
  for (const Row& row :
       database_.read([](Sql& sql) { return sql.query("SELECT token FROM tokens"); })) {
    auto token = row.front().message<v1::Token>();
    if (admin.covers(token)) *response.add_tokens() = std::move(token);
  }
  std::ranges::sort(*response.mutable_tokens(), {}, [](const v1::Token& token) {
    return std::pair(token.created().seconds(), token.name());
  });
  return response;
}

v1::Token Tokens::revoke(const Caller& admin, const std::string& id) const {
  v1::Token revoked = database_.write([&](Sql& sql) {
    std::optional<v1::Token> token = lock_token(sql, id);
    if (!token || !admin.covers(*token)) {
      throw Refusal(Refusal::Reason::NotFound, "there is no token with that id");
    }
    if (!token->has_revoked()) *token->mutable_revoked() = to_timestamp(wall_time());
    save_token(sql, *token);
    return *token;
  });
  log::info("token {} '{}': revoked by '{}'", id, revoked.name(), admin.token().name());
  return revoked;
}

}  // namespace paddock::server
