// The accuracy of the compiled program, against the best reference that the job has.
#pragma once

#include <cstdint>
#include <optional>

#include "core/accuracy/assessment.h"
#include "core/data/bulk.h"
#include "core/pipeline/dequantized.h"
#include "core/pipeline/job_data.h"

namespace paddock {

struct Measurement {
  enum class Reference : std::uint8_t { None, FloatGraph, DequantizedGraph, Expected };

  Reference reference = Reference::None;
  bool on_inputs = false;  // Otherwise on calibration samples.
  bool program_is_float = false;
  bool constant_calibration = false;
  accuracy::Assessment assessment;
  std::optional<double> top1_agreement;  // If the model is a classifier.
  // Empty where the quantizer is the one to explain a loss.
  accuracy::Diagnosis diagnosis;
};

class AccuracyEvaluator {
 public:
  // Reads the labels now, so that a mistake in them is refused before the long work. `signature`
  // has the model's own dtypes, and `read` is what has been read of `data`. Throws BadInput.
  AccuracyEvaluator(const ir::Graph& imported, const Signature& signature,
                    const quantize::Options& options, const UserData& data, const JobData& read);

  // For a model that Paddock quantizes: its folded graph, and the calls for a job without inputs.
  void take_float_model(const ir::Graph& graph, Calls samples);

  // Labels count as a reference.
  bool has_reference() const { return labels_ || reference() != Measurement::Reference::None; }
  const UserCalls& calls() const { return calls_; }
  const ir::Graph* float_model() const { return float_model_ ? &*float_model_ : nullptr; }

  // Takes what the program and the float model make of each of the calls, in order.
  void add(std::size_t call, const CallResult& result);
  // Absent if there is nothing to compare with.
  std::optional<Measurement> conclude(const ir::Graph& program) const;

 private:
  Measurement::Reference reference() const;
  bool rounding_explains_errors(const ir::Graph& program) const;
  // Which outputs belong to the method that the call is to. Empty if there is only one.
  std::vector<bool> outputs_given_by(std::size_t call) const;

  Signature signature_;
  Methods methods_;
  accuracy::Standard standard_;
  bool is_judged_ = true;
  bool on_inputs_ = false;
  bool constant_calibration_ = false;
  UserCalls calls_;
  UserCalls expected_;
  std::optional<accuracy::Labels> labels_;
  std::optional<DequantizedModel> dequantized_;
  std::optional<ir::Graph> float_model_;
  std::optional<accuracy::Assessment> assessment_;
};

}  // namespace paddock
