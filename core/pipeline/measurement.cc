#include "core/pipeline/measurement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "core/eval/evaluator.h"
#include "core/eval/tolerance.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock {
namespace {

using accuracy::Arithmetic;
using Tensors = std::vector<ir::Tensor>;

constexpr std::size_t kEnoughCalls = 8;

bool rounds_coarsely(ir::Value node) {
  return is_any(node, {&tosa::kRescale, &tosa::kTable, &boundary::kQuantize}) ||
         node.dtype() == ir::Dtype::Float16 || node.dtype() == ir::Dtype::Bfloat16;
}

// A quantized model gives finite outputs for these, but its float form would not.
bool holds_nan_or_infinity(const Array& array) { return first_non_number(array).has_value(); }

// Each input is the same in every sample, or each sample of it is one value throughout.
bool is_constant(const UserCalls& calls) {
  const auto samples = std::views::iota(std::size_t{0}, calls.size()) |
                       std::views::transform([&](std::size_t call) { return calls[call]; });
  for (std::size_t i = 0; !samples.empty() && i < calls[0].size(); ++i) {
    const std::vector<double> first = calls[0][i].reals();
    const auto repeats_first = [&](const Tensors& sample) { return sample[i].reals() == first; };
    const auto is_flat = [&](const Tensors& sample) {
      const std::vector<double> values = sample[i].reals();
      return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
    };
    const bool repeats = samples.size() > 1 && std::ranges::all_of(samples, repeats_first);
    const bool could_vary = first.size() > 1 || samples.size() == 1;
    if (!repeats && !(could_vary && std::ranges::all_of(samples, is_flat))) return false;
  }
  return !samples.empty();
}

// An autoencoder's or a filter's output is a long vector too, but holds no scores.
bool maps_a_signal_to_its_like(const Signature& signature) {
  constexpr std::int64_t kShortestSignal = 32;
  const ir::Type& output = signature.outputs.front().type;
  return output.elements() >= kShortestSignal &&
         std::ranges::any_of(signature.inputs, [&](const TensorSpec& input) {
           return input.type.shape == output.shape;
         });
}

accuracy::Labels labels_in(const Arrays& given, const Signature& signature, std::int64_t calls) {
  try {
    if (calls == 0) {
      throw bad_input("labels mean nothing without their inputs")
          .remedy(fmt::format("Give those with {}.", option_ref("input", "FILE.npz")));
    }
    if (given.size() > 1) {
      throw bad_input("the file holds {} arrays", given.size())
          .remedy("Save the labels alone, with numpy.save.");
    }
    std::vector<ir::Type> outputs;
    for (const TensorSpec& output : signature.outputs) outputs.push_back(output.type);
    return accuracy::read_labels(given.front().whole(), outputs, calls);
  } catch (Error& error) {
    throw std::move(error).at("the expected classes");
  }
}

Tensors in_logical_order(Tensors outputs, const Signature& signature) {
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = outputs[i].permuted(ir::inverse_permutation(signature.outputs[i].dim_order));
  return outputs;
}

// Returns `actual`, with each element that is within the tolerance replaced by the expected one.
ir::Tensor excused(const ir::Tensor& actual, const ir::Tensor& expected,
                   const ir::Tensor& tolerance) {
  std::vector<double> values = actual.reals();
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    if (std::abs(values[i] - expected.real_at(i)) <= tolerance.real_at(i))
      values[i] = expected.real_at(i);
  }
  return ir::Tensor::from_reals(actual.dtype(), actual.shape(), values);
}

}  // namespace

AccuracyEvaluator::AccuracyEvaluator(const ir::Graph& imported, const Signature& signature,
                                     const quantize::Options& options, const UserData& data,
                                     const JobData& read)
    : signature_(signature),
      methods_(read.methods),
      on_inputs_(!data.inputs.empty()),
      constant_calibration_(is_constant(read.samples)),
      calls_(read.inputs),
      expected_(read.expected) {
  const bool came_quantized = quantize::is_quantized(imported);
  const bool is_rounded = came_quantized || !read.samples.empty() ||
                          std::ranges::any_of(imported.nodes(), rounds_coarsely);
  standard_ = {
      .arithmetic = is_rounded ? Arithmetic::Quantized : Arithmetic::Float,
      .min_sqnr_db = options.min_sqnr_db,
      .against_expected = !data.expected.empty(),
      .against_estimate = came_quantized && data.expected.empty() && calls_.size() < kEnoughCalls};
  // Random calibration is for speed and memory, unless the user asks about accuracy as well.
  is_judged_ = !options.random_calibration || standard_.min_sqnr_db || standard_.against_expected;

  if (came_quantized && on_inputs_ && std::ranges::none_of(data.inputs, holds_nan_or_infinity))
    dequantized_.emplace(imported);
  if (dequantized_) float_model_ = dequantized_->lowered();
  if (!data.expected_classes.empty()) {
    labels_ = methods_.empty() ? labels_in(data.expected_classes, signature, std::ssize(calls_))
                               : labels_in(data.expected_classes, methods_[0].signature,
                                           std::ranges::count(read.sequence, 0));
  }
  if (standard_.min_sqnr_db && read.samples.empty() &&
      reference() == Measurement::Reference::None) {
    throw bad_input("{} has nothing to compare the outputs with", option_ref("min-sqnr"))
        .remedy(came_quantized && !on_inputs_
                    ? fmt::format("Add {}.", option_ref("input", "FILE.npz"))
                    : fmt::format("Add {}, or quantize a float model with {}.",
                                  option_ref("expect", "FILE.npz"), option_ref("calibration")));
  }
}

void AccuracyEvaluator::take_float_model(const ir::Graph& graph, Calls samples) {
  if (!dequantized_) float_model_ = for_the_host(graph);
  if (!on_inputs_) calls_ = UserCalls(std::move(samples));
}

Measurement::Reference AccuracyEvaluator::reference() const {
  using enum Measurement::Reference;
  if (!expected_.empty()) return Expected;
  if (dequantized_) return DequantizedGraph;
  return float_model_ ? FloatGraph : None;
}

std::vector<bool> AccuracyEvaluator::outputs_given_by(std::size_t call) const {
  if (methods_.empty()) return {};
  const auto [first, count] = methods_.outputs(methods_.method_of(calls_[call]));
  std::vector<bool> are_given(signature_.outputs.size());
  std::fill_n(are_given.begin() + first, count, true);
  return are_given;
}

void AccuracyEvaluator::add(std::size_t call, const CallResult& result) {
  if (!has_reference()) return;
  if (!assessment_)
    assessment_.emplace(is_judged_ ? std::optional(standard_) : std::nullopt, labels_);
  assessment_->add({in_logical_order(result.program, signature_),
                    in_logical_order(result.reference, signature_),
                    in_logical_order(expected_.empty() ? Tensors{} : expected_[call], signature_),
                    outputs_given_by(call)});
}

// The expected outputs come from another order of sums, which a norm of constant rows or a near tie
// magnifies. This takes many runs of each call, so it stops as soon as the answer is no.
bool AccuracyEvaluator::rounding_explains_errors(const ir::Graph& program) const {
  constexpr std::size_t kCallsAtOnce = 8;
  const std::size_t step = program.states().empty() ? kCallsAtOnce : calls_.size();
  eval::Evaluator evaluator(program);
  accuracy::Assessment lenient(standard_, std::nullopt);
  for (std::size_t first = 0; first < calls_.size() && !lenient.fails(); first += step) {
    Calls inputs;
    for (std::size_t call = first; call < std::min(first + step, calls_.size()); ++call)
      inputs.push_back(calls_[call]);
    const Calls tolerances = tolerances_for(program, Runtime::None, inputs);
    if (tolerances.empty()) return false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Tensors expected = expected_[first + i];
      Tensors outputs = evaluator.run(inputs[i]);
      for (std::size_t at = 0; at < outputs.size(); ++at)
        outputs[at] = excused(outputs[at], expected[at], tolerances[i][at]);
      lenient.add({.program = in_logical_order(outputs, signature_),
                   .expected = in_logical_order(expected, signature_),
                   .are_given = outputs_given_by(first + i)});
    }
  }
  return !lenient.fails();
}

std::optional<Measurement> AccuracyEvaluator::conclude(const ir::Graph& program) const {
  if (!assessment_) return std::nullopt;
  Measurement result{.reference = reference(),
                     .on_inputs = on_inputs_,
                     .program_is_float = standard_.arithmetic == Arithmetic::Float,
                     .constant_calibration = constant_calibration_,
                     .assessment = *assessment_};
  if (result.program_is_float && !standard_.min_sqnr_db && assessment_->fails() &&
      rounding_explains_errors(program))
    result.assessment.excuse_as_rounding();
  result.top1_agreement = result.assessment.comparison().top1_agreement();
  if (result.top1_agreement && !labels_ && maps_a_signal_to_its_like(signature_))
    result.top1_agreement.reset();
  result.diagnosis = result.assessment.blame_expected_outputs();
  if (dequantized_ && result.diagnosis.cause.empty() && result.assessment.suspect())
    result.diagnosis = dequantized_->diagnose(calls_);
  return result;
}

}  // namespace paddock
