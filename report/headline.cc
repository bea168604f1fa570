#include "report/headline.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/support/option_ref.h"
#include "core/support/strings.h"
#include "report/figures.h"

namespace paddock::reports {
namespace {

std::string failure_words(const v1::Report& report) {
  if (is_of_program(report) && report.failure().kind() != v1::Failure::OVER_BUDGET &&
      !report.has_baseline()) {
    return report.has_execution() ? "the program reported a failure" : "the program did not exit";
  }
  if (report.failure().kind() == v1::Failure::DOES_NOT_FIT) return "does not fit";
  switch (report.failure().kind()) {
    case v1::Failure::BAD_INPUT: return "compiled, but an option is wrong";
    case v1::Failure::OVER_BUDGET:
      return std::ranges::any_of(report.budgets(), is_exceeded) ? "a budget was not met"
                                                                : "a budget could not be checked";
    case v1::Failure::OUTPUT_MISMATCH: return "the outputs are wrong";
    case v1::Failure::INACCURATE: return "not accurate enough";
    case v1::Failure::REGRESSED: return "worse than its baseline";
    default: return "compiled, but the run failed";
  }
}

// Goes through the checks that a job can have, and sorts them into made and not made.
class Review {
 public:
  explicit Review(const v1::Report& report) : report_(report) {
    if (report.has_misfit()) return;
    review_run();
    review_path();
    review_methods();
    review_memory();
    review_inputs();
    review_compiler();
    review_calibration();
    review_accuracy();
    review_labels();
  }

  v1::Verdict conclude() && {
    if (report_.outcome() == v1::Report::CANCELLED) {
      set(v1::Verdict::CANCELLED, "CANCELLED: stopped before it had a result");
    } else if (report_.outcome() != v1::Report::SUCCEEDED) {
      set(v1::Verdict::FAILED, "FAIL: " + failure_words(report_));
    } else if (verdict_.unchecked().empty()) {
      set(v1::Verdict::PASSED, fmt::format("PASS: {}", fmt::join(words_, "; ")));
    } else {
      set(v1::Verdict::PARTLY_CHECKED,
          fmt::format("PASS (with caveats): {}", fmt::join(words_, "; ")));
    }
    return std::move(verdict_);
  }

 private:
  void set(v1::Verdict::Status status, std::string headline) {
    verdict_.set_status(status);
    verdict_.set_headline(std::move(headline));
  }

  // A few words for the headline, and a sentence for below it.
  void leave_open(std::string words, std::string sentence) {
    if (std::ranges::count(words_, words) == 0) words_.push_back(std::move(words));
    verdict_.add_unchecked(std::move(sentence));
  }

  void review_run() {
    const v1::Execution& execution = report_.execution();
    const std::string runner = runner_of(report_);
    if (!report_.has_execution()) {
      leave_open("compiled, not run", "No target ran the program.");
    } else if (execution.has_exit_status()) {
      words_.push_back(
          fmt::format("ran on {}, and exited with status {}", runner, execution.exit_status()));
    } else if (!execution.install_command().empty()) {
      leave_open("outputs computed on the host; no target ran the program, as QEMU is missing",
                 fmt::format("Without QEMU, nothing executed the target's program, checked its "
                             "outputs, or counted its instructions and stack. To install it, run "
                             "`{}`.",
                             execution.install_command()));
    } else if (execution.driver() == "host" && report_.memory().has_npu()) {
      leave_open("outputs computed on the host; no NPU ran the program",
                 fmt::format("Nothing executed the NPU's program that Vela made. To check it, "
                             "connect a worker, and add {}.",
                             option_ref("require-target")));
    } else if (execution.driver() == "host") {
      leave_open("outputs computed on the host; no target ran the program",
                 fmt::format("Only the host evaluator runs {}, so no runtime has loaded model.pte.",
                             report_.target()));
    } else if (!report_.has_output_check() && report_.has_accuracy()) {
      words_.push_back(fmt::format("ran on {}, outputs as expected", runner));
    } else if (!report_.has_output_check()) {
      leave_open(fmt::format("ran on {}, outputs not checked", runner),
                 fmt::format("Nothing says what the outputs of a finished program should be. Give "
                             "its source model instead, or add {}.",
                             option_ref("expect", "FILE.npz")));
    } else if (report_.output_check().passed()) {
      words_.push_back(fmt::format("ran on {}, outputs checked", runner));
      const bool ran_some =
          execution.target_calls() > 0 && execution.target_calls() < execution.calls();
      verdict_.add_checked(
          fmt::format("The outputs on {} match the host evaluator's, in {}{}.", runner,
                      ran_some ? fmt::format("the first {} of ", execution.target_calls()) : "",
                      counted(execution.calls(), "call")));
    }
  }

  void review_path() {
    const auto limits_time = [](const v1::BudgetVerdict& budget) {
      return budget.name() == "cycles" || budget.name() == "instructions" ||
             budget.name() == "latency";
    };
    const auto skipped = std::ranges::count_if(
        report_.profile().layers(),
        [](const v1::Layer& layer) { return layer.has_runs() && layer.runs() == 0; });
    if (skipped == 0 || std::ranges::none_of(report_.budgets(), limits_time)) return;
    leave_open("timed on one path",
               fmt::format("The timed call skipped {}, so another path may miss the budget. Put "
                           "the slowest input first in {}.",
                           counted(skipped, "layer"), option_ref("input", "FILE.npz")));
  }

  void review_methods() {
    if (!report_.has_output_check()) return;
    for (const v1::Method& method : report_.methods()) {
      if (method.target_calls() > 0) continue;
      leave_open(
          "not all methods checked",
          method.calls() == 0
              ? fmt::format("No call was to the method {}. Name it in the array `calls` of {}.",
                            method.name(), option_ref("input", "FILE.npz"))
              : fmt::format("The target stopped before the first call to {}. Raise {}.",
                            method.name(), option_ref("target-calls")));
    }
  }

  void review_memory() {
    for (const v1::Figure& counter : report_.profile().counters()) {
      if (counter.name() != "unwritten_bytes_read" || counter.value() == 0) continue;
      leave_open("read unwritten memory",
                 fmt::format("The program read {} that nothing had written, so a chip may give "
                             "other outputs.",
                             counted(counter.value(), "byte")));
    }
  }

  void review_inputs() {
    if (!report_.execution().seeded_inputs()) return;
    leave_open(
        "seeded inputs only",
        fmt::format(
            "The inputs were seeded noise, which says little of real data. Give yours with {}.",
            option_ref("input", "FILE.npz")));
  }

  void review_compiler() {
    if (!report_.compiler_check().passed()) return;
    verdict_.add_checked(fmt::format(
        "The compiled program matches {}, in {}.",
        report_.has_quantization() ? "the quantizer's graph" : "the model as it was imported",
        counted(report_.compiler_check().calls(), "call")));
  }

  void review_calibration() {
    if (report_.quantization().random_calibration()) {
      leave_open("calibrated on random data",
                 fmt::format("The ranges come from noise, so only speed and memory hold. Give real "
                             "samples with {}.",
                             option_ref("calibration", "FILE.npz")));
    } else if (report_.quantization().constant_calibration()) {
      leave_open("calibrated on constant data",
                 "The calibration samples do not vary, so the ranges suit no other input. Give "
                 "samples that are typical of real use.");
    }
  }

  void review_accuracy() {
    const v1::Accuracy& accuracy = report_.accuracy();
    const auto& outputs = accuracy.outputs();
    const auto has_objection = [](const v1::OutputAccuracy& output) {
      return !output.shortfall().empty() || !output.doubt().empty();
    };
    if (const auto suspect = std::ranges::find_if(outputs, has_objection);
        suspect != outputs.end()) {
      if (suspect->doubt().empty() || report_.failure().kind() == v1::Failure::INACCURATE) return;
      std::string sentences = "The output " + inaccuracy_text(accuracy, *suspect);
      if (!sentences.ends_with('.')) sentences += '.';
      if (!accuracy.remedy().empty()) sentences += ' ' + accuracy.remedy();
      leave_open("accuracy in doubt", std::move(sentences));
      return;
    }
    if (outputs.empty() || report_.quantization().random_calibration()) return;
    const v1::OutputAccuracy& least =
        *std::ranges::min_element(outputs, {}, &v1::OutputAccuracy::sqnr_db);
    const std::string channel = decibels_text(least.worst_channel().sqnr_db());
    verdict_.add_checked(
        fmt::format("Accuracy against {}, on {}: {}{}.", reference_text(accuracy),
                    data_text(accuracy), decibels_text(least.sqnr_db()),
                    least.has_worst_channel() ? "; worst channel " + channel : ""));
  }

  void review_labels() {
    const v1::Accuracy& accuracy = report_.accuracy();
    if (!accuracy.has_top1()) return;
    words_.push_back("top-1 " + share_text(accuracy.top1()));
  }

  const v1::Report& report_;
  v1::Verdict verdict_;
  std::vector<std::string> words_;
};

}  // namespace

v1::Verdict verdict_of(const v1::Report& report) { return Review(report).conclude(); }

std::string runner_of(const v1::Report& report) {
  const v1::Execution& execution = report.execution();
  if (execution.driver() == "host") return "the host evaluator";
  if (execution.driver() == "qemu") return "QEMU";
  if (execution.driver() == "ethos-u-emulator") return "the Ethos-U emulator";
  if (execution.driver() == "fvp") return "Arm's FVP";
  if (execution.device() == execution.driver()) return "a " + execution.driver();
  return fmt::format("the {} {}", execution.driver(), execution.device());
}

std::string data_text(const v1::Accuracy& accuracy) {
  const char* data = accuracy.data() == "inputs" ? "your inputs" : "the calibration data";
  return accuracy.calls() == 0 ? data
                               : fmt::format("{} of {}", counted(accuracy.calls(), "call"), data);
}

std::string reference_text(const v1::Accuracy& accuracy) {
  switch (accuracy.reference()) {
    case v1::Accuracy::EXPECTED: return "the expected outputs";
    case v1::Accuracy::DEQUANTIZED_GRAPH: return "the model's own graph in float";
    default: return "the float model";
  }
}

std::string inaccuracy_text(const v1::Accuracy& accuracy, const v1::OutputAccuracy& output) {
  std::string text = fmt::format("{} {} (against {}, on {})", output.name(),
                                 output.shortfall().empty() ? output.doubt() : output.shortfall(),
                                 reference_text(accuracy), data_text(accuracy));
  if (accuracy.has_worst_layer() && std::cmp_less(accuracy.worst_layer(), accuracy.layers_size())) {
    const v1::LayerAccuracy& layer = accuracy.layers(static_cast<int>(accuracy.worst_layer()));
    text += "; most is lost in " + layer_name(layer.origin());
  }
  return accuracy.cause().empty() ? text : text + ". " + accuracy.cause();
}

}  // namespace paddock::reports
