#include "server/steps/profile.h"

#include <boost/core/demangle.hpp>

#include "core/formats/elf/elf.h"
#include "core/support/error.h"
#include "server/steps/calls.h"
#include "server/steps/report.h"
#include "server/worker/qemu/program_image.h"

namespace paddock::server {
namespace {

void refuse_idle_requests(const v1::JobSpec& spec, const Target& target) {
  if (target.kind->runtime != Runtime::Paddock) {
    throw bad_input("programs are profiled on a Cortex-M, which {} is not", target.name)
        .remedy("Choose a core such as cortex-m55, or a board without an NPU.");
  }
  v1::CompileOptions others = spec.options();
  others.clear_target();
  others.clear_target_file();
  if (others.memory().ByteSizeLong() == 0) others.clear_memory();
  if (others.ByteSizeLong() != 0 || spec.has_inputs() || spec.has_calibration() ||
      spec.has_expected() || spec.has_expected_classes()) {
    throw bad_input("a program runs as it is, so it takes no data, and no option but the target");
  }
}

}  // namespace

Result prepare_profile(ByteView elf, const v1::JobSpec& spec, const Target& target,
                       const Blobs& blobs) {
  refuse_idle_requests(spec, target);
  try {
    qemu::prepare_program(elf, target);
  } catch (Error& error) {
    throw std::move(error).at(spec.model().name());
  }
  Result result;
  v1::Report& report = *result.mutable_report();
  report.set_target(target.name);
  report.set_model_sha256(spec.model().blob().sha256());
  v1::Profile& profile = *report.mutable_profile();
  if (target.clock_hz) profile.set_clock_hz(*target.clock_hz);

  v1::RunInput input;
  input.set_elf(std::string(text_of(elf)));
  name_target(input, target);
  PendingRun& run = *result.mutable_pending_run();
  run.set_core(target.core);
  *run.mutable_input() = blobs.put(input.SerializeAsString());
  return result;
}

Result finish_profile(const CheckRequest& request) {
  Result result = request.compiled();
  result.clear_pending_run();
  v1::Report& report = *result.mutable_report();
  const v1::Measurements& measurements = request.measurements();
  ensure(measurements.has_exit_status(), "the worker did not profile the program; upgrade it");
  add_measurements(report, request.device(), measurements);
  report.clear_memory();
  report.mutable_execution()->set_exit_status(measurements.exit_status());
  auto& functions = *report.mutable_profile()->mutable_functions() = measurements.functions();
  for (v1::Function& function : functions) {
    // A plain name such as `f` would pass for a mangled type.
    if (function.name().starts_with("_Z"))
      function.set_name(boost::core::demangle(function.name().c_str()));
  }
  return result;
}

void refuse_a_program(ByteView model, const v1::JobSpec& spec) {
  if (elf::is_elf_file(model)) {
    throw bad_input("{} is a program, not a model", spec.model().name())
        .remedy("Give it to `paddock profile`.");
  }
}

}  // namespace paddock::server
