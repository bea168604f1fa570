// How many bytes each project stores, and may store. Every statement on `projects` is in this unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paddock/v1/api.pb.h"
#include "server/store/database.h"

namespace paddock::server {

// Here a quota of zero is no limit.
class Quotas {
 public:
  explicit Quotas(std::uint64_t default_bytes = 0) : default_bytes_(default_bytes) {}

  // One that is unknown stores nothing.
  v1::Project read(Sql& sql, const std::string& project) const;
  // By name: those that store something or have a quota of their own.
  std::vector<v1::Project> list(Sql& sql) const;
  // Without `bytes`, the project has the default again.
  static void set(Sql& sql, const std::string& project, std::optional<std::uint64_t> bytes);
  // Locks the project, so it should come last in its transaction.
  static void count_bytes(Sql& sql, const std::string& project, std::int64_t change);

 private:
  v1::Project project_of(const Row& row) const;

  std::uint64_t default_bytes_;
};

// Each throws a Refusal that says how to make room.
void require_room_for_file(const v1::Project& project, std::uint64_t bytes);
void require_room_for_job(const v1::Project& project);

}  // namespace paddock::server
