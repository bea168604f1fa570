#include "proto/reports/regression.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "proto/reports/compare.h"
#include "proto/reports/figures.h"

namespace paddock::reports {
namespace {

constexpr std::size_t kMostCulprits = 3;
// A layer is named if it grew by at least this share of what the worst one did.
constexpr double kCulpritShare = 0.1;

// A region that the baseline lacks held nothing, and any growth from nothing is too much.
bool outgrows(const v1::Change& change, double margin) {
  if (change.after() <= change.before()) return false;
  if (change.before() == 0) return true;
  const auto growth = static_cast<double>(change.after() - change.before());
  return growth / static_cast<double>(change.before()) > margin;
}

// A program with no operator on its NPU has no cycle count at all.
bool has_left_the_npu(const v1::Report& before, const v1::Report& after) {
  return before.memory().has_npu() && !after.profile().has_cycles() &&
         after.graph().fallback_ops_size() > before.graph().fallback_ops_size();
}

v1::Comparison compare_within(double margin, const v1::Report& before, const v1::Report& after) {
  v1::Comparison comparison = compare(before, after);
  // An operator that leaves the NPU also leaves the count, and must not pass for a saving.
  const bool lost_operators = uncounted_operators(after) > uncounted_operators(before) &&
                              before.profile().cycle_source() == after.profile().cycle_source();
  for (v1::Change& total : *comparison.mutable_totals()) {
    if (total.name() == kStack || !total.has_before()) continue;
    total.set_regressed(total.incomparable() ? lost_operators && total.name() == kCycles
                                             : outgrows(total, margin));
    if (total.name() == kCycles && has_left_the_npu(before, after)) {
      total.set_incomparable(true);
      total.set_regressed(true);
    }
  }
  for (v1::Change& region : *comparison.mutable_regions()) {
    region.set_regressed(outgrows(region, margin));
  }
  return comparison;
}

std::vector<v1::Change> figures_of(const v1::Comparison& comparison) {
  std::vector<v1::Change> figures(comparison.totals().begin(), comparison.totals().end());
  figures.insert(figures.end(), comparison.regions().begin(), comparison.regions().end());
  return figures;
}

bool are_all_accepted(const std::vector<v1::Change>& regressions, const v1::Report& report,
                      std::span<const v1::Report> accepted, double margin) {
  std::set<std::string> covered;
  for (const v1::Report& precedent : accepted) {
    for (const v1::Change& figure : figures_of(compare_within(margin, precedent, report))) {
      const bool compared = figure.has_before() && figure.has_after() && !figure.incomparable();
      if (compared && !figure.regressed()) covered.insert(figure.name());
    }
    if (!precedent.profile().has_cycles() && !report.profile().has_cycles()) {
      covered.emplace(kCycles);  // Both have left the NPU.
    }
  }
  return std::ranges::all_of(regressions,
                             [&](const v1::Change& each) { return covered.contains(each.name()); });
}

// How much each layer's share of a figure grew, by the layer's name.
using Growth = std::map<std::string, double>;

Growth growth_of_buffers(const std::string& region, const v1::Report& before,
                         const v1::Report& after) {
  Growth growth;
  for (const auto& [report, sign] : {std::pair(&after, 1.0), std::pair(&before, -1.0)}) {
    for (const v1::Buffer& buffer : report->memory().buffers()) {
      if (buffer.region() != region || buffer.origin().module().empty()) continue;
      growth[buffer.origin().module()] += sign * static_cast<double>(buffer.size_bytes());
    }
  }
  return growth;
}

Growth growth_of_layers(const v1::Comparison& comparison,
                        const v1::Change& (v1::LayerChange::*figure)() const) {
  Growth growth;
  for (const v1::LayerChange& layer : comparison.layers()) {
    const v1::Change& change = (layer.*figure)();
    if (change.incomparable()) continue;
    growth[layer_name(layer.origin())] +=
        static_cast<double>(change.after()) - static_cast<double>(change.before());
  }
  return growth;
}

std::vector<std::string> worst_of(const Growth& growth) {
  std::vector<std::pair<std::string, double>> ranked(growth.begin(), growth.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, double>::second);
  std::vector<std::string> names;
  for (const auto& [name, amount] : ranked) {
    if (amount <= 0 || amount < kCulpritShare * ranked.front().second) break;
    names.push_back(name);
    if (names.size() == kMostCulprits) break;
  }
  return names;
}

// Where a report does not split a figure by layer, the layers that do more work stand in.
std::vector<std::string> culprits(const std::string& figure, const v1::Comparison& comparison,
                                  const v1::Report& before, const v1::Report& after) {
  const std::vector<std::string> names = worst_of(
      is_timed(figure)          ? growth_of_layers(comparison, &v1::LayerChange::cycles)
      : figure == kInstructions ? growth_of_layers(comparison, &v1::LayerChange::instructions)
                                : growth_of_buffers(figure, before, after));
  return names.empty() ? worst_of(growth_of_layers(comparison, &v1::LayerChange::macs)) : names;
}

std::string describe_lost_operators(const v1::Report& before, const v1::Report& after) {
  Growth growth;
  for (const auto& [report, sign] : {std::pair(&after, 1.0), std::pair(&before, -1.0)}) {
    for (const v1::FallbackOp& fallback : report->graph().fallback_ops()) {
      growth[layer_name(fallback.origin())] += sign;
    }
  }
  const std::vector<std::string> layers = worst_of(growth);
  return fmt::format("more operators now run outside the cycle count{}{}",
                     layers.empty() ? "" : ", in ", fmt::join(layers, ", "));
}

std::string name_baseline(const v1::Baseline& rule, const v1::Report& baseline) {
  if (rule.has_report()) return rule.report().name();
  const std::string commit = short_commit(baseline.source());
  return commit.empty() ? rule.branch() : fmt::format("{} at {}", rule.branch(), commit);
}

// Tells the first figure in full, with the layers behind it, and lists the others.
std::string describe(const std::vector<v1::Change>& regressions, const v1::Comparison& comparison,
                     const v1::Report& before, const v1::Report& after) {
  if (std::ranges::any_of(regressions, &v1::Change::incomparable)) {
    return describe_lost_operators(before, after);
  }

  const v1::Change& first = regressions.front();
  std::string text =
      fmt::format("{} grew from {} to {}", first.name(), amount_text(first.name(), first.before()),
                  amount_text(first.name(), first.after()));
  if (first.before() != 0) text += fmt::format(" ({})", growth_text(first));
  const std::vector<std::string> layers = culprits(first.name(), comparison, before, after);
  if (!layers.empty()) text += fmt::format(", most of all in {}", fmt::join(layers, ", then "));

  std::vector<std::string> others;
  for (const v1::Change& other : std::span(regressions).subspan(1)) {
    others.push_back(other.name() + ' ' + (other.before() == 0 ? "from 0" : growth_text(other)));
  }
  if (!others.empty()) text += fmt::format("; also {}", fmt::join(others, ", "));
  return text;
}

}  // namespace

v1::BaselineVerdict judge_regression(const v1::Report& report, const v1::Report* baseline,
                                     std::span<const v1::Report> accepted,
                                     const v1::Baseline& rule) {
  const double margin = rule.max_regression();
  v1::BaselineVerdict verdict;
  verdict.set_max_regression(margin);
  if (baseline == nullptr) {
    verdict.set_outcome(v1::BaselineVerdict::NO_BASELINE);
    verdict.set_reason(fmt::format("there is no baseline yet: {} has no result for {} on {}",
                                   rule.branch(), report.model_name(), report.target()));
    return verdict;
  }
  const std::string name = name_baseline(rule, *baseline);
  if (baseline->target() != report.target()) {
    verdict.set_reason(fmt::format("the baseline {} is for {}, not {}", name, baseline->target(),
                                   report.target()));
    return verdict;
  }

  const v1::Comparison& comparison = *verdict.mutable_comparison() =
      compare_within(margin, *baseline, report);
  std::vector<v1::Change> regressions = figures_of(comparison);
  std::erase_if(regressions, std::not_fn(&v1::Change::regressed));

  std::string reason;
  if (regressions.empty()) {
    verdict.set_outcome(v1::BaselineVerdict::PASSED);
    reason = fmt::format("no figure is more than {} above {}", percent_text(margin), name);
  } else {
    const bool intended = rule.accept() || are_all_accepted(regressions, report, accepted, margin);
    verdict.set_outcome(intended ? v1::BaselineVerdict::ACCEPTED : v1::BaselineVerdict::REGRESSED);
    reason = fmt::format("{}more than {} above {}: {}", intended ? "accepted, though " : "",
                         percent_text(margin), name,
                         describe(regressions, comparison, *baseline, report));
  }
  if (!comparison.caveats().empty()) {
    reason += fmt::format(" (note that {})", fmt::join(comparison.caveats(), "; "));
  }
  verdict.set_reason(reason);
  return verdict;
}

}  // namespace paddock::reports
