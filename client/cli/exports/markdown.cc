// Users' text appears only in code spans and code blocks, where nothing is markup, a link or a
// mention.
#include <algorithm>
#include <cctype>

#include "client/cli/change_text.h"
#include "client/cli/command.h"
#include "client/cli/exports/exports.h"
#include "client/cli/figures.h"
#include "client/cli/overview.h"

namespace paddock::cli {
namespace {

constexpr std::size_t kBlockWidth = 100;

// A block does not wrap by itself, and is closed only by as long a fence as opened it.
std::string code_block(std::string_view text) {
  std::string body;
  for (const std::string& line : split(printable_lines(text), '\n')) {
    for (const std::string& part :
         line.size() > kBlockWidth ? wrapped(line, kBlockWidth) : Words{line}) {
      body += part + '\n';
    }
  }
  std::string fence = "```";
  while (body.contains(fence)) fence += fence;
  return fmt::format("\n{0}text\n{1}{0}\n", fence, body);
}

std::string change_tables(const v1::Comparison& comparison, std::size_t most_layers) {
  std::string text = '\n' + figure_table(comparison).markdown();
  if (comparison.layers().empty()) return text;
  return fmt::format("{}\nLayers that changed ({}):\n\n{}", text,
                     layer_caption(comparison, most_layers),
                     layer_table(comparison, most_layers).markdown());
}

const char* sign_of(v1::Verdict::Status status) {
  if (status == v1::Verdict::PASSED) return "✅";
  return status == v1::Verdict::PARTLY_CHECKED ? "⚠️" : "❌";
}

std::string verdict_block(const v1::Verdict& verdict, const v1::Profile& profile) {
  std::string text = printable(verdict.headline());
  for (const std::string& sentence : verdict.checked()) text += "\nChecked: " + printable(sentence);
  for (const std::string& sentence : verdict.unchecked())
    text += "\nCaveat: " + printable(sentence);
  for (const std::string& sentence : profile.path()) text += "\nPath: " + printable(sentence);
  return code_block(text);
}

std::string job_section(const v1::Job& job, const std::string& page) {
  const v1::Report& report = job.report();
  const v1::BaselineVerdict& baseline = report.baseline();
  const v1::Verdict verdict = verdict_of(job);

  std::string text = verdict_block(verdict, report.profile());
  if (job.state() != v1::Job::SUCCEEDED) text += code_block(failure_text(job));
  if (is_notable(baseline) && job.failure().kind() != v1::Failure::REGRESSED) {
    text += code_block(printable(baseline.reason()));
  }
  for (const std::string& note : report.notes()) text += code_block(printable(note));
  if (!report.budgets().empty()) text += '\n' + budget_table(report).markdown();
  if (is_notable(baseline) ? baseline.has_comparison() : !baseline.comparison().layers().empty()) {
    text += fmt::format("\nAgainst {}:\n{}", code_span(side_text(baseline.comparison().before())),
                        change_tables(baseline.comparison(), kLayersShown));
  }
  if (!page.empty()) text += fmt::format("\n[The full report](<{}>)\n", page);
  return fmt::format("\n### {} {} for {}\n{}", sign_of(verdict.status()), code_span(model_of(job)),
                     code_span(target_of(job)), text);
}

}  // namespace

std::string page_of(const std::string& dashboard_url, const v1::Job& job) {
  if (!dashboard_url.starts_with("http")) return "";
  std::string page;
  for (const unsigned char letter :
       dashboard_url + (dashboard_url.ends_with('/') ? "jobs/" : "/jobs/") + job.id()) {
    const bool plain = std::isgraph(letter) != 0 &&
                       !std::string_view("<>\\\"`").contains(static_cast<char>(letter));
    page += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return page;
}

std::string markdown_summary(const Results& results) {
  const std::vector<v1::Job>& jobs = results.jobs;
  v1::Verdict::Status worst = v1::Verdict::PASSED;
  for (const v1::Job& job : jobs) worst = std::max(worst, verdict_of(job).status());
  std::string text =
      results.error.empty()
          ? fmt::format("## {} Paddock: {}\n", sign_of(worst), tally_of(jobs))
          : "## ❌ Paddock: The checks could not be finished\n" + code_block(results.error);
  if (jobs.empty()) return text;
  text += '\n' + overview_table(jobs).markdown() + "\nRAM and flash are in bytes.\n";
  for (const bool failures : {true, false}) {
    for (const v1::Job& job : jobs) {
      if ((job.state() != v1::Job::SUCCEEDED) != failures) continue;
      text += job_section(job, page_of(results.dashboard_url, job));
    }
  }
  return text;
}

std::string markdown_comparison(const v1::Comparison& comparison, std::size_t most_layers) {
  std::string text = fmt::format("## Paddock: What changed\n\n- Before: {}\n- After: {}\n",
                                 code_span(side_text(comparison.before())),
                                 code_span(side_text(comparison.after())));
  for (const std::string& caveat : comparison.caveats()) {
    text += fmt::format("- Note that {}\n", code_span(caveat));
  }
  return text + change_tables(comparison, most_layers);
}

}  // namespace paddock::cli
