// `paddock project`: what each project stores, and how admins keep that in bounds.
#include <memory>

#include <fmt/format.h>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/figures.h"
#include "core/support/size.h"

namespace paddock::cli {
namespace {

constexpr int kMostDaysKept = 36'500;

struct ProjectFlags {
  DaemonFlags daemon;
  std::string name;
  std::string quota;
  std::string keep_days;
};

std::string storage_text(const v1::Project& project) {
  return printable(fmt::format(
      "{} stores {} B, and has {}.", project.name(), grouped(project.stored_bytes()),
      project.has_quota_bytes() ? fmt::format("a quota of {} B", grouped(project.quota_bytes()))
                                : "no limit"));
}

void list_projects(const ProjectFlags& flags) {
  const auto projects = Connection(flags.daemon).client().projects().projects();
  if (flags.daemon.json) return print_json_lines(projects);
  Table table("<>>><", {"Project", "Stored (B)", "Quota (B)", "Used", ""});
  for (const v1::Project& project : projects) {
    table.add({project.name(), grouped(project.stored_bytes()),
               project.has_quota_bytes() ? grouped(project.quota_bytes()) : "no limit",
               percent(project.stored_bytes(), project.quota_bytes()),
               project.has_own_quota() ? "" : "the daemon's default"});
  }
  print(stdout, table.empty() ? "No project stores a file.\n" : table.render(Palette::of(stdout)));
}

void set_quota(const ProjectFlags& flags) {
  v1::SetQuotaRequest request;
  request.set_project(checked_text("NAME", flags.name));
  if (flags.quota != "default") request.set_quota_bytes(parse_size(flags.quota, "SIZE"));
  const v1::Project project = Connection(flags.daemon).client().set_quota(request);
  if (flags.daemon.json) return print_json(project);
  print(stdout, storage_text(project) + '\n');
}

void prune_project(const ProjectFlags& flags) {
  if (flags.keep_days.empty()) {
    throw bad_input("pruning needs --keep-days").remedy("Give 0 to keep only the baselines.");
  }
  v1::PruneProjectRequest request;
  request.set_project(checked_text("NAME", flags.name));
  request.set_keep_days(whole_number("--keep-days", flags.keep_days, 0, kMostDaysKept));
  const v1::PruneProjectResponse done = Connection(flags.daemon).client().prune(request);
  if (flags.daemon.json) return print_json(done);
  print(stdout, fmt::format("Deleted {}. {}\n", counted(done.deleted_jobs(), "job"),
                            storage_text(done.project())));
}

}  // namespace

Command project_command() {
  const auto flags = std::make_shared<ProjectFlags>();
  const Command list{"list", "List the projects, with their storage and quotas",
                     "Example:\n  paddock project list"};

  Command quota{"quota", "Set how much a project may store",
                "Example:\n  paddock project quota kws 20GiB"};
  quota.group().argument("NAME", flags->name, "The project");
  quota.group().argument("SIZE", flags->quota, "0 is no limit, and 'default' the daemon's own");

  Command prune{"prune", "Delete a project's old jobs and their files, but no baseline",
                "Example:\n  paddock project prune kws --keep-days 14"};
  prune.group().argument("NAME", flags->name, "The project");
  prune.group().value("--keep-days", "DAYS", flags->keep_days, "Jobs as recent as this stay");

  return {.name = "project",
          .summary = "Show and limit what a daemon's projects store",
          .examples =
              "All but list need an admin's token in PADDOCK_TOKEN. Example:\n"
              "  paddock project quota kws 20GiB",
          .subcommands = {daemon_command(list, flags, list_projects),
                          daemon_command(quota, flags, set_quota),
                          daemon_command(prune, flags, prune_project)}};
}

}  // namespace paddock::cli
