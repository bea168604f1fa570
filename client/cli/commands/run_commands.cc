// `paddock run`, `compile`, `check` and `profile`, which take much the same flags.
#include <algorithm>
#include <memory>

#include "client/cli/boards.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flag_scopes.h"
#include "client/cli/jobs.h"
#include "client/cli/project_file.h"

namespace paddock::cli {
namespace {

void add_shared_flags(Command& command, JobFlags& job, CallFlags& call) {
  std::ranges::move(job_flag_table(job), std::back_inserter(command.flags));
  add_call_flags(command, call);
}

ExitStatus run_by_target(const JobFlags& job, const CallFlags& call) {
  return run_jobs(
      [&] { return jobs_by_target(job); }, call,
      names_all_boards(job.values("target")) ? Presentation::Boards : Presentation::Reports);
}

Command job_command(Command command, bool run) {
  struct Flags {
    JobFlags job;
    CallFlags call;
  };
  const auto flags = std::make_shared<Flags>(Flags{.job = {.run = run}});
  command.group().argument(
      "MODEL", flags->job.model,
      "A .tflite or .onnx file, a .pt2 from torch.export.save, or a .tosa file");
  add_shared_flags(command, flags->job, flags->call);
  command.flags.push_back(job_flag("model-name", &flags->job.model_name));
  command.group("Results").value("--trace", "FILE.json", flags->call.trace,
                                 "Write the layers as a trace for ui.perfetto.dev");
  command.group().toggle("--detach", flags->call.detach, "Print the job's id, and do not wait");
  command.action = [flags] { return run_by_target(flags->job, flags->call); };
  return command;
}

std::string project_file(const std::string& named) {
  if (!named.empty()) return named;
  if (const auto found = find_project_file()) return *found;
  throw bad_input("there is no paddock.toml in this folder or above it")
      .remedy("Write one as `paddock check --help` shows, or name it with --file.");
}

}  // namespace

Command run_command() {
  return job_command({"run", "Compile a model, run it, check its outputs, and report", R"(Examples:
  paddock run kws.pt2 --input sample.npz --out results
  paddock run kws.pt2 --target cortex-m4 --target cortex-m55
  paddock run kws.pt2 --target all
  paddock run kws.pt2 --budget cycles=2M --budget slow=24KiB
  paddock run kws.pt2 --baseline main --max-regression 2%)"},
                     true);
}

Command compile_command() {
  return job_command({"compile", "Compile a model and report", R"(Examples:
  paddock compile kws.pt2 --target ethos-u55-128 --out results
  paddock compile float.pt2 --calibration samples.npz --min-sqnr 30
  paddock compile kws.pt2 --region fast=64KiB --emit c --out firmware/kws)"},
                     false);
}

Command profile_command() {
  Command command{"profile", "Run a bare-metal program, and report its cycles by function",
                  R"(The program must exit through semihosting. It can print, but reaches no file.

Examples:
  paddock profile firmware.elf --target nucleo-l4r5zi
  paddock profile firmware.elf --target alif-e8 --target ek-ra8d1 --json)"};
  struct Flags {
    JobFlags job{.run = true, .profile = true};
    CallFlags call;
  };
  const auto flags = std::make_shared<Flags>();
  const FlagGroup options = command.group();
  options.argument("FIRMWARE", flags->job.model, "An ELF file for a Cortex-M");
  for (const char* name : {"target", "target-file", "budget", "no-cache", "priority", "project"}) {
    command.flags.emplace_back(job_flag(name, &flags->job.options[name])).heading = options.heading;
  }
  options.value("--time-limit", "SECONDS", flags->job.time_limit, "For the emulator; default 60");
  options.value("--out", "DIR", flags->call.out, "Write report.json and target.log here");
  add_daemon_flags(options, flags->call.daemon);
  command.action = [flags] { return run_by_target(flags->job, flags->call); };
  return command;
}

Command check_command() {
  Command command{"check", "Hold the models of paddock.toml to their budgets and baselines",
                  R"(A paddock.toml, whose keys are the flags above; those given here override it:
  baseline = "main"
  targets = ["cortex-m55", "cortex-m4"]

  [models.kws]
  file = "models/kws.pt2"
  budget = { cycles = "2M", slow = "24KiB" }

Examples:
  paddock check --junit paddock.xml --markdown summary.md
  paddock check kws --target cortex-m4 --no-baseline)"};
  struct Flags {
    std::string file;
    ProjectChoice choice{.given = {.run = true}};
    CallFlags call;
  };
  const auto flags = std::make_shared<Flags>();
  command.group().argument("[MODEL]", flags->choice.models, "Only the models of these names");
  command.group().value("--file", "FILE.toml", flags->file, "Default paddock.toml, here or above");
  add_shared_flags(command, flags->choice.given, flags->call);
  command.action = [flags] {
    const auto read_models = [&] {
      return read_project_file(project_file(flags->file), flags->choice);
    };
    return run_jobs(read_models, flags->call, Presentation::Overview);
  };
  return command;
}

}  // namespace paddock::cli
