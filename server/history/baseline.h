// Finds what a job is held against: a branch's latest result, and the regressions that people have
// accepted.
#pragma once

#include <string>

#include "paddock/v1/job.pb.h"
#include "server/store/database.h"

namespace paddock::server {

// For a spec whose baseline is a branch. The report must already name its project, model and
// source.
v1::BaselineVerdict judge_against_branch(Sql& sql, const v1::JobSpec& spec,
                                         const v1::Report& report, WallTime now);

// Marks the job's regression as intended. Throws a Refusal if it has none, was held against a file,
// or is too old to cover another job. The first acceptance stands.
void accept_regression(v1::Job& job, const std::string& by, const std::string& reason);

}  // namespace paddock::server
