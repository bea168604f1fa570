#include "server/steps/path.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "core/ir/control/blocks.h"
#include "core/support/error.h"

namespace paddock::server {
namespace {

using Kind = control::Statement::Kind;

bool is_fence(const v1::Layer& layer, Kind kind) { return layer.op() == name_of(kind); }

std::string place_of(const v1::Layer& layer) {
  const v1::Origin& origin = layer.origin();
  const std::string& name = origin.node().empty() ? layer.name() : origin.node();
  return origin.file().empty() ? name
                               : fmt::format("{} ({}:{})", name, origin.file(), origin.line());
}

std::string branch_text(const v1::Layer& test, const v1::Layer& true_side) {
  const std::string place = place_of(test);
  if (!true_side.has_runs()) return fmt::format("Both sides of the branch {} count once.", place);
  if (test.runs() == 1)
    return fmt::format("The branch {} took its {} side.", place, true_side.runs() == 1);
  return fmt::format("The branch {} took its true side {} times in {}.", place, true_side.runs(),
                     test.runs());
}

std::string loop_text(const v1::Layer& start, const v1::Layer& end) {
  const std::string place = place_of(start);
  if (!end.has_runs()) return fmt::format("The loop {} counts as one iteration.", place);
  return fmt::format("The loop {} made {} iteration{}{}.", place, end.runs(),
                     end.runs() == 1 ? "" : "s",
                     start.runs() == 1 ? "" : fmt::format(" in {} passes", start.runs()));
}

}  // namespace

void describe_path(v1::Profile& profile) {
  profile.clear_path();
  std::vector<std::pair<const v1::Layer*, std::string*>> open;
  for (const v1::Layer& layer : profile.layers()) {
    if (is_fence(layer, Kind::If) || is_fence(layer, Kind::Loop)) {
      const bool is_reached = !layer.has_runs() || layer.runs() > 0;
      open.emplace_back(&layer, is_reached ? profile.add_path() : nullptr);
    } else if (is_fence(layer, Kind::Else) || is_fence(layer, Kind::Repeat)) {
      const auto [first, sentence] = open.back();
      open.pop_back();
      if (sentence != nullptr)
        *sentence = (is_fence(layer, Kind::Else) ? branch_text : loop_text)(*first, layer);
    }
  }
}

void follow_path(v1::Profile& profile, std::span<const std::uint64_t> layer_runs) {
  profile.set_macs(0);
  for (std::size_t index = 0; v1::Layer & layer : *profile.mutable_layers()) {
    const std::uint64_t assumed = std::max<std::uint64_t>(layer.runs(), 1);
    layer.set_runs(layer_runs[index++]);
    layer.set_macs(layer.macs() / assumed * layer.runs());
    if (layer.has_cycles()) layer.set_cycles(layer.cycles() / assumed * layer.runs());
    profile.set_macs(profile.macs() + layer.macs());
  }
  describe_path(profile);
}

std::vector<std::uint64_t> runs_by_layer(const v1::Profile& profile,
                                         std::span<const std::uint64_t> instruction_runs) {
  std::vector<std::uint64_t> runs;
  std::size_t count = 0;
  std::optional<std::uint32_t> partition;
  for (const v1::Layer& layer : profile.layers()) {
    if (!layer.has_partition() || layer.partition() != partition) ++count;
    if (layer.has_partition()) partition = layer.partition();
    ensure(count <= instruction_runs.size(), "the worker counted the runs of another program");
    runs.push_back(instruction_runs[count - 1]);
  }
  return runs;
}

void add_up_estimates(v1::Profile& profile) {
  std::uint64_t cycles = 0;
  for (const v1::Layer& layer : profile.layers()) cycles += layer.has_runs() ? layer.cycles() : 0;
  profile.set_cycles(cycles);
  profile.set_complete(false);
  if (!std::ranges::all_of(profile.layers(), &v1::Layer::has_runs))
    profile.add_path("The total of cycles has only the layers that run whatever the data are.");
}

}  // namespace paddock::server
