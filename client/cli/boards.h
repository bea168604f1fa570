// `--target all`: one model on every board's preset, to choose a chip by.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/exit_status.h"
#include "client/cli/terminal.h"
#include "paddock/v1/job.pb.h"

namespace paddock::cli {

bool names_all_boards(const Words& targets);
// The targets, with the presets that they do not name in the place of `all`.
Words with_all_boards(const Words& targets);

// A row for each job, with the fastest first and those that fail last.
std::string boards_text(const std::vector<v1::Job>& jobs, const Palette& palette);

// A success if some board passes, unless another shows a fault in Paddock or its farm.
ExitStatus status_of_boards(const std::vector<v1::Job>& jobs);

}  // namespace paddock::cli
