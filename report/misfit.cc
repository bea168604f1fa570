#include "report/misfit.h"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "core/support/option_ref.h"
#include "report/figures.h"

namespace paddock::reports {
namespace {

constexpr int kMostRemedies = 5;

std::string occupant_line(const v1::Shortfall::Occupant& occupant) {
  const v1::Origin& origin = occupant.origin();
  return fmt::format(
      "\n  {:>10} B  {}{}{}", occupant.size_bytes(), occupant.name(),
      origin.module().empty() ? "" : " in " + origin.module(),
      origin.file().empty() ? "" : fmt::format(" ({}:{})", origin.file(), origin.line()));
}

std::string heading_of(const v1::Shortfall& shortfall, const v1::Report& report) {
  if (shortfall.memory() == kFlash)
    return report.memory().has_npu() ? "The largest, before Vela compresses them" : "The largest";
  if (!shortfall.has_peak_step()) return "In it";
  const v1::Layer& layer = report.profile().layers(static_cast<int>(shortfall.peak_step()));
  return fmt::format("Alive at the peak, step {} ({})", shortfall.peak_step(), layer.op());
}

std::string shortfall_text(const v1::Shortfall& shortfall, const v1::Report& report) {
  std::string text =
      fmt::format("{}{} is {} bytes short: it has {}, and the program needs {}",
                  shortfall.memory() == kFlash ? "" : "the region ", shortfall.memory(),
                  shortfall.needed_bytes() - shortfall.capacity_bytes(), shortfall.capacity_bytes(),
                  shortfall.needed_bytes());
  if (shortfall.largest().empty()) return text;
  text += '\n' + heading_of(shortfall, report) + ':';
  for (const v1::Shortfall::Occupant& each : shortfall.largest()) text += occupant_line(each);
  if (shortfall.others() > 0) text += fmt::format("\n  and {} smaller", shortfall.others());
  return text;
}

std::string remedy_line(const v1::Remedy& remedy) {
  std::vector<std::string> options;
  for (const v1::OptionChange& change : remedy.options()) {
    options.push_back((change.value().empty() ? "without " : "") +
                      option_ref(change.name(), change.value()));
  }
  std::string text =
      fmt::format("\n  {}: {} B of RAM", fmt::join(options, " "), remedy.ram_bytes());
  if (remedy.has_flash_bytes()) text += fmt::format(", {} B of flash", remedy.flash_bytes());
  if (remedy.has_sqnr_db()) text += ", " + decibels_text(remedy.sqnr_db());
  return remedy.fits() ? text : text + "; " + remedy.obstacle();
}

std::string advice_text(const v1::Report& report) {
  const v1::Misfit& misfit = report.misfit();
  std::string fitting;
  std::string failing;
  int fits = 0;
  for (const v1::Remedy& remedy : misfit.remedies()) {
    if (!remedy.fits()) failing += remedy_line(remedy);
    if (remedy.fits() && ++fits <= kMostRemedies) fitting += remedy_line(remedy);
  }
  if (fits > kMostRemedies)
    fitting += fmt::format("\n  and {} more, which the JSON has", fits - kMostRemedies);
  std::vector<std::string> parts;
  if (!fitting.empty()) parts.push_back("Paddock tried these, and each fits:" + fitting);
  if (!failing.empty()) parts.push_back("Paddock tried these, which are not enough:" + failing);
  if (fitting.empty())
    parts.emplace_back("Make the largest of those smaller, or choose a chip with more memory.");
  const bool lacks_flash = misfit.shortfalls().rbegin()->memory() == kFlash;
  const auto calibrates = [](const v1::Remedy& remedy) {
    return remedy.options(0).name() == "calibration";
  };
  if (std::ranges::any_of(misfit.remedies(), calibrates)) {
    parts.push_back(fmt::format("For a program to ship, give real samples with {}.",
                                option_ref("calibration", "FILE.npz")));
  } else if (lacks_flash && !report.has_quantization() && !misfit.remedies().empty()) {
    parts.push_back(fmt::format("From the float model, {} could make int4 weights.",
                                option_ref("weights", "auto")));
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

}  // namespace

v1::Failure failure_of_misfit(const v1::Report& report) {
  std::vector<std::string> causes;
  for (const v1::Shortfall& shortfall : report.misfit().shortfalls())
    causes.push_back(shortfall_text(shortfall, report));
  v1::Failure failure;
  failure.set_kind(v1::Failure::DOES_NOT_FIT);
  failure.set_cause(fmt::to_string(fmt::join(causes, "\nAlso, ")));
  failure.set_remedy(advice_text(report));
  return failure;
}

}  // namespace paddock::reports
