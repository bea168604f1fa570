#include "client/cli/accuracy_text.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "client/cli/figures.h"
#include "client/cli/table.h"
#include "report/figures.h"
#include "report/headline.h"

namespace paddock::cli {
namespace {

// Longer lists are left to report.json.
constexpr int kMaxAccuracyRows = 12;
constexpr double kFullBarDb = 60;
constexpr std::size_t kSqnrBarWidth = 12;

std::string channel_text(const v1::OutputAccuracy& output) {
  if (!output.has_worst_channel()) return "";
  const v1::ChannelAccuracy& channel = output.worst_channel();
  return fmt::format("{} at {} of axis {}", reports::decibels_text(channel.sqnr_db()),
                     channel.index(), channel.axis());
}

std::string outputs_text(const v1::Accuracy& accuracy, const Palette& palette) {
  if (accuracy.outputs().empty()) return "";
  Table table("<>>>>>><",
              {"Output", "SQNR", "Floor", "Worst channel", "Equal", "Cosine", "Largest error", ""});
  for (const v1::OutputAccuracy& output : accuracy.outputs()) {
    table.add({output.name(),
               {reports::decibels_text(output.sqnr_db()), Style::Bold},
               output.has_floor_db() ? fmt::format("{:g} dB", output.floor_db()) : "",
               channel_text(output),
               output.has_equal() ? reports::share_text(output.equal()) : "",
               fmt::format("{:.5f}", output.cosine()),
               fmt::format("{:.3g}", output.max_error()),
               output.shortfall().empty()
                   ? Cell(output.doubt().empty() ? "" : "in doubt", Style::Yellow)
                   : Cell("fails", Style::Red)});
  }
  return palette.heading("Accuracy",
                         fmt::format("against {}, on {}", reports::reference_text(accuracy),
                                     reports::data_text(accuracy))) +
         table.render(palette);
}

std::string top1_text(const v1::Accuracy& accuracy, const Palette& palette) {
  if (!accuracy.has_top1() && !accuracy.has_top1_agreement()) return "";
  Table table("<><");
  const auto add = [&](const char* name, double share, std::string meaning) {
    table.add({name, {reports::share_text(share), Style::Bold}, {std::move(meaning), Style::Dim}});
  };
  if (accuracy.has_top1()) add("Top-1", accuracy.top1(), "answers that are the expected class");
  if (accuracy.has_float_top1())
    add("Top-1 in float", accuracy.float_top1(), "the same for the model in float");
  if (accuracy.has_top1_agreement()) {
    add("Top-1 agreement", accuracy.top1_agreement(),
        "answers that are those of " + reports::reference_text(accuracy));
  }
  return palette.heading("Answers", "on " + reports::data_text(accuracy)) + table.render(palette);
}

std::string method_text(const v1::Quantization& quantization) {
  const std::uint32_t used = quantization.samples() - quantization.held_out_samples();
  std::string text =
      fmt::format("{} ranges from {} {}sample{}", quantization.ranges(), grouped(used),
                  quantization.random_calibration() ? "random " : "", used == 1 ? "" : "s");
  if (const std::uint32_t held_out = quantization.held_out_samples())
    text += fmt::format(", {} more held out", grouped(held_out));
  if (const int widened = quantization.int16_layers_size())
    text += fmt::format("; {} widened to int16", widened);
  if (const int narrowed = quantization.int4_layers_size())
    text += fmt::format("; {} with int4 weights", narrowed);
  if (const int floats = quantization.float_layers_size())
    text += fmt::format("; {} in float", floats);
  return text;
}

// In a long model, those around the one that loses the most.
std::string layers_text(const v1::Report& report, const Palette& palette) {
  const v1::Accuracy& accuracy = report.accuracy();
  const int count = accuracy.layers_size();
  if (count == 0) return "";
  const int worst = accuracy.has_worst_layer() ? static_cast<int>(accuracy.worst_layer()) : -1;
  const int shown = std::min(count, kMaxAccuracyRows);
  const int first = std::clamp(worst - shown / 2, 0, count - shown);

  Table table("<<<><>><<",
              {"Module", "Operator", "Type", "SQNR", "", "Alone", "Clipped", "Source", ""});
  for (int i = first; i < first + shown; ++i) {
    const v1::LayerAccuracy& layer = accuracy.layers(i);
    const auto filled = static_cast<std::uint64_t>(std::clamp(layer.sqnr_db(), 0.0, kFullBarDb));
    table.add({reports::layer_name(layer.origin()),
               layer.op(),
               layer.dtype(),
               reports::decibels_text(layer.sqnr_db()),
               {bar(filled, static_cast<std::uint64_t>(kFullBarDb), kSqnrBarWidth), Style::Cyan},
               reports::decibels_text(layer.own_sqnr_db()),
               fmt::format("{:.2f}%", 100 * layer.clipped()),
               {source_line(layer.origin()), Style::Dim},
               {i == worst ? "loses the most" : "", Style::Yellow}});
  }
  std::string text = palette.heading("Quantized layers", method_text(report.quantization())) +
                     table.render(palette);
  if (shown < count) {
    text += palette.paragraph(
        Style::Dim, fmt::format("Layers {} to {} of {}; report.json has them all.", first + 1,
                                first + shown, count));
  }
  return text;
}

}  // namespace

std::string accuracy_text(const v1::Report& report, const Palette& palette) {
  if (!report.has_accuracy()) return "";
  return outputs_text(report.accuracy(), palette) + top1_text(report.accuracy(), palette) +
         layers_text(report, palette);
}

}  // namespace paddock::cli
