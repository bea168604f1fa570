// The search ranks schedules by estimates. A few of its answers are then compiled and planned, and
// the choice is made among those: first some that span the trade-off, whatever the capacities, so
// that the least RAM which one job reports fits another; then those that aim at the limit.
#include "core/backends/cortex_m/split/scheduler.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "core/backends/cortex_m/split/estimates.h"
#include "core/backends/cortex_m/split/split_program.h"
#include "core/memory/split/search.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using split::kNoLimit;
using split::Load;
using Chains = std::vector<const CompiledChain*>;

constexpr int kSchedulesBetween = 4;  // Whole tensors and the least RAM.
constexpr int kMaxAims = 6;
constexpr int kMaxCorrections = 8;

// The region that takes what no other has room for gets no limit.
std::vector<Region> with_room(std::vector<Region> regions) {
  auto last = regions.begin();
  for (auto region = last; region != regions.end(); ++region) {
    if (!region->fast && region->capacity_bytes > 0U) last = region;
  }
  last->capacity_bytes = kNoLimit;
  return regions;
}

// Spares the planner its attempts to fit what is known to be too large.
memory::Plan plan_oversized(const memory::Workload& workload, const std::vector<Region>& regions,
                            const memory::Options& options) {
  memory::Plan plan = memory::plan_closest_leniently(workload, with_room(regions), options);
  for (std::size_t index = 0; index < regions.size(); ++index) {
    plan.map.regions[index].capacity_bytes = regions[index].capacity_bytes;
  }
  return plan;
}

// The bytes by which a plan misses its capacities, and then its budgets.
std::pair<std::uint64_t, std::uint64_t> shortfall(const memory::Plan& plan,
                                                  const memory::Options& options) {
  std::pair<std::uint64_t, std::uint64_t> missing;
  for (const memory::RegionUse& region : plan.map.regions) {
    const auto beyond = [&](std::uint64_t limit) {
      return region.used_bytes - std::min(region.used_bytes, limit);
    };
    missing.first += beyond(region.capacity_bytes.value_or(UINT64_MAX));
    for (const memory::Budget& budget : options.budgets) {
      if (budget.region == region.name) missing.second += beyond(budget.bytes);
    }
  }
  return missing;
}

// Whether there is fast memory, and the plan uses other memory as well.
bool spills(const memory::Plan& plan, const std::vector<Region>& regions) {
  bool has_fast = false;
  bool uses_slow = false;
  for (std::size_t index = 0; index < regions.size(); ++index) {
    has_fast |= regions[index].fast && regions[index].capacity_bytes != 0U;
    uses_slow |= !regions[index].fast && plan.map.regions[index].used_bytes > 0;
  }
  return has_fast && uses_slow;
}

struct Attempt {
  Chains chains;
  SplitProgram split;
  memory::Plan plan;
  Load expected;
  std::pair<std::uint64_t, std::uint64_t> shortfall;
  std::uint64_t ram_bytes = 0;
  double cycles = 0;

  bool suits() const { return shortfall.first + shortfall.second == 0; }
};

class Scheduler {
 public:
  Scheduler(const UnplannedProgram& whole, const Target& target, const memory::Options& options,
            SelectKernels select)
      : whole_(whole),
        regions_(target.regions),
        options_(options),
        network_(whole.workload, whole.values, regions_, options, estimate_prices(whole, target)),
        search_(network_),
        compiler_(whole, network_, std::move(select)) {}

  ScheduledProgram run(memory::Plan of_whole) && {
    SplitProgram unsplit{whole_};
    for (memory::TensorId id = 0; id < network_.tensors.size(); ++id)
      unsplit.homes.emplace_back(id);
    add_attempt({}, std::move(unsplit), std::move(of_whole));
    span_trade_off();
    if (!options_.smallest || std::ranges::none_of(attempts_, &Attempt::suits))
      aim_at(network_.room);
    return finish(*std::ranges::min_element(attempts_, {}, [&](const Attempt& made) {
      return std::tuple(made.shortfall, options_.smallest ? made.ram_bytes : 0,
                        made.cycles * (made.chains.empty() ? 1 : split::kChainSurcharge));
    }));
  }

 private:
  void span_trade_off() {
    Load most;
    for (const split::Network::Step& step : network_.steps) most = max(most, step.during);
    attempt_within(std::nullopt);
    const auto least = static_cast<double>(std::max<std::int64_t>(search_.least_bytes(), 1));
    for (int index = 1; index <= kSchedulesBetween; ++index) {
      // Cycles rise most steeply near the least RAM.
      const double power = std::pow(1.0 * index / (kSchedulesBetween + 1), 1.5);
      const double bytes = least * std::pow(static_cast<double>(most.total) / least, power);
      attempt_within(Load{std::llround(bytes), kNoLimit});
    }
  }

  void aim_at(Load limit) {
    for (int aim = 1; aim <= kMaxAims; ++aim) {
      const Attempt* made = attempt_within(limit);
      if (made == nullptr || made->suits()) return;
      const auto missing =
          static_cast<std::int64_t>(std::max(made->shortfall.first, made->shortfall.second));
      // Another schedule may fit where this one just fails, so the first steps down are short.
      limit.total = std::min(made->expected.total - 1, limit.total - missing * aim / 3);
    }
  }

  // Gives a segment its true figures. Null if it cannot be compiled.
  const CompiledChain* compile(split::Segment& segment) {
    auto known = chains_.find(&segment);
    if (known == chains_.end()) {
      known = chains_.emplace(&segment, compile_chain(network_, segment, compiler_)).first;
      const std::optional<CompiledChain>& made = known->second;
      search_.correct(segment,
                      made ? std::optional(peak_of(made->chain, made->slots)) : std::nullopt);
    }
    return known->second ? &*known->second : nullptr;
  }

  // The cheapest schedule within a limit, or else the smallest. Null if the search knows of none.
  const Attempt* attempt_within(std::optional<Load> limit) {
    for (int round = 1;; ++round) {
      const Load allowed = limit.value_or(Load{search_.least_bytes(), kNoLimit});
      const split::Schedule schedule = search_.cheapest(allowed);
      if (schedule.empty()) return nullptr;
      Chains chains;
      Load peak;
      for (split::Segment* segment : schedule) {
        const CompiledChain* chain = segment->tiling ? compile(*segment) : nullptr;
        if (chain != nullptr) chains.push_back(chain);
        peak = max(peak, segment->peak);
      }
      if (!peak.is_within(allowed) && round < kMaxCorrections) continue;
      const auto known = std::ranges::find(attempts_, chains, &Attempt::chains);
      Attempt& made = known != attempts_.end() ? *known : attempt(chains, peak);
      made.expected = peak;
      return &made;
    }
  }

  Attempt& attempt(const Chains& chains, Load peak) {
    SplitProgram split = split_program(whole_, chains);
    // Where a budget is the limit, the capacities are not known to be too small.
    const bool may_fit = peak.total <= network_.room.total || !options_.budgets.empty();
    const auto planner = may_fit ? memory::plan_closest_leniently : plan_oversized;
    memory::Plan plan = planner(split.program.workload, regions_, options_);
    return add_attempt(chains, std::move(split), std::move(plan));
  }

  Attempt& add_attempt(const Chains& chains, SplitProgram split, memory::Plan plan) {
    Attempt& made = attempts_.emplace_back(chains, std::move(split), std::move(plan));
    made.shortfall = shortfall(made.plan, options_);
    made.ram_bytes = ram_of(made.plan);
    made.cycles = estimate_cycles(made);
    return made;
  }

  double estimate_cycles(const Attempt& made) const {
    const auto waits = [&](std::vector<split::Traffic> traffic) {
      std::erase_if(traffic, [&](const split::Traffic& buffer) {
        const std::optional<memory::Address> address =
            made.split.address_of(buffer.tensor, made.plan);
        return address && std::ranges::find(regions_, address->mem_id, &Region::mem_id)->fast;
      });
      return network_.prices.waits(std::move(traffic), 0);
    };
    double cycles = 0;
    auto next = made.chains.begin();
    for (memory::StepId step = 0; step < network_.steps.size(); ++step) {
      if (next == made.chains.end() || (*next)->chain.first() != step) {
        cycles += network_.cycles_of(step) + waits(network_.traffic_of(step));
        continue;
      }
      const CompiledChain& compiled = **next++;
      cycles += cycles_of(compiled.chain) + waits(traffic_of(compiled.chain, compiled.slots));
      step = compiled.chain.last();
    }
    return cycles;
  }

  ScheduleFacts::Chain describe(const split::Chain& chain) const {
    const ir::Value result = whole_.values[network_.steps[chain.last()].result];
    ScheduleFacts::Chain facts{
        .tiles = static_cast<std::uint32_t>(chain.tiling().count(split::Box::of(result.shape()))),
        .shape = result.shape(),
        .tile_shape = chain.tiling().tile.shape(result.rank())};
    for (memory::StepId step = chain.first(); step <= chain.last(); ++step) {
      if (network_.steps[step].is_reshape) continue;
      facts.last_layer = whole_.routines[step].layers.layers.front().name;
      if (facts.layers++ == 0) facts.first_layer = facts.last_layer;
    }
    return facts;
  }

  // Whole tensors, the choice, and whatever no other beats in both RAM and cycles.
  std::vector<ScheduleFacts> describe_schedules(const Attempt& chosen) const {
    std::vector<ScheduleFacts> all;
    for (const Attempt& made : attempts_) {
      const auto beats = [&](const Attempt& other) {
        return other.ram_bytes <= made.ram_bytes && other.cycles < made.cycles;
      };
      const bool is_kept =
          &made == &chosen || made.chains.empty() || std::ranges::none_of(attempts_, beats);
      if (!is_kept) continue;
      ScheduleFacts& facts = all.emplace_back(made.ram_bytes, std::llround(made.cycles));
      facts.chosen = &made == &chosen;
      for (const memory::StepId step : made.plan.order) {
        facts.steps += made.split.program.routines[step].calls.size();
      }
      for (const CompiledChain* compiled : made.chains) {
        facts.chains.push_back(describe(compiled->chain));
      }
    }
    std::ranges::stable_sort(all, std::greater(), &ScheduleFacts::ram_bytes);
    return all;
  }

  ScheduledProgram finish(Attempt& chosen) {
    for (const CompiledChain* chain : chosen.chains) {
      if (const std::optional<std::string> fault = find_fault(*chain, chosen.split, chosen.plan)) {
        throw internal_error("the split memory plan is unsound: {}", *fault);
      }
    }
    std::vector<ScheduleFacts> schedules = describe_schedules(chosen);
    const bool is_for_speed =
        !chosen.chains.empty() && !options_.smallest && attempts_.front().suits();
    return {std::move(chosen.split.program), std::move(chosen.plan), std::move(schedules),
            is_for_speed, chosen.suits()};
  }

  const UnplannedProgram& whole_;
  const std::vector<Region>& regions_;
  const memory::Options& options_;
  split::Network network_;
  split::Search search_;
  TileCompiler compiler_;
  std::map<const split::Segment*, std::optional<CompiledChain>> chains_;
  std::deque<Attempt> attempts_;
};

}  // namespace

std::uint64_t ram_of(const memory::Plan& plan) {
  std::uint64_t bytes = 0;
  for (const memory::RegionUse& region : plan.map.regions) bytes += region.used_bytes;
  return bytes;
}

ScheduledProgram schedule_program(UnplannedProgram whole, const Target& target,
                                  const memory::Options& options, SelectKernels select,
                                  bool splits_to_fit) {
  memory::Plan plan = memory::plan_closest(whole.workload, target.regions, options);
  const auto [missing, over_budget] = shortfall(plan, options);
  const bool suits = missing + over_budget == 0;
  const bool may_gain = suits ? options.smallest || spills(plan, target.regions) : splits_to_fit;
  if (!options.savings.split || !may_gain) {
    return {.program = std::move(whole), .plan = std::move(plan), .suits = suits};
  }
  return Scheduler(whole, target, options, std::move(select)).run(std::move(plan));
}

}  // namespace paddock::cortex_m
