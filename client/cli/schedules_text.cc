#include "client/cli/schedules_text.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include <fmt/format.h>

#include "client/cli/table.h"
#include "core/support/strings.h"
#include "core/support/text.h"

namespace paddock::cli {
namespace {

constexpr int kMaxChains = 12;

std::uint32_t split_layers(const v1::Schedule& schedule) {
  std::uint32_t layers = 0;
  for (const v1::Schedule::Chain& chain : schedule.chains()) layers += chain.layers();
  return layers;
}

std::string chains_text(const v1::Schedule& schedule, const Palette& palette) {
  if (schedule.chains().empty()) return "";
  Table table("<<>><<", {"From", "To", "Layers", "Tiles", "Of", "In"});
  for (const v1::Schedule::Chain& chain : schedule.chains() | std::views::take(kMaxChains)) {
    table.add({chain.first_layer(), chain.last_layer(), grouped(chain.layers()),
               grouped(chain.tiles()), fmt::format("[{}]", fmt::join(chain.tile_shape(), ",")),
               fmt::format("[{}]", fmt::join(chain.shape(), ","))});
  }
  const bool is_cut = schedule.chains_size() > kMaxChains;
  return palette.heading("Split layers", counted(schedule.chains_size(), "chain") +
                                             (is_cut ? "; the first here, all in the JSON" : "")) +
         table.render(palette);
}

}  // namespace

std::string schedules_text(const v1::Report& report, const Palette& palette) {
  const auto& schedules = report.memory().schedules();
  const auto chosen = std::ranges::find_if(schedules, &v1::Schedule::chosen);
  if (schedules.size() < 2 || chosen == schedules.end()) return "";

  Table table(">>>><", {"RAM", "Cycles", "Split layers", "Kernel calls", ""});
  for (const v1::Schedule& schedule : schedules) {
    const double ratio =
        static_cast<double>(schedule.estimated_cycles()) /
        static_cast<double>(std::max<std::uint64_t>(chosen->estimated_cycles(), 1));
    table.add({{grouped(schedule.ram_bytes()), schedule.chosen() ? Style::Bold : Style::Plain},
               fmt::format("{:.2f}x", ratio),
               grouped(split_layers(schedule)),
               grouped(schedule.steps()),
               schedule.chosen() ? "chosen" : ""});
  }
  return palette.heading("Schedules",
                         "planned bytes, and estimated cycles beside the chosen one's") +
         table.render(palette) + chains_text(*chosen, palette);
}

}  // namespace paddock::cli
