// Why a program does not fit, as the report's message.
#pragma once

#include <vector>

#include "core/pipeline/remedies.h"
#include "paddock/v1/report.pb.h"

namespace paddock::server {

v1::Misfit describe_misfit(const Program& program, const std::vector<Shortfall>& shortfalls,
                           const std::vector<Remedy>& remedies = {});

}  // namespace paddock::server
