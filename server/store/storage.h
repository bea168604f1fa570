// Everything that a service keeps: its database and its blobs, in a folder or on servers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/store/project_blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

// In a data folder.
inline constexpr std::string_view kDatabaseFile = "paddock.db";
inline constexpr std::string_view kBlobFolder = "blobs";

struct StorageSettings {
  // Holds drafts, and the database and the blobs unless they are on servers. If absent, a temporary
  // folder is used, and no write waits for the disk.
  std::optional<std::filesystem::path> folder;
  std::string postgres_url;
  std::optional<Bucket> bucket;
  std::uint64_t project_quota = 0;  // In bytes, unless a project has its own. Zero is no limit.

  bool is_shared() const { return !postgres_url.empty(); }
};

class Storage {
 public:
  // Migrates the database. A folder has one owner at a time.
  explicit Storage(const StorageSettings& settings);

  Database& database() const { return *database_; }
  const Blobs& blobs() const { return blobs_; }
  const ProjectBlobs& project_blobs() const { return project_blobs_; }

 private:
  class Folder {
   public:
    explicit Folder(const StorageSettings& settings);
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    const std::filesystem::path& path() const { return path_; }
    Durability durability() const { return durability_; }

   private:
    std::filesystem::path path_;
    Durability durability_;
    DataFile lock_;
  };

  void check_that_blobs_belong(const StorageSettings& settings) const;

  Folder folder_;
  std::unique_ptr<Database> database_;
  Blobs blobs_;
  ProjectBlobs project_blobs_;
};

}  // namespace paddock::server
