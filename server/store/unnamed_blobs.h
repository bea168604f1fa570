// Finds the blobs that a project holds and none of its jobs or cached results names.
#pragma once

#include <stop_token>
#include <string>

#include "server/store/project_blobs.h"

namespace paddock::server {

// Releases those last used before the cutoff, of one project or, if that is empty, of all. Whatever
// starts to name a blob also uses it, so jobs may come and go meanwhile.
void release_unnamed_blobs(Database& database, const ProjectBlobs& project_blobs,
                           const std::string& project, WallTime cutoff,
                           const std::stop_token& stop);

}  // namespace paddock::server
