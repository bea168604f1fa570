// Which project may use which blob. A project holds what it has uploaded and what its jobs have
// made, so that knowing a hash is of no use to another.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/common/refusal.h"
#include "server/store/blobs.h"
#include "server/store/database.h"
#include "server/store/quotas.h"

namespace paddock::server {

// A marker blob, by which a daemon checks that a blob store goes with its database. It is never
// collected, even if a project uploads the same bytes.
inline constexpr std::string_view kMarkerBlob = "These blobs belong to a Paddock service.\n";

// Those that a message names, at any depth.
std::vector<v1::Blob> blobs_in(const google::protobuf::Message& message);

// A blob was removed as garbage just as it was being stored again. Store it once more.
struct BlobCollected : Refusal {
  explicit BlobCollected(const std::string& sha256)
      : Refusal(Reason::Unavailable, "the blob " + sha256 + " was collected as it was stored") {}
};

struct Holding {
  std::string project;
  std::string sha256;
};

// Any thread may call it.
class ProjectBlobs {
 public:
  ProjectBlobs(Database& database, const Blobs& blobs, Clock clock = wall_time,
               Quotas quotas = Quotas())
      : database_(database), blobs_(blobs), clock_(std::move(clock)), quotas_(quotas) {}

  const Blobs& blobs() const { return blobs_; }
  const Quotas& quotas() const { return quotas_; }
  WallTime now() const { return clock_(); }

  // The project's storage as it is, unless it holds the blob already, which then takes no room.
  std::optional<v1::Project> storage_for(const Holding& wanted) const;

  enum class Quota : std::uint8_t { Waived, Enforced };
  // Any hash will do if the holding's is empty. The holding is stored before the blob, so that no
  // crash leaves a blob that is never collected.
  v1::Blob commit(Blobs::Writer& writer, const Holding& holding, Quota quota = Quota::Waived) const;
  // For blobs that another process has just committed.
  void add(const std::string& project, const std::vector<v1::Blob>& blobs,
           Durability durability = Durability::Durable) const;
  // For blobs that a failed step may have stored. Recording them lets retention remove them.
  void add_leftovers(const std::string& project, const std::vector<v1::Blob>& blobs) const;
  // Whoever finds a blob may count on it for some hours.
  std::optional<v1::Blob> find(const std::string& project, const std::string& sha256) const;
  bool has(const std::string& project, const v1::Blob& blob) const;
  // As `has`, and the blob counts as used just now.
  bool renew(Sql& sql, const std::string& project, const v1::Blob& blob) const;

  // Lets go of each, unless it has been used since the cutoff.
  void release(const std::vector<Holding>& holdings, WallTime cutoff) const;
  // For blobs that may have been stored, and never recorded.
  void release_strays(const std::vector<std::string>& names) const;
  // Removes the released blobs that no project holds.
  void remove_released(const std::stop_token& stop) const;

 private:
  // Returns how many bytes are new to the project.
  std::uint64_t record(Sql& sql, const std::string& project,
                       const std::vector<v1::Blob>& blobs) const;

  Database& database_;
  const Blobs& blobs_;
  Clock clock_;
  Quotas quotas_;
};

}  // namespace paddock::server
