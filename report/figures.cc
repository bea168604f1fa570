#include "report/figures.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/support/text.h"

namespace paddock::reports {
namespace {

constexpr double kNanosecondsPerMillisecond = 1e6;
constexpr std::size_t kShortCommit = 7;
constexpr std::uint32_t kSlowMemId = 1;
constexpr std::uint32_t kFastMemId = 3;

Figure figure_if(bool present, std::string_view name, std::uint64_t value) {
  return {std::string(name), present ? std::optional(value) : std::nullopt};
}

}  // namespace

std::vector<Figure> totals_of(const v1::Report& report) {
  const v1::Profile& profile = report.profile();
  const v1::Memory& memory = report.memory();
  return {figure_if(profile.has_cycles(), kCycles, profile.cycles()),
          figure_if(profile.has_instructions(), kInstructions, profile.instructions()),
          figure_if(profile.has_milliseconds(), kLatency,
                    std::llround(profile.milliseconds() * kNanosecondsPerMillisecond)),
          figure_if(memory.has_flash_bytes(), kFlash, memory.flash_bytes()),
          figure_if(memory.has_stack_bytes(), kStack, memory.stack_bytes())};
}

std::vector<Figure> regions_of(const v1::Report& report) {
  const v1::Memory& memory = report.memory();
  std::vector<Figure> figures;
  for (const v1::Region& region : memory.regions()) {
    figures.push_back({region.name(), region.used_bytes()});
  }
  if (memory.has_npu()) {
    figures.push_back({"npu_scratch", memory.npu().scratch_bytes()});
    figures.push_back({"npu_fast_scratch", memory.npu().fast_scratch_bytes()});
  }
  return figures;
}

std::uint64_t npu_scratch_in(const v1::Region& region, const v1::Memory& memory) {
  if (region.mem_id() == kSlowMemId) return memory.npu().scratch_bytes();
  return region.mem_id() == kFastMemId ? memory.npu().fast_scratch_bytes() : 0;
}

std::vector<Figure> shares_of(const v1::Report& report) {
  const v1::Accuracy& accuracy = report.accuracy();
  return {figure_if(accuracy.has_top1(), kTop1, std::llround(accuracy.top1() * kMillionths)),
          figure_if(accuracy.has_top1_agreement(), kTop1Agreement,
                    std::llround(accuracy.top1_agreement() * kMillionths))};
}

v1::Summary summarize(const v1::Report& report) {
  const v1::Profile& profile = report.profile();
  v1::Summary summary;
  summary.set_target(report.target());
  if (profile.has_cycles()) summary.set_cycles(profile.cycles());
  summary.set_cycle_source(profile.cycle_source());
  if (profile.has_cycle_error()) summary.set_cycle_error(profile.cycle_error());
  if (profile.has_timing_model()) summary.set_timing_model(profile.timing_model());
  summary.set_partial_cycles(profile.has_cycles() && !profile.complete());
  if (profile.has_instructions()) summary.set_instructions(profile.instructions());
  if (profile.has_milliseconds()) summary.set_milliseconds(profile.milliseconds());
  if (report.memory().has_flash_bytes()) summary.set_flash_bytes(report.memory().flash_bytes());
  for (const auto& [name, bytes] : regions_of(report)) {
    if (bytes == 0U) continue;
    v1::Figure& region = *summary.add_regions();
    region.set_name(name);
    region.set_value(*bytes);
  }
  for (const v1::OutputAccuracy& output : report.accuracy().outputs()) {
    if (!summary.has_sqnr_db() || output.sqnr_db() < summary.sqnr_db()) {
      summary.set_sqnr_db(output.sqnr_db());
    }
  }
  const v1::Accuracy& accuracy = report.accuracy();
  summary.set_accuracy_data(accuracy.data());
  if (accuracy.has_top1()) summary.set_top1(accuracy.top1());
  if (accuracy.has_top1_agreement()) summary.set_top1_agreement(accuracy.top1_agreement());
  summary.set_status(report.verdict().status());
  summary.set_headline(report.verdict().headline());
  *summary.mutable_budgets() = report.budgets();
  summary.set_baseline(report.baseline().outcome());
  const v1::Comparison& comparison = report.baseline().comparison();
  for (const auto* changes : {&comparison.totals(), &comparison.regions()}) {
    for (const v1::Change& change : *changes) {
      if (change.regressed()) summary.add_regressed(change.name());
    }
  }
  return summary;
}

bool is_of_program(const v1::Report& report) {
  return report.has_profile() && !report.has_memory() && report.outputs().empty();
}

bool is_exceeded(const v1::BudgetVerdict& budget) {
  if (!is_share(budget.name())) return budget.actual() > budget.limit();
  return budget.has_actual() && budget.actual() < budget.limit();
}

std::string failure_name(v1::Failure::Kind kind, const v1::Report& report) {
  const bool is_unchecked =
      kind == v1::Failure::OVER_BUDGET && std::ranges::none_of(report.budgets(), is_exceeded);
  return is_unchecked ? "BUDGET_NOT_CHECKED" : v1::Failure::Kind_Name(kind);
}

bool is_timed(std::string_view figure) { return figure == kCycles || figure == kLatency; }

bool is_share(std::string_view figure) { return figure == kTop1 || figure == kTop1Agreement; }

std::string amount_text(std::string_view figure, std::uint64_t value) {
  if (is_share(figure)) return share_text(static_cast<double>(value) / kMillionths);
  if (figure == kCycles || figure == kInstructions) return grouped(value);
  if (figure != kLatency) return grouped(value) + " B";
  if (value < 1000) return fmt::format("{} ns", value);
  return fmt::format("{:.3f} ms", static_cast<double>(value) / kNanosecondsPerMillisecond);
}

std::string percent_text(double fraction) { return fmt::format("{:g}%", 100 * fraction); }

std::string share_text(double share) {
  return fmt::format("{:.{}g}%", 100 * share, share > 0.9999 ? 6 : 4);
}

std::string decibels_text(double sqnr_db) {
  constexpr double kNoErrorDb = 200;
  return sqnr_db >= kNoErrorDb ? "exact" : fmt::format("{:.1f} dB", sqnr_db);
}

std::string growth_text(const v1::Change& change) {
  if (change.before() == 0 || !change.has_after()) return "";
  const auto before = static_cast<double>(change.before());
  const double percent = 100 * (static_cast<double>(change.after()) - before) / before;
  // A change that is real must not read as +0.0%.
  const bool slight = percent != 0 && std::abs(percent) < 0.1;
  return slight ? fmt::format("{:+.1g}%", percent) : fmt::format("{:+.1f}%", percent);
}

std::string short_commit(const v1::Source& source) {
  const std::string& commit = source.commit();
  const bool is_hash = commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? commit.substr(0, kShortCommit) : commit;
}

std::string layer_name(const v1::Origin& origin) {
  if (!origin.module().empty()) return origin.module();
  return origin.node().empty() ? "(model)" : origin.node();
}

}  // namespace paddock::reports
