// `paddock token`, for a daemon's admins.
#include <chrono>
#include <ctime>
#include <limits>
#include <memory>

#include <fmt/format.h>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/figures.h"

namespace paddock::cli {
namespace {

constexpr int kMostDaysOfLife = 36'500;

struct TokenFlags {
  DaemonFlags daemon;
  std::string name;
  std::string role;
  Words projects;
  std::string max_unfinished_jobs;
  std::string days;
  std::string id;
};

v1::Token token_of(const TokenFlags& flags) {
  if (flags.role.empty()) {
    throw bad_input("a token needs a --role").remedy("Give viewer, submitter, worker or admin.");
  }
  v1::Token token;
  token.set_name(checked_text("NAME", flags.name));
  token.set_role(one_of<v1::Token::Role>("--role", flags.role,
                                         {{"viewer", v1::Token::VIEWER},
                                          {"submitter", v1::Token::SUBMITTER},
                                          {"worker", v1::Token::WORKER},
                                          {"admin", v1::Token::ADMIN}}));
  for (const std::string& project : flags.projects)
    token.add_projects(checked_text("--project", project));
  if (!flags.days.empty()) {
    const std::chrono::days life(whole_number("--expires-in", flags.days, 1, kMostDaysOfLife));
    token.mutable_expires()->set_seconds(std::time(nullptr) + std::chrono::seconds(life).count());
  }
  if (flags.max_unfinished_jobs.empty()) return token;
  token.set_max_unfinished_jobs(whole_number("--max-unfinished-jobs", flags.max_unfinished_jobs, 1,
                                             std::numeric_limits<int>::max()));
  return token;
}

// The secret alone goes to standard output, so that it can be captured.
void create_token(const TokenFlags& flags) {
  const v1::Token wanted = token_of(flags);
  const v1::CreateTokenResponse made = Connection(flags.daemon).client().create_token(wanted);
  if (flags.daemon.json) return print_json(made);
  print(stdout, printable(made.secret()) + '\n');
  print_note(fmt::format("this is the secret of token {}, for PADDOCK_TOKEN; it is not shown again",
                         made.token().id()));
}

Cell expiry_of(const v1::Token& token) {
  if (!token.has_expires()) return "never";
  const std::string time = timestamp_text(token.expires());
  return token.expires().seconds() <= std::time(nullptr) ? Cell(time, Style::Red) : Cell(time);
}

void list_tokens(const TokenFlags& flags) {
  const auto tokens = Connection(flags.daemon).client().tokens().tokens();
  if (flags.daemon.json) return print_json_lines(tokens);
  Table table("<<<<><<<<", {"Id", "Name", "Role", "Projects", "Quota", "Created", "Last used",
                            "Expires", "Revoked"});
  for (const v1::Token& token : tokens) {
    table.add(
        {token.id(),
         token.name(),
         in_words(v1::Token::Role_Name(token.role())),
         token.projects().empty() ? "(all)" : fmt::to_string(fmt::join(token.projects(), ", ")),
         token.max_unfinished_jobs() > 0 ? grouped(token.max_unfinished_jobs()) : "",
         timestamp_text(token.created()),
         token.has_last_used() ? timestamp_text(token.last_used()) : "",
         expiry_of(token),
         {token.has_revoked() ? timestamp_text(token.revoked()) : "", Style::Red}});
  }
  print(stdout, table.empty() ? "There are no tokens.\n" : table.render(Palette::of(stdout)));
}

void revoke_token(const TokenFlags& flags) {
  const v1::Token token =
      Connection(flags.daemon).client().revoke_token(checked_text("ID", flags.id));
  if (flags.daemon.json) return print_json(token);
  print(stdout, printable(fmt::format("Revoked token {} ({}).", token.id(), token.name())) + '\n');
}

}  // namespace

Command token_command() {
  const auto flags = std::make_shared<TokenFlags>();
  Command create{"create", "Make a token, and print its secret",
                 "Example:\n  paddock token create 'CI of kws' --role submitter --project kws"};
  const FlagGroup group = create.group();
  group.argument("NAME", flags->name, "What it is for");
  group.value("--role", "viewer|submitter|worker|admin", flags->role, "What it may do");
  group.value("--project", "NAME", flags->projects, "Only in this one; repeat it for several");
  group.value("--max-unfinished-jobs", "N", flags->max_unfinished_jobs, "Its quota");
  group.value("--expires-in", "DAYS", flags->days, "Without it, the token lasts until revoked");

  const Command list{"list", "List the tokens, without their secrets",
                     "Example:\n  paddock token list"};
  Command revoke{"revoke", "Withdraw a token", "Example:\n  paddock token revoke 1a2b3c4d5e6f7a8b"};
  revoke.group().argument("ID", flags->id, "As `paddock token list` shows it");

  return {.name = "token",
          .summary = "Create, list and revoke a daemon's tokens",
          .examples =
              "These need an admin's token in PADDOCK_TOKEN. Example:\n"
              "  paddock token create 'CI of kws' --role submitter --project kws",
          .subcommands = {daemon_command(create, flags, create_token),
                          daemon_command(list, flags, list_tokens),
                          daemon_command(revoke, flags, revoke_token)}};
}

}  // namespace paddock::cli
