#include "core/memory/split/search.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/memory/split/workspace.h"

namespace paddock::split {
namespace {

// In nodes traced, of about 20 ns each.
constexpr std::int64_t kSearchWork = 16'000'000;
constexpr std::int64_t kWorkPerPass = 6;
constexpr std::int64_t kWorkPerLink = 25;

// Each tile adds steps to the payload.
constexpr std::int64_t kMaxTiles = 256;
// A chain that takes this many times the cycles of its whole steps is given up.
constexpr double kMaxSlowdown = 3;

// Kernels work on this many channels at a time, or on a divisor of it.
constexpr std::int32_t kChannelGroup = 8;
constexpr std::int32_t kMaxStripRows = 4;

// About half as large again each time, and divisors where there are some: those suit reshapes.
std::vector<std::int32_t> tile_sizes(std::int32_t extent, std::int32_t unit) {
  std::vector<std::int32_t> sizes;
  const std::int32_t units = (extent - 1) / unit + 1;
  for (std::int32_t count = 2; count < 2 * std::min<std::int64_t>(units, kMaxTiles);
       count += std::max(count / 3, 1)) {
    std::int32_t even = count;
    while (even < count + count / 3 && units % even != 0) ++even;
    sizes.push_back(((units - 1) / (units % even == 0 ? even : count) + 1) * unit);
  }
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  return sizes;
}

// By how much a step's bytes exceed the threshold, or those of one that a chain ending there could
// hold, the nearer the more.
std::vector<double> urgencies(const Network& network, std::int64_t threshold_bytes) {
  std::vector<double> all(network.steps.size());
  for (StepId last = 0; last < all.size(); ++last) {
    for (StepId back = 0; back <= last && back < kMaxChainSteps; ++back) {
      const Network::Step& step = network.steps[last - back];
      if (!step.stage) break;
      const auto excess = static_cast<double>(step.during.total - threshold_bytes);
      all[last] = std::max(all[last], excess / (back + 8));
    }
  }
  return all;
}

}  // namespace

std::vector<Tiling> tilings_of(const Box& whole) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < kMaxRank; ++axis) {
    if (whole[axis].size() > 1) axes.push_back(axis);
  }
  std::vector<Tiling> tilings;
  const auto add = [&](const Box& tile, std::size_t axis) {
    const Tiling tiling{tile, axis};
    if (tiling.count(whole) <= kMaxTiles) tilings.push_back(tiling);
  };
  Box single = whole;  // One index of each outer axis: a sample, a head.
  for (std::size_t position = 0; position < axes.size(); ++position) {
    const std::size_t axis = axes[position];
    const std::size_t inner_axes = axes.size() - 1 - position;
    for (const std::int32_t size :
         tile_sizes(whole[axis].size(), inner_axes == 0 ? kChannelGroup : 1)) {
      add(single.with(axis, {0, size}), axis);
      if (position > 0) add(whole.with(axis, {0, size}), axis);
      // Rows of a strip of an image's columns.
      if (inner_axes == 0 || inner_axes > 2 || size > kMaxStripRows) continue;
      const std::size_t columns = axes[position + 1];
      for (const std::int32_t strips : {2, 3, 4, 7}) {
        if (whole[columns].size() < 2 * strips) break;
        const std::int32_t width = (whole[columns].size() - 1) / strips + 1;
        add(single.with(axis, {0, size}).with(columns, {0, width}), axis);
      }
    }
    single[axis] = {0, 1};
  }
  return tilings;
}

Search::Search(const Network& network) : network_(network), segments_(network.steps.size()) {
  const Prices& prices = network.prices;
  for (StepId id = 0; id < segments_.size(); ++id) {
    const double waits = prices.waits(network.traffic_of(id), prices.fast_bytes);
    segments_[id].push_back(
        {id, id, std::nullopt, network.steps[id].during, network.cycles_of(id) + waits});
  }

  // Few tiles, and where most is alive, come first.
  struct Trial {
    double rank = 0;
    StepId last = 0;
    Tiling tiling;
  };
  const std::int64_t threshold = prices.fast_bytes > 0
                                     ? std::min(network.floor_bytes, prices.fast_bytes)
                                     : network.floor_bytes;
  const std::vector<double> urgency = urgencies(network, threshold);
  std::vector<Trial> trials;
  for (StepId last = 0; last < segments_.size(); ++last) {
    if (urgency[last] <= 0) continue;
    const Box& whole = network.tensors[network.steps[last].result].whole;
    for (const Tiling& tiling : tilings_of(whole)) {
      trials.push_back({static_cast<double>(tiling.count(whole)) / urgency[last], last, tiling});
    }
  }
  std::ranges::stable_sort(trials, {}, &Trial::rank);
  std::int64_t work = 0;
  for (auto trial = trials.begin(); trial != trials.end() && work < kSearchWork; ++trial) {
    work += add_chains(trial->last, trial->tiling, threshold);
  }
}

std::int64_t Search::add_chains(StepId last, const Tiling& tiling, std::int64_t threshold_bytes) {
  const Prices& prices = network_.prices;
  Chain chain(network_, last, tiling);
  std::int64_t work = 0;
  Load whole_peak;
  double whole_cycles = 0;
  while (chain.extend()) {
    const StepId first = chain.first();
    const Network::Step& step = network_.steps[first];
    work += chain.link(first).calls * std::ssize(*step.stage) +
            static_cast<std::int64_t>(chain.passes()) * kWorkPerPass;
    whole_peak = max(whole_peak, step.during);
    whole_cycles += segments_[first].front().cycles;
    const double cycles = cycles_of(chain);
    if (whole_cycles == 0) continue;
    if (cycles > kMaxSlowdown * whole_cycles + kMaxTiles * prices.copy_call) break;
    // A reshape at the start would only be copied.
    if (whole_peak.total <= threshold_bytes || step.is_reshape) continue;

    work += (last + 1 - first) * kWorkPerLink;
    const std::vector<Slot> slots = assign_slots(chain, likely_needs(chain));
    const double waits = prices.waits(traffic_of(chain, slots), prices.fast_bytes);
    const Segment segment{first, last, tiling, peak_of(chain, slots),
                          (cycles + waits) * kChainSurcharge};
    if (!whole_peak.is_within(segment.peak) ||
        (prices.fast_bytes > 0 && segment.cycles < whole_cycles)) {
      segments_[last].push_back(segment);
    }
  }
  return work;
}

std::int64_t Search::least_bytes() const {
  std::vector<std::int64_t> least(segments_.size() + 1, INT64_MAX);  // Before each step.
  least.front() = 0;
  for (const Segment& segment : segments_ | std::views::join) {
    least[segment.last + 1] =
        std::min(least[segment.last + 1], std::max(least[segment.first], segment.peak.total));
  }
  return least.back();
}

Schedule Search::cheapest(Load limit) {
  std::vector<double> cycles(segments_.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<Segment*> arrivals(cycles.size());
  cycles.front() = 0;
  for (Segment& segment : segments_ | std::views::join) {
    const double total = cycles[segment.first] + segment.cycles;
    if (!segment.peak.is_within(limit) || total >= cycles[segment.last + 1]) continue;
    cycles[segment.last + 1] = total;
    arrivals[segment.last + 1] = &segment;
  }
  Schedule schedule;
  if (arrivals.back() == nullptr) return schedule;
  for (std::size_t end = segments_.size(); end > 0; end = arrivals[end]->first) {
    schedule.push_back(arrivals[end]);
  }
  std::ranges::reverse(schedule);
  return schedule;
}

void Search::correct(Segment& segment, std::optional<Load> peak) {
  constexpr Load kNever = {kNoLimit << 8, kNoLimit << 8};
  const Load error = peak.value_or(kNever) - segment.peak;
  segment.peak += error;
  segment.is_exact = true;
  for (Segment& other : segments_[segment.last]) {
    if (other.tiling != segment.tiling || other.is_exact || other.first > segment.first) continue;
    other.peak += max(error, {});
  }
}

}  // namespace paddock::split
