// All that a job finds out about accuracy, from one call at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/accuracy/comparison.h"
#include "core/accuracy/floors.h"
#include "core/accuracy/labels.h"

namespace paddock::accuracy {

// Whole sentences. Empty if there is nothing to explain.
struct Diagnosis {
  std::string cause;
  std::string remedy;
};

// A tensor for each output, in logical order. Either reference may be empty, for all calls.
struct CallOutputs {
  std::vector<ir::Tensor> program;
  std::vector<ir::Tensor> float_model;
  std::vector<ir::Tensor> expected;
  std::vector<bool> are_given;  // As for Comparison::add.
};

class Assessment {
 public:
  // With no standard, the figures are measured but not judged.
  Assessment(std::optional<Standard> standard, std::optional<Labels> labels);

  void add(const CallOutputs& call);

  std::int64_t calls() const { return calls_; }
  // The program against the expected outputs, or else against the float model.
  const Comparison& comparison() const { return comparison_; }
  // One for each output of the comparison.
  std::vector<Judgement> judgements() const;
  bool fails() const;
  // Turns failures into doubts, once float rounding has been found to explain them.
  void excuse_as_rounding() { is_rounding_ = true; }
  // The first output that fails, or else the first that is in doubt.
  std::optional<std::size_t> suspect() const;
  // Explains a loss that arises because the expected outputs are not what the model itself
  // computes. Empty in any other case.
  Diagnosis blame_expected_outputs() const;

  // Against the labels.
  const std::optional<Answers>& answers() const { return answers_; }
  const std::optional<Answers>& float_answers() const { return float_answers_; }

 private:
  std::optional<Standard> standard_;
  std::optional<Labels> labels_;
  std::int64_t calls_ = 0;
  std::int64_t labelled_calls_ = 0;
  bool is_rounding_ = false;
  Comparison comparison_;
  Comparison model_against_expected_;
  std::optional<Answers> answers_;
  std::optional<Answers> float_answers_;
};

}  // namespace paddock::accuracy
