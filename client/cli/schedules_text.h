#pragma once

#include <string>

#include "client/cli/terminal.h"
#include "paddock/v1/report.pb.h"

namespace paddock::cli {

// RAM against cycles for the schedules that were found, and how the chosen one splits its layers.
// Empty if there was no choice.
std::string schedules_text(const v1::Report& report, const Palette& palette);

}  // namespace paddock::cli
