#include "server/store/quotas.h"

#include <utility>

#include "core/support/text.h"
#include "server/common/refusal.h"

namespace paddock::server {
namespace {

constexpr std::int64_t kNoOwnQuota = -1;

void require_room(const v1::Project& project, std::uint64_t bytes, std::string_view what) {
  const std::uint64_t quota = project.quota_bytes();
  if (!project.has_quota_bytes() || (bytes <= quota && project.stored_bytes() <= quota - bytes)) {
    return;
  }
  throw Refusal(
      Refusal::Reason::OverLimit,
      fmt::format("the project '{}' stores {} bytes and has a quota of {}, so there is no room for "
                  "{}; an admin can make room with `paddock project prune` or `paddock project "
                  "quota`",
                  project.name(), grouped(project.stored_bytes()), grouped(quota), what));
}

}  // namespace

v1::Project Quotas::read(Sql& sql, const std::string& project) const {
  return project_of(sql.first("SELECT name, stored, quota FROM projects WHERE name = $1", {project})
                        .value_or(Row{project, 0, kNoOwnQuota}));
}

// The nameless one holds the known-answer jobs.
std::vector<v1::Project> Quotas::list(Sql& sql) const {
  std::vector<v1::Project> projects;
  for (const Row& row : sql.query("SELECT name, stored, quota FROM projects "
                                  "WHERE name <> '' AND (stored > 0 OR quota <> $1) ORDER BY name",
                                  {kNoOwnQuota})) {
    projects.push_back(project_of(row));
  }
  return projects;
}

void Quotas::set(Sql& sql, const std::string& project, std::optional<std::uint64_t> bytes) {
  if (!std::in_range<std::int64_t>(bytes.value_or(0))) {
    throw Refusal(Refusal::Reason::Invalid, "a quota must be under 8 EiB; zero is no limit");
  }
  sql.execute("INSERT INTO projects VALUES ($1, 0, $2) ON CONFLICT (name) DO UPDATE SET quota = $2",
              {project, bytes ? static_cast<std::int64_t>(*bytes) : kNoOwnQuota});
}

void Quotas::count_bytes(Sql& sql, const std::string& project, std::int64_t change) {
  if (change == 0) return;
  sql.execute(
      "INSERT INTO projects VALUES ($1, $2, $3) "
      "ON CONFLICT (name) DO UPDATE SET stored = projects.stored + $2",
      {project, change, kNoOwnQuota});
}

v1::Project Quotas::project_of(const Row& row) const {
  v1::Project project;
  project.set_name(row[0].text());
  project.set_stored_bytes(row[1].integer());
  project.set_has_own_quota(row[2].integer() != kNoOwnQuota);
  const std::uint64_t quota = project.has_own_quota() ? row[2].integer() : default_bytes_;
  if (quota != 0) project.set_quota_bytes(quota);
  return project;
}

void require_room_for_file(const v1::Project& project, std::uint64_t bytes) {
  require_room(project, bytes, "this file");
}

void require_room_for_job(const v1::Project& project) {
  require_room(project, 1, "another job's files");
}

}  // namespace paddock::server
