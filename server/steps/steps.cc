#include "server/steps/steps.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>

#include "core/data/bulk.h"
#include "core/eval/tolerance.h"
#include "core/formats/pte/outline.h"
#include "core/formats/tosa/file.h"
#include "core/ir/text.h"
#include "core/ir/tosa/ops.h"
#include "core/pipeline/compile.h"
#include "core/pipeline/target_calls.h"
#include "core/runner/tflite_runner.h"
#include "core/runner/vela_check.h"
#include "report/figures.h"
#include "server/common/messages.h"
#include "server/process/version.h"
#include "server/steps/accuracy.h"
#include "server/steps/calls.h"
#include "server/steps/finished_pte.h"
#include "server/steps/methods.h"
#include "server/steps/misfit.h"
#include "server/steps/options.h"
#include "server/steps/profile.h"
#include "server/steps/report.h"
#include "server/store/files.h"

namespace paddock::server {
namespace {

// On seeded inputs its outputs spread over the range of int8 without saturating.
constexpr std::string_view kKnownAnswerGraph = R"(
  input %x: int8[1,6,6,4]
  %w = constant {value=int8[2,2,1,4] [3,-7,12,5,-9,1,14,-2,8,6,-11,4,-13,10,2,-5]}
  %b = constant {value=int32[2] [100,-200]}
  %sums = tosa.conv2d(%x, %w, %b) {input_zp=3}
  %y = tosa.rescale(%sums) {dtype=int8, multiplier=[1073741824], shift=[36]}
  output "y" = %y)";

Arrays read_arrays(const v1::File& file, const Blobs& blobs) {
  if (!file.has_blob()) return {};
  return open_npz(blobs.open_verified(file.blob()), file.name());
}

Result summarize(const Compilation& compilation, const Target& target, const Blobs& blobs) {
  Result result;
  *result.mutable_report() = describe(compilation, target);
  const auto add = [&](std::string name, ByteView contents) {
    *result.add_artifacts() = make_file(std::move(name), blobs.put(contents));
  };
  for (const IrDump& dump : compilation.dumps) {
    add(fmt::format("ir/{}.txt", dump.stage), bytes_of(dump.text));
  }
  // A program that does not fit is not to be shipped.
  if (!compilation.shortfalls.empty()) return result;
  add("model.pte", compilation.program.pte);
  if (compilation.program.npu) add("model.cmake", bytes_of(compilation.program.npu->cmake));
  for (int index = 0; const Bytes& partition : compilation.program.tosa_partitions) {
    add(fmt::format("partition_{}.tosa", index++), partition);
  }
  for (const auto& [name, contents] : compilation.program.files) add(name, contents);
  for (const std::string& note : compilation.program.notes)
    result.mutable_report()->add_notes(note);
  for (const auto& [path, contents] : compilation.program.bundle) add("c/" + path, contents);
  return result;
}

void name_outside_tool(v1::Report& report, const Program& program, const CompileOptions& options) {
  if (!program.tool) return;
  const auto& [version, settings] = *program.tool;
  *report.add_tools() = make_tool(
      std::string(options.target.kind->tool.program),
      version.empty() ? version_of(options.backend.tool, "Install it again with `make tools`.")
                      : version);
  report.mutable_tools()->rbegin()->set_settings(settings);
}

v1::File put_host_outputs(const Compilation& compilation, const TargetCalls& calls,
                          const Blobs& blobs) {
  return put_outputs_npz(
      compilation.outputs ? *compilation.outputs : seeded_output_file(compilation, calls), blobs);
}

void add_host_run(Result& result, const Compilation& compilation, const Blobs& blobs) {
  const bool is_seeded = compilation.inputs.empty();
  const TargetCalls seeded = is_seeded ? target_calls_of(compilation) : TargetCalls();
  *result.add_artifacts() = put_host_outputs(compilation, seeded, blobs);
  v1::Execution& execution = *result.mutable_report()->mutable_execution();
  execution.set_driver("host");
  execution.set_calls(is_seeded ? seeded.inputs.size() : compilation.inputs.size());
  execution.set_seeded_inputs(is_seeded);
  count_calls(*result.mutable_report(), is_seeded ? seeded.sequence : compilation.sequence,
              &v1::Method::set_calls);
}

void add_pending_run(Result& result, const Compilation& compilation, const Target& target,
                     std::size_t target_calls, const Blobs& blobs) {
  const TargetCalls calls = target_calls_of(
      compilation, target_calls == 0 ? default_target_calls(compilation) : target_calls,
      target.kind->runtime);
  const bool is_seeded = compilation.inputs.empty();
  PendingRun& run = *result.mutable_pending_run() =
      pending_run_of(target, compilation.program, compilation.signature, compilation.inputs,
                     calls.inputs, blobs, calls.sequence, timed_calls_of(compilation));
  run.set_names_methods(compilation.names_methods || (is_seeded && !compilation.methods.empty()));
  *run.mutable_expected() = put_run_output(calls.expected, blobs);
  if (!calls.tolerances.empty())
    *run.mutable_tolerances() = put_run_output(calls.tolerances, blobs);
  *run.mutable_host_outputs() = put_host_outputs(compilation, calls, blobs);
  if (run.calls() < compilation.inputs.size()) {
    run.set_all_calls(compilation.inputs.size());
    *run.mutable_all_outputs() = run.host_outputs();
  }
  count_calls(*result.mutable_report(), is_seeded ? calls.sequence : compilation.sequence,
              &v1::Method::set_calls);
}

Stacking stacking_of(const PendingRun& run, const v1::Report& report) {
  const bool has_batch = !report.inputs().empty() && !report.inputs(0).shape().empty();
  return {run.calls(), run.stacked(), has_batch ? report.inputs(0).shape(0) : 0};
}

using OutputsByMethod = std::vector<std::vector<TensorSpec>>;

OutputsByMethod outputs_in(const v1::Report& report) {
  if (report.methods().empty()) return {specs_of(report.outputs())};
  OutputsByMethod outputs;
  for (const v1::Method& method : report.methods()) outputs.push_back(specs_of(method.outputs()));
  return outputs;
}

Calls read_tolerances(const PendingRun& run, OutputsByMethod outputs, const CallSequence& sequence,
                      const Blobs& blobs) {
  if (!run.has_tolerances()) return {};
  for (TensorSpec& output : std::views::join(outputs))
    output.type = {ir::Dtype::Float32, output.type.shape};
  return read_run_output(run.tolerances(), outputs, sequence, blobs);
}

// Arm's tools fail on a full disk just as they do on a layer that they cannot take, and that layer
// would be left to the CPU. Their files are a few copies of the graph.
void require_room_for_tools(const Target& target, std::uint64_t model_bytes) {
  constexpr std::uint64_t kSpareBytes = std::uint64_t{16} << 20;
  constexpr std::uint64_t kCopies = 4;
  if (target.kind->tool.program.empty()) return;
  const std::filesystem::path scratch = std::filesystem::temp_directory_path();
  if (std::filesystem::space(scratch).available >= kSpareBytes + kCopies * model_bytes) return;
  throw file_refusal("write", scratch, std::make_error_code(std::errc::no_space_on_device));
}

void withhold_wrong_tflite(Program& program, ByteView source, const Target& target) {
  const auto file = program.files.find("model_vela.tflite");
  if (file == program.files.end()) return;
  const auto fault = runner::find_miscompilation(source, file->second, target.core);
  if (!fault) return;
  std::erase_if(program.notes, [&](const std::string& note) { return note.contains(file->first); });
  program.notes.push_back(fmt::format(
      "There is no {}, as what Vela made of the file failed on the emulator: {}. Ship model.pte.",
      file->first, *fault));
  program.files.erase(file);
}

Compilation compile_model(Bytes model, const CompileOptions& options, const UserData& data) {
  const std::size_t model_bytes = model.size();
  require_room_for_tools(options.target, model_bytes);
  const Bytes source = tflite::is_tflite_file(model) ? model : Bytes();
  Compilation compilation = compile(std::move(model), options, data);
  if (compilation.shortfalls.empty())
    withhold_wrong_tflite(compilation.program, source, options.target);
  require_room_for_tools(options.target, model_bytes);  // The disk may have filled meanwhile.
  return compilation;
}

}  // namespace

Result compile_job(const v1::JobSpec& spec, const Tools& tools, const Blobs& blobs,
                   const OnProgress& on_progress) {
  CompileOptions options = to_compile_options(spec.options());
  Bytes model = blobs.read(spec.model().blob());
  if (spec.action() == v1::JobSpec::PROFILE)
    return prepare_profile(model, spec, options.target, blobs);
  refuse_a_program(model, spec);
  if (pte::is_pte_file(model) || runner::is_compiled_tflite(model))
    return prepare_finished_pte(std::move(model), spec, options.target,
                                read_arrays(spec.inputs(), blobs),
                                read_arrays(spec.expected(), blobs), blobs);
  if (auto missing = find_missing_tool(options.target, tools)) throw *std::move(missing);
  if (const std::string program(options.target.kind->tool.program); !program.empty())
    options.backend.tool = tools.paths.at(program);
  options.backend.runtime = installed_runtime();
  for (const v1::Budget& budget : spec.budgets()) {
    if (budget.name() == reports::kFlash) options.backend.flash_budget_bytes = budget.limit();
    if (std::ranges::count(options.target.regions, budget.name(), &Region::name) > 0) {
      options.backend.memory.budgets.push_back({budget.name(), budget.limit()});
    }
  }
  options.on_progress = on_progress;
  options.will_run = spec.action() == v1::JobSpec::RUN;
  const UserData data{read_arrays(spec.inputs(), blobs), read_arrays(spec.calibration(), blobs),
                      read_arrays(spec.expected(), blobs),
                      read_arrays(spec.expected_classes(), blobs)};
  const Compilation compilation = compile_model(std::move(model), options, data);
  Result result = summarize(compilation, options.target, blobs);
  result.mutable_report()->set_model_sha256(spec.model().blob().sha256());
  for (const std::string& note : compilation.notes) result.mutable_report()->add_notes(note);
  name_outside_tool(*result.mutable_report(), compilation.program, options);
  add_accuracy(*result.mutable_report(), compilation, options.quantize);
  if (!compilation.shortfalls.empty()) {
    const auto read_model = [&] { return blobs.read(spec.model().blob()); };
    *result.mutable_report()->mutable_misfit() = describe_misfit(
        compilation.program, compilation.shortfalls,
        spec.options().no_remedies() ? std::vector<Remedy>()
                                     : try_remedies(compilation, options, data, read_model));
    return result;
  }
  const bool is_miscompiled = compilation.check && !compilation.check->passed();
  if (!options.will_run || is_miscompiled) return result;
  if (options.target.core.empty()) {
    add_host_run(result, compilation, blobs);
  } else {
    add_pending_run(result, compilation, options.target, spec.target_calls(), blobs);
  }
  return result;
}

Result compile_known_answer(const std::string& core, const Tools& tools, const Blobs& blobs) {
  const Bytes model = tosa::write_tosa(ir::parse(kKnownAnswerGraph, tosa::all_ops()),
                                       tosa::parse_spec("TOSA-1.0+INT"));
  v1::JobSpec spec;
  spec.set_action(v1::JobSpec::RUN);
  *spec.mutable_model() = make_file("known_answer.tosa", blobs.put(model));
  spec.mutable_options()->set_target(core);
  return compile_job(spec, tools, blobs);
}

Result check_run(const CheckRequest& request, const Blobs& blobs) {
  if (reports::is_of_program(request.compiled().report())) return finish_profile(request);
  const PendingRun& run = request.compiled().pending_run();
  Result result = request.compiled();
  result.clear_pending_run();
  v1::Report& report = *result.mutable_report();

  const OutputsByMethod specs = outputs_in(report);
  const CallSequence sequence(run.methods().begin(), run.methods().end());
  const Calls actual = read_run_output(request.measurements().output(), specs, sequence, blobs);
  ensure(actual.size() == run.calls(), "the worker made {} of {} calls", actual.size(),
         run.calls());
  if (run.has_expected()) {
    const std::optional<std::string> difference =
        first_difference(read_run_output(run.expected(), specs, sequence, blobs), actual,
                         read_tolerances(run, specs, sequence, blobs));
    report.mutable_output_check()->set_passed(!difference);
    report.mutable_output_check()->set_difference(difference.value_or(""));
  }
  if (run.has_users_expected()) judge_finished_program(report, run, actual, blobs);
  *result.add_artifacts() =
      run.has_all_outputs()
          ? run.all_outputs()
          : put_outputs_npz(run.names_methods()
                                ? output_file(methods_in(report), sequence, actual)
                                : output_file(specs[0], actual, stacking_of(run, report)),
                            blobs);
  add_measurements(report, request.device(),
                   add_method_measurements(report, request.device(), request.measurements()));
  count_calls(report, sequence, &v1::Method::set_target_calls);
  report.mutable_execution()->set_calls(std::max(run.calls(), run.all_calls()));
  report.mutable_execution()->set_target_calls(run.calls());
  report.mutable_execution()->set_seeded_inputs(run.seeded_inputs());
  return result;
}

}  // namespace paddock::server
