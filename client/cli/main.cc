#include <cstdio>
#include <exception>

#include "client/cli/command_line.h"
#include "client/cli/commands/commands.h"
#include "client/cli/completion.h"
#include "client/cli/interrupt.h"
#include "client/cli/terminal.h"
#include "client/client.h"
#include "options/flag_spelling.h"

namespace paddock::cli {
namespace {

Command paddock_command() {
  return {.name = "paddock",
          .summary =
              "Does a PyTorch model fit an Arm microcontroller, how fast is it, and is it right?",
          .examples = R"(Examples:
  paddock run kws.tflite                    profile a model on an emulated Cortex-M55
  paddock run kws.pt2 --budget slow=24KiB   fail if it needs more RAM than that
  paddock check                             hold every model of paddock.toml to its limits
  paddock run --help                        each command has help and examples of its own

Exit status: 0 success; 1 a budget, baseline, fit or accuracy check failed;
             2 bad usage or a bad model; 3 the service or farm failed.)",
          .subcommands = {run_command(), compile_command(), check_command(), profile_command(),
                          compare_command(), accept_command(), jobs_command(), show_command(),
                          watch_command(), logs_command(), download_command(), cancel_command(),
                          targets_command(), workers_command(), token_command(), project_command(),
                          doctor_command(), plan_command(), completion_command()}};
}

ExitStatus run_command_line(int argc, char** argv) {
  const Command root = paddock_command();
  if (argc < 2 || argv[1] != kCompleteWord) return dispatch(root, argc, argv);
  for (const std::string& word : completions(root, {argv + 2, argv + argc})) {
    print(stdout, word + '\n');
  }
  return ExitStatus::Success;
}

ExitStatus run_and_report_errors(int argc, char** argv) {
  try {
    return run_command_line(argc, argv);
  } catch (const client::Stopped&) {
    return ExitStatus::ServiceFailed;
  } catch (const Error& error) {
    print_error(spelled_as_flags(error.what()));
    return status_of(error.kind());
  } catch (const std::exception& error) {
    print_error(error.what());
    return ExitStatus::ServiceFailed;
  }
}

}  // namespace
}  // namespace paddock::cli

int main(int argc, char** argv) {
  const paddock::cli::ExitStatus status = paddock::cli::run_and_report_errors(argc, argv);
  paddock::cli::die_if_interrupted();
  return static_cast<int>(status);
}
