#pragma once

#include <string>

#include "client/cli/terminal.h"
#include "paddock/v1/report.pb.h"

namespace paddock::cli {

// A table of each method's cost. Empty unless the program has several.
std::string methods_text(const v1::Report& report, const Palette& palette);

}  // namespace paddock::cli
