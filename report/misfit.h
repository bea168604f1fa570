// A misfit in words.
#pragma once

#include "paddock/v1/report.pb.h"

namespace paddock::reports {

// Every shortfall with what fills the memory, and the remedies. The report must have a misfit.
v1::Failure failure_of_misfit(const v1::Report& report);

}  // namespace paddock::reports
