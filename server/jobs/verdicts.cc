#include "server/jobs/verdicts.h"

#include <utility>

#include <fmt/core.h>

#include "core/ir/origin.h"
#include "core/support/option_ref.h"
#include "report/misfit.h"
#include "report/regression.h"
#include "report/verdicts.h"
#include "server/common/messages.h"
#include "server/history/baseline.h"

namespace paddock::server {

bool requires_device(const v1::JobSpec& spec) {
  return spec.run().require_target() || !spec.run().labels().empty();
}

std::optional<v1::Failure> find_impossible_request(const v1::JobSpec& spec, const Result& result) {
  const v1::Report& report = result.report();
  if (requires_device(spec) && report.execution().driver() == "host") {
    return make_failure(v1::Failure::BAD_INPUT,
                        fmt::format("only the host evaluator runs {}", report.target()),
                        "Ask for no device, or choose a Cortex-M or Ethos-U target.");
  }
  return reports::find_unknown_budget(spec, report);
}

std::optional<v1::Failure> judge(Sql& sql, const v1::JobSpec& spec, Work& work, WallTime now) {
  v1::Report& report = *work.mutable_result()->mutable_report();
  // Budgets and baselines are for a program that can run.
  if (report.has_misfit()) return reports::failure_of_misfit(report);
  reports::judge_budgets(spec, report);
  if (work.has_baseline()) {
    *report.mutable_baseline() =
        reports::judge_regression(report, &work.baseline(), {}, spec.baseline());
  } else if (spec.baseline().has_branch()) {
    *report.mutable_baseline() = judge_against_branch(sql, spec, work.lineage(), report, now);
  }
  return reports::find_failed_check(spec, report);
}

v1::Failure explain_program_fault(const v1::Fault& fault) {
  if (fault.kind() == v1::Fault::TIMED_OUT) {
    return make_failure(v1::Failure::LIMIT_EXCEEDED, fault.cause(),
                        "The program must exit through semihosting. If it needs longer, give a "
                        "larger time limit, up to paddockd's --run-time-limit.");
  }
  return make_failure(v1::Failure::BAD_INPUT, fault.cause(),
                      "Build the program for the target's core, with no use of a chip's "
                      "peripherals, and have it exit through semihosting.");
}

v1::Failure explain_fault(const v1::Fault& fault, const v1::Report& report) {
  if (fault.kind() == v1::Fault::NO_ROOM) {
    return make_failure(v1::Failure::DOES_NOT_FIT, fault.cause(),
                        fmt::format("Give fewer {}, or use a device with more memory.",
                                    option_ref("target-calls")));
  }
  if (fault.kind() == v1::Fault::UNSUPPORTED)
    return make_failure(v1::Failure::UNSUPPORTED, fault.cause());
  v1::Failure failure =
      fault.kind() == v1::Fault::TIMED_OUT
          ? make_failure(
                v1::Failure::LIMIT_EXCEEDED, fault.cause(),
                fmt::format("Give fewer {}, or start paddockd with a larger --run-time-limit.",
                            option_ref("target-calls")))
          : make_failure(v1::Failure::TARGET_FAULT, fault.cause());
  const auto& layers = report.profile().layers();
  const auto& step_layers = report.profile().step_layers();
  const std::uint32_t index = std::cmp_less(fault.layer(), step_layers.size())
                                  ? step_layers[static_cast<int>(fault.layer())]
                                  : fault.layer();
  if (fault.has_layer() && std::cmp_less(index, layers.size())) {
    const v1::Layer& layer = layers[static_cast<int>(index)];
    const v1::Origin& origin = layer.origin();
    failure.set_place(ir::to_string({.node = layer.name(),
                                     .module = origin.module(),
                                     .file = origin.file(),
                                     .line = origin.line()}));
  }
  return failure;
}

}  // namespace paddock::server
