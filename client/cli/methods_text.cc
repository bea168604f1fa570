#include "client/cli/methods_text.h"

#include <fmt/format.h>

#include "client/cli/figures.h"

namespace paddock::cli {

std::string methods_text(const v1::Report& report, const Palette& palette) {
  if (report.methods().empty()) return "";
  Table table("<>>>>>>>", {"Method", "Cycles", "Time", "Instructions", "MACs", "RAM",
                           "Left to the CPU", "Calls"});
  std::string paths;
  for (const v1::Method& method : report.methods()) {
    const bool is_main = &method == &report.methods(0);
    const v1::Profile& profile = method.profile();
    const int fallbacks = method.graph().fallback_ops_size();
    table.add(
        {{method.name(), is_main ? Style::Bold : Style::Plain},
         profile.has_cycles() ? grouped(profile.cycles()) + (profile.complete() ? "" : "+") : "",
         profile.has_milliseconds() ? time_of(profile) : "",
         profile.has_instructions() ? grouped(profile.instructions()) : "",
         grouped(profile.macs()),
         grouped(planned_bytes(method.memory())) + " B",
         fallbacks > 0 ? grouped(fallbacks) : "",
         report.has_execution() ? grouped(method.calls()) : ""});
    if (is_main) continue;  // The summary has its path.
    for (const std::string& sentence : profile.path())
      paths += fmt::format("  {}: {}\n", method.name(), sentence);
  }
  return palette.heading(
             "Methods",
             fmt::format("in the same RAM; other times, budgets of time and layers are for {}",
                         report.methods(0).name())) +
         table.render(palette) + paths;
}

}  // namespace paddock::cli
