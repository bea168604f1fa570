#include "core/accuracy/assessment.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "core/support/option_ref.h"

namespace paddock::accuracy {
namespace {

constexpr double kAlikeDb = 3;  // The model's own error is then half of the program's, or more.
constexpr double kLittleLeft = 0.05;

std::string guess_at_mistake(const Agreement& model) {
  const double beyond_a_factor = 1 - model.cosine() * model.cosine();
  if (beyond_a_factor < kLittleLeft * std::min(model.noise_to_signal(), 1.0) && model.gain() != 0)
    return fmt::format("They are about {:.3g} times the model's own.", 1 / model.gain());
  return "They are likely of other inputs, other preprocessing or other weights.";
}

}  // namespace

Assessment::Assessment(std::optional<Standard> standard, std::optional<Labels> labels)
    : standard_(standard), labels_(std::move(labels)) {}

void Assessment::add(const CallOutputs& call) {
  const std::vector<ir::Tensor>& reference =
      call.expected.empty() ? call.float_model : call.expected;
  if (!reference.empty()) comparison_.add(reference, call.program, call.are_given);
  if (!call.expected.empty() && !call.float_model.empty())
    model_against_expected_.add(call.expected, call.float_model, call.are_given);
  ++calls_;
  if (!labels_ || (!call.are_given.empty() && !call.are_given[labels_->output])) return;

  const auto count = [&](std::optional<Answers>& answers, const std::vector<ir::Tensor>& outputs) {
    if (outputs.empty()) return;
    if (!answers) answers.emplace(labels_->form);
    answers->add(labels_->of_call(labelled_calls_), outputs.at(labels_->output));
  };
  count(answers_, call.program);
  count(float_answers_, call.float_model);
  ++labelled_calls_;
}

std::vector<Judgement> Assessment::judgements() const {
  std::vector<Judgement> all;
  for (const OutputComparison& output : comparison_.outputs())
    all.push_back(standard_ && output.was_given() ? judge(output, *standard_) : Judgement{});
  for (Judgement& judgement : all) {
    if (!is_rounding_ || judgement.shortfall.empty()) continue;
    judgement.shortfall.clear();
    judgement.doubt = "depends much on the order of float sums, which explains all its differences";
  }
  return all;
}

bool Assessment::fails() const {
  return !std::ranges::all_of(judgements(), &std::string::empty, &Judgement::shortfall);
}

std::optional<std::size_t> Assessment::suspect() const {
  const std::vector<Judgement> all = judgements();
  for (const auto why_unsupported : {&Judgement::shortfall, &Judgement::doubt}) {
    const auto found = std::ranges::find_if_not(all, &std::string::empty, why_unsupported);
    if (found != all.end()) return found - all.begin();
  }
  return std::nullopt;
}

Diagnosis Assessment::blame_expected_outputs() const {
  const std::optional<std::size_t> index = suspect();
  if (!index || !standard_->against_expected || is_rounding_) return {};
  // If there is no float model, the program's own outputs stand for the model's.
  const OutputComparison& program = comparison_.outputs()[*index];
  const OutputComparison& model =
      model_against_expected_.calls() > 0 ? model_against_expected_.outputs()[*index] : program;

  const Standard by_default{.arithmetic = standard_->arithmetic, .against_expected = true};
  const double sqnr_db = model.whole().sqnr_db();
  if (std::abs(sqnr_db - program.whole().sqnr_db()) > kAlikeDb &&
      judge(model, by_default).shortfall.empty()) {
    return {};
  }
  return {
      fmt::format("No layer is at fault: the model itself disagrees with the expected outputs. {}",
                  guess_at_mistake(model.whole())),
      fmt::format("Compute {} from the exported model, in evaluation mode, on the arrays of {} in "
                  "their order.",
                  option_ref("expect"), option_ref("input"))};
}

}  // namespace paddock::accuracy
