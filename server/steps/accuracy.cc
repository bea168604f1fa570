#include "server/steps/accuracy.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "core/support/strings.h"
#include "server/steps/report.h"

namespace paddock::server {
namespace {

v1::Quantization to_message(const quantize::Summary& summary, const quantize::Options& options) {
  v1::Quantization message;
  message.set_samples(static_cast<std::uint32_t>(summary.samples));
  message.set_random_calibration(options.random_calibration);
  message.set_ranges(options.ranges == quantize::Ranges::MinMax ? "min-max" : "histogram");
  for (const ir::Origin& origin : summary.int16_layers)
    *message.add_int16_layers() = describe(origin);
  for (const ir::Origin& origin : summary.float_layers)
    *message.add_float_layers() = describe(origin);
  for (const ir::Origin& origin : summary.int4_layers)
    *message.add_int4_layers() = describe(origin);
  if (summary.sqnr_db_with_int8_weights)
    message.set_sqnr_db_with_int8_weights(*summary.sqnr_db_with_int8_weights);
  message.set_held_out_samples(static_cast<std::uint32_t>(summary.held_out));
  if (summary.float_gain) {
    message.set_sqnr_db_with_float(summary.float_gain->sqnr_db_with);
    message.set_sqnr_db_without_float(summary.float_gain->sqnr_db_without);
  }
  return message;
}

v1::Accuracy::Reference to_message(Measurement::Reference reference) {
  switch (reference) {
    case Measurement::Reference::FloatGraph: return v1::Accuracy::FLOAT_GRAPH;
    case Measurement::Reference::DequantizedGraph: return v1::Accuracy::DEQUANTIZED_GRAPH;
    case Measurement::Reference::Expected: return v1::Accuracy::EXPECTED;
    case Measurement::Reference::None: break;
  }
  return v1::Accuracy::REFERENCE_UNSPECIFIED;
}

v1::OutputAccuracy to_message(const accuracy::OutputComparison& output,
                              const accuracy::Judgement& judgement) {
  v1::OutputAccuracy message;
  message.set_sqnr_db(output.whole().sqnr_db());
  message.set_cosine(output.whole().cosine());
  message.set_max_error(output.whole().max_error());
  if (!is_float(output.dtype())) message.set_equal(output.whole().equal_share());
  if (const std::optional<accuracy::Channel> channel = output.worst_channel()) {
    v1::ChannelAccuracy& worst = *message.mutable_worst_channel();
    worst.set_axis(static_cast<std::uint32_t>(channel->axis));
    worst.set_index(static_cast<std::uint32_t>(channel->index));
    worst.set_sqnr_db(channel->sqnr_db);
  }
  if (judgement.floor_db) message.set_floor_db(*judgement.floor_db);
  message.set_shortfall(judgement.shortfall);
  message.set_doubt(judgement.doubt);
  return message;
}

// A model that picks the class itself may give any number. One that is negative or too large is
// a wrong answer with no cell.
v1::Confusion to_message(const accuracy::Answers& answers) {
  v1::Confusion message;
  std::int64_t classes = answers.form().classes().value_or(0);
  for (const auto& [pair, count] : answers.confusion().counts) {
    const auto [expected, predicted] = pair;
    if (predicted < 0 || predicted >= std::numeric_limits<std::int32_t>::max()) continue;
    classes = std::max({classes, expected + 1, predicted + 1});
    v1::Confusion::Cell& cell = *message.add_cells();
    cell.set_expected(static_cast<std::uint32_t>(expected));
    cell.set_predicted(static_cast<std::uint32_t>(predicted));
    cell.set_calls(static_cast<std::uint32_t>(count));
  }
  message.set_classes(static_cast<std::uint32_t>(classes));
  return message;
}

void add_outputs(v1::Accuracy& message, const Measurement& measurement,
                 const std::vector<TensorSpec>& outputs) {
  const accuracy::Assessment& assessment = measurement.assessment;
  message.set_reference(to_message(measurement.reference));
  message.set_data(measurement.on_inputs ? "inputs" : "calibration");
  message.set_calls(static_cast<std::uint32_t>(assessment.calls()));
  const std::vector<accuracy::Judgement> judgements = assessment.judgements();
  for (std::size_t i = 0; i < judgements.size(); ++i) {
    if (!assessment.comparison().outputs()[i].was_given()) continue;
    v1::OutputAccuracy& output = *message.add_outputs();
    output = to_message(assessment.comparison().outputs()[i], judgements[i]);
    output.set_name(outputs.at(i).name);
  }
  if (measurement.top1_agreement) message.set_top1_agreement(*measurement.top1_agreement);
}

void add_top1(v1::Accuracy& message, const Measurement& measurement) {
  const std::optional<accuracy::Answers>& answers = measurement.assessment.answers();
  if (!answers) return;
  message.set_top1(answers->confusion().right_share());
  *message.mutable_confusion() = to_message(*answers);
  const std::optional<accuracy::Answers>& in_float =
      measurement.program_is_float ? answers : measurement.assessment.float_answers();
  if (in_float) message.set_float_top1(in_float->confusion().right_share());
}

void add_layers(v1::Accuracy& message, const quantize::Accuracy& accuracy) {
  for (const auto& [origin, op, dtype, sqnr_db, clipped, own_sqnr_db] : accuracy.layers) {
    v1::LayerAccuracy& layer = *message.add_layers();
    *layer.mutable_origin() = describe(origin);
    layer.set_op(op);
    layer.set_dtype(std::string(ir::name_of(dtype)));
    layer.set_sqnr_db(sqnr_db);
    layer.set_clipped(clipped);
    layer.set_own_sqnr_db(own_sqnr_db);
  }
  if (accuracy.worst_layer)
    message.set_worst_layer(static_cast<std::uint32_t>(*accuracy.worst_layer));
  message.set_cause(accuracy.cause);
  message.set_remedy(accuracy.remedy);
  for (const auto& [name, value] : accuracy.remedy_options) {
    v1::OptionChange& change = *message.add_remedy_options();
    change.set_name(name);
    change.set_value(value);
  }
}

// It replaces the quantizer's explanation, as the fault then lies elsewhere.
void add_diagnosis(v1::Accuracy& message, const accuracy::Diagnosis& diagnosis) {
  if (diagnosis.cause.empty()) return;
  message.clear_worst_layer();
  message.clear_remedy_options();
  message.set_cause(diagnosis.cause);
  message.set_remedy(diagnosis.remedy);
}

}  // namespace

void add_accuracy(v1::Report& report, const Compilation& compilation,
                  const quantize::Options& options) {
  if (compilation.quantization) {
    *report.mutable_quantization() = to_message(*compilation.quantization, options);
    for (const ir::Origin& origin : compilation.quantization->detours) {
      report.add_notes(fmt::format(
          "No calibration sample takes the path to {}, so its ranges are those of samples that "
          "were sent along it. Add some that take it.",
          to_string(origin)));
    }
  }
  if (compilation.accuracy) add_layers(*report.mutable_accuracy(), *compilation.accuracy);
  if (const std::optional<Measurement>& measurement = compilation.measurement) {
    add_outputs(*report.mutable_accuracy(), *measurement, compilation.signature.outputs);
    add_top1(*report.mutable_accuracy(), *measurement);
    add_diagnosis(*report.mutable_accuracy(), measurement->diagnosis);
    if (measurement->constant_calibration)
      report.mutable_quantization()->set_constant_calibration(true);
  }
  if (const v1::Quantization& made = report.quantization(); made.has_sqnr_db_with_float()) {
    report.add_notes(fmt::format(
        "This target has no float, which costs accuracy: the least accurate output has {:.1f} dB, "
        "and would have {:.1f} dB with some layers in float.",
        made.sqnr_db_without_float(), made.sqnr_db_with_float()));
  }
  if (const v1::Quantization& made = report.quantization();
      made.has_sqnr_db_with_int8_weights() && !options.random_calibration) {
    report.add_notes(fmt::format(
        "With int4 weights in {}, the least accurate output has {:.1f} dB. With int8 it would "
        "have {:.1f} dB.",
        counted(made.int4_layers_size(), "layer"), compilation.accuracy->outputs.least_sqnr_db(),
        made.sqnr_db_with_int8_weights()));
  }
  if (options.random_calibration) {
    report.add_notes(
        "Calibrated on random data: speed and memory are right, but do not deploy this program. "
        "Its ranges do not suit real inputs.");
  }
}

}  // namespace paddock::server
