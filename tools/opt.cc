// The compiler alone, for people who work on it: no daemon, and the host evaluator as the target.
#include <cstdio>

#include "client/cli/command_line.h"
#include "client/cli/job_specs.h"
#include "core/data/bulk.h"
#include "core/formats/onnx/external_data.h"
#include "core/frontends/onnx/operators/manual.h"
#include "core/frontends/tflite/manual.h"
#include "core/pipeline/compile.h"
#include "core/pipeline/target_calls.h"
#include "core/support/file.h"
#include "core/transforms/decompose/operators.h"
#include "options/flag_spelling.h"
#include "options/reference.h"
#include "server/steps/options.h"

namespace paddock {
namespace {

struct Request {
  cli::JobFlags job;
  std::string output;
  std::string partitions;
  std::string tool;
  bool list_operators = false;
  bool list_options = false;
};

void print_summary(const Compilation& compilation) {
  const Program& program = compilation.program;
  fmt::print("# {} layers, {} transposes\n", program.layers.size(), compilation.transposes.size());
  for (const FallbackOp& call : compilation.fallbacks) {
    fmt::print("# falls back: {} at {}: {}\n", call.op, ir::to_string(call.origin), call.reason);
  }
  if (const auto& npu = program.npu) {
    fmt::print("# {} partitions, {} cycles, {} bytes of scratch\n", program.partitions, npu->cycles,
               npu->scratch_bytes);
  }
}

void print_accuracy(const quantize::Accuracy& accuracy) {
  for (const auto& [origin, op, dtype, sqnr_db, clipped, own_sqnr_db] : accuracy.layers) {
    fmt::print("# {:6.1f} dB, {:6.1f} its own, {:6.2f}% clipped, {} {}\n", sqnr_db, own_sqnr_db,
               100 * clipped, name_of(dtype), ir::to_string(origin));
  }
  fmt::print("# {:.2f} dB at the least accurate output\n", accuracy.outputs.least_sqnr_db());
}

Arrays read_arrays(const std::string& path) {
  return path.empty() || path == "random" ? Arrays{} : open_npz(DataFile::open(path), path);
}

void save_partitions(const Program& program, const std::string& folder) {
  for (std::size_t i = 0; i < program.tosa_partitions.size(); ++i) {
    write_file(fmt::format("{}/partition_{}.tosa", folder, i), program.tosa_partitions[i]);
  }
}

void compile_and_evaluate(const Request& request) {
  const cli::JobFlags& job = request.job;
  const std::vector<v1::JobSpec> specs = cli::job_specs(job);
  if (job.model.empty() || specs.size() > 1) throw bad_input("give one model and one target");
  CompileOptions options = server::to_compile_options(specs.front().options());
  options.backend.tool = request.tool;
  options.will_run = !request.output.empty();
  const UserData data{read_arrays(job.value("input")), read_arrays(job.value("calibration"))};
  const DataFile model = onnx::with_external_data(DataFile::open(job.model), job.model);
  const Compilation compilation = compile(model.read_all(), options, data);
  for (const auto& [stage, text] : compilation.dumps) fmt::print("# {}\n{}\n", stage, text);
  if (compilation.accuracy) print_accuracy(*compilation.accuracy);
  print_summary(compilation);
  if (const auto& check = compilation.check; check && !check->passed())
    throw internal_error("the stage {} changes a result: {}", check->stage, check->difference);
  if (!request.partitions.empty()) save_partitions(compilation.program, request.partitions);
  if (request.output.empty()) return;
  write_file(request.output, compilation.outputs
                                 ? *compilation.outputs
                                 : seeded_output_file(compilation, target_calls_of(compilation)));
}

cli::Command opt_command(Request& request) {
  cli::Command command{"paddock-opt", "Runs Paddock's compiler without the service."};
  const cli::FlagGroup own = command.group();
  own.argument("[MODEL]", request.job.model, "A .pt2, .tflite, .onnx or .tosa file");
  own.value("--output", "FILE.npz", request.output, "Evaluate on the host, and write the outputs");
  own.value("--partitions", "DIR", request.partitions, "Write the .tosa files here");
  own.value("--tool", "PROGRAM", request.tool, "Vela or the model converter, if it is needed");
  own.toggle("--operators", request.list_operators, "Print docs/operators.md");
  own.toggle("--options", request.list_options, "Print docs/options.md");
  for (const JobOption& option : job_options()) {
    const std::string& name = option.name();
    if (option.path.front()->name() == "options" || name == "input" || name == "calibration")
      command.flags.push_back(cli::job_flag(name, &request.job.options[name]));
  }
  command.action = [&request] {
    if (request.list_operators) {
      fmt::print("{}{}{}", aten::operator_manual(), tflite::operator_manual(),
                 onnx::operator_manual());
    } else if (request.list_options) {
      fmt::print("{}", option_reference());
    } else {
      compile_and_evaluate(request);
    }
    return cli::ExitStatus::Success;
  };
  return command;
}

}  // namespace
}  // namespace paddock

int main(int argc, char** argv) {
  try {
    paddock::Request request;
    return static_cast<int>(paddock::cli::dispatch(paddock::opt_command(request), argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", paddock::spelled_as_flags(error.what()).c_str());
    return 1;
  }
}
