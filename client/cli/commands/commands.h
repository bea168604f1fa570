#pragma once

#include "client/cli/command.h"

namespace paddock::cli {

// Those that make jobs.
Command run_command();
Command compile_command();
Command check_command();
Command profile_command();

// Those about jobs that exist.
Command jobs_command();
Command show_command();
Command watch_command();
Command logs_command();
Command download_command();
Command cancel_command();
Command accept_command();
Command compare_command();

// Those about the daemon.
Command targets_command();
Command workers_command();
Command token_command();
Command project_command();
Command doctor_command();

Command plan_command();

}  // namespace paddock::cli
