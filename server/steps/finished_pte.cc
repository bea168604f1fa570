#include "server/steps/finished_pte.h"

#include <algorithm>
#include <utility>

#include "core/formats/pte/outline.h"
#include "core/runner/tflite_runner.h"
#include "core/support/option_ref.h"
#include "server/common/messages.h"
#include "server/steps/accuracy.h"
#include "server/steps/calls.h"
#include "server/steps/misfit.h"
#include "server/steps/report.h"

namespace paddock::server {
namespace {

void refuse_compile_options(const v1::JobSpec& spec, const Target& target, std::string_view kind) {
  if (spec.action() != v1::JobSpec::RUN || target.kind->runtime != Runtime::ExecuTorch) {
    throw bad_input("{} is {}, which is already compiled", spec.model().name(), kind)
        .remedy(
            "Give the model that it came from. This can only be run as it is, on an Ethos-U "
            "target; `paddock plan` also re-plans a .pte.");
  }
  v1::CompileOptions others = spec.options();
  others.clear_target();
  others.clear_target_file();
  if (spec.has_expected()) others.mutable_quantize()->clear_min_sqnr_db();
  if (others.memory().ByteSizeLong() == 0) others.clear_memory();
  if (others.vela().ByteSizeLong() == 0) others.clear_vela();
  if (others.quantize().ByteSizeLong() == 0) others.clear_quantize();
  if (others.ByteSizeLong() != 0 || spec.has_calibration() || spec.has_expected_classes()) {
    throw bad_input("{} runs as it is, so it takes no compile option but the target", kind)
        .remedy(
            fmt::format("Its outputs can be judged with {}.", option_ref("expect", "FILE.npz")));
  }
  const auto is_limited = [](const Region& region) {
    return region.capacity_bytes && !region.is_undescribed;
  };
  if (std::ranges::any_of(target.regions, is_limited)) {
    throw bad_input("{} runs as it is, so it cannot be held to the target's capacities", kind)
        .remedy("Give the model that it came from, or a target that sets no capacity.");
  }

  if (spec.target_calls() != 0) {
    throw bad_input("the host cannot evaluate {}, so the target runs all of its calls", kind)
        .remedy(fmt::format("Leave out {}.", option_ref("target-calls")));
  }
}

pte::Outline outline_of_tflite(ByteView file) {
  const runner::TfliteRunner runner(file);
  return {runner.signature(), static_cast<std::uint32_t>(runner.npu_calls().size())};
}

// With the program's own dtypes.
Calls expected_calls(const Signature& signature, const UserCalls& inputs, const Arrays& given) {
  try {
    Calls calls = read_expected(signature.outputs, inputs, given).first(inputs.size());
    for (std::vector<ir::Tensor>& call : calls) {
      for (std::size_t i = 0; i < call.size(); ++i)
        call[i] = call[i].converted(signature.outputs[i].type.dtype);
    }
    return calls;
  } catch (Error& error) {
    throw std::move(error).blame_input().at("the expected outputs");
  }
}

}  // namespace

Result prepare_finished_pte(Bytes pte, const v1::JobSpec& spec, const Target& target,
                            const Arrays& inputs, const Arrays& expected, const Blobs& blobs) {
  const bool is_pte = pte::is_pte_file(pte);
  refuse_compile_options(spec, target, is_pte ? "a .pte" : "a .tflite from Vela");
  const pte::Outline outline = is_pte ? pte::read_outline(pte) : outline_of_tflite(pte);
  const Signature& signature = outline.signature;
  Program program{.pte = std::move(pte), .partitions = outline.delegate_calls};
  program.flash_bytes = program.pte.size();

  const InputConstraints none{.ranges =
                                  std::vector<std::optional<ValueRange>>(signature.inputs.size())};
  const UserCalls given = inputs.empty() ? UserCalls() : read_calls(signature.inputs, none, inputs);
  const Calls calls =
      given.empty() ? seeded_calls(signature.inputs, none, 1) : given.first(given.size());

  Result result;
  *result.mutable_report() = describe(program, signature, target);
  result.mutable_report()->set_model_sha256(spec.model().blob().sha256());
  result.mutable_report()->add_notes(
      "Paddock did not compile this program, so the host cannot check its outputs, and the report "
      "has no layers, transposes or memory plan.");
  if (outline.methods.size() > 1) {
    result.mutable_report()->add_notes(
        fmt::format("Of the program's {} methods, only the first runs: {}.", outline.methods.size(),
                    outline.methods.front()));
  }
  if (const auto shortfalls = find_shortfalls(program, target); !shortfalls.empty()) {
    *result.mutable_report()->mutable_misfit() = describe_misfit(program, shortfalls);
    return result;
  }
  *result.add_artifacts() =
      make_file(is_pte ? "model.pte" : "model_vela.tflite", blobs.put(program.pte));
  PendingRun& run = *result.mutable_pending_run() =
      pending_run_of(target, program, signature, given, calls, blobs);
  if (!is_pte) run.add_labels(kNpuEmulatorDriver);  // The others have only ExecuTorch.
  if (expected.empty()) return result;
  if (given.empty()) {
    throw bad_input("expected outputs mean nothing without their inputs")
        .remedy(fmt::format("Give those with {}.", option_ref("input", "FILE.npz")));
  }
  *run.mutable_users_expected() = put_run_output(expected_calls(signature, given, expected), blobs);
  if (const auto& quantize = spec.options().quantize(); quantize.has_min_sqnr_db())
    run.set_min_sqnr_db(quantize.min_sqnr_db());
  return result;
}

void judge_finished_program(v1::Report& report, const PendingRun& run, const Calls& actual,
                            const Blobs& blobs) {
  const std::vector<TensorSpec> specs = specs_of(report.outputs());
  const Calls expected = read_run_output(run.users_expected(), specs, blobs);
  accuracy::Standard standard{.against_expected = true};
  if (run.has_min_sqnr_db()) standard.min_sqnr_db = run.min_sqnr_db();
  accuracy::Assessment assessment(standard, std::nullopt);
  for (std::size_t call = 0; call < actual.size(); ++call) {
    accuracy::CallOutputs outputs;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      const ir::Ints logical = ir::inverse_permutation(specs[i].dim_order);
      outputs.program.push_back(actual[call][i].permuted(logical));
      outputs.expected.push_back(expected.at(call)[i].permuted(logical));
    }
    assessment.add(outputs);
  }
  add_accuracy(report,
               {.signature = {.outputs = specs},
                .measurement = Measurement{.reference = Measurement::Reference::Expected,
                                           .on_inputs = true,
                                           .assessment = std::move(assessment)}},
               {});
}

}  // namespace paddock::server
