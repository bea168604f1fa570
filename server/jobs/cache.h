// Results of earlier work, under keys that cover everything the work depended on.
#pragma once

#include <optional>
#include <string>

#include "server/store/project_blobs.h"
#include "store/records.pb.h"

namespace paddock::server {

// Covers the project, the contents of the job's files, the action, the compile options, and the
// versions of the `tools`. Names, checks and how the job is scheduled change no result, so they are
// left out.
std::string compile_key(const v1::JobSpec& spec, const std::string& tools);
// Equal for the jobs that one compile serves. A job without the cache shares with none.
std::string share_key(const v1::Job& job);
// Adds the driver and its tools. Which worker ran the program does not matter.
std::string run_key(const std::string& compile_key, const v1::Device& device);

// A result that has lost any of its blobs is not found.
std::optional<Result> find_result(Sql& sql, const std::string& key,
                                  const ProjectBlobs& project_blobs, const std::string& project);
void keep_result(Sql& sql, const std::string& key, const std::string& project, const Result& result,
                 WallTime now);

}  // namespace paddock::server
