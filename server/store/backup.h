// A backup is a data folder, whatever engines it was taken from. Restoring it may therefore also
// move a service from one pair of engines to another. Neither changes its source.
#pragma once

#include <cstddef>
#include <filesystem>

#include "server/store/storage.h"

namespace paddock::server {

struct Copied {
  std::size_t jobs = 0;
  std::size_t blobs = 0;
  std::size_t lost_blobs = 0;  // Jobs name them, but they were missing or damaged.
};

// Takes one moment's state, while daemons may go on serving. The folder must not exist, and appears
// only once it is whole. A service of an older Paddock is refused, as that could not open the copy.
Copied back_up(const StorageSettings& service, const std::filesystem::path& folder);
// The service must have no jobs, blobs or tokens yet. The folder may be older, or read-only.
Copied restore(const std::filesystem::path& folder, const StorageSettings& service);

}  // namespace paddock::server
