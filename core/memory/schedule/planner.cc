// Sharing bytes and reordering steps lower the sum of what is alive, but they also bind the solver:
// a slice splits the hole that its source leaves, and an alias must obey the pins and regions of
// both its tensors. So the planner solves a few variants, and keeps the best.
#include "core/memory/schedule/planner.h"

#include <utility>

#include "core/memory/schedule/order.h"
#include "core/memory/schedule/report.h"
#include "core/memory/schedule/rules.h"
#include "core/memory/schedule/sharing.h"
#include "core/memory/solver/solve.h"
#include "core/support/error.h"

namespace paddock::memory {
namespace {

struct Variant {
  Sharing sharing;
  std::expected<solver::Plan, solver::Misfit> solution;

  // The bytes that are missing, and then those that are not in fast memory.
  std::pair<std::uint64_t, std::uint64_t> cost() const {
    if (!solution) return {solution.error().missing(), 0};
    std::uint64_t slow_bytes = 0;
    for (std::size_t i = 0; i < solution->regions.size(); ++i) {
      if (!sharing.problem.regions[i].fast) slow_bytes += solution->regions[i].height;
    }
    return {0, slow_bytes};
  }
};

class Contest {
 public:
  Contest(const Workload& workload, const std::vector<Region>& regions, std::vector<Rule> rules)
      : workload_(workload), regions_(regions), rules_(std::move(rules)) {}

  // Returns what was used of the policy. Of equal variants the first stays.
  Policy enter(std::span<const StepId> order, const Policy& policy) {
    Variant variant{share(workload_, order, rules_, policy)};
    const Policy used = variant.sharing.used;
    for (const Region& region : regions_) {
      variant.sharing.problem.regions.push_back(
          {region.name, region.capacity_bytes, region.alignment, region.fast});
    }
    try {
      variant.solution = solver::solve(variant.sharing.problem);
      if (!best_ || variant.cost() < best_->cost()) best_ = std::move(variant);
    } catch (const Error& error) {
      // Pins may collide only because this variant changed their lifetimes.
      if (error.kind() != ErrorKind::BadInput) throw;
      refusal_ = std::current_exception();
    }
    return used;
  }

  bool has_plan() const { return best_ && best_->solution; }

  const solver::Misfit* misfit() const {
    return best_ && !best_->solution ? &best_->solution.error() : nullptr;
  }

  Plan winner() const {
    if (!best_) std::rethrow_exception(refusal_);
    if (!best_->solution)
      throw describe_misfit(workload_, regions_, best_->sharing, best_->solution.error());
    return describe_plan(workload_, regions_, best_->sharing, *best_->solution);
  }

 private:
  const Workload& workload_;
  const std::vector<Region>& regions_;
  std::vector<Rule> rules_;
  std::optional<Variant> best_;
  std::exception_ptr refusal_;
};

Contest hold_contest(const Workload& workload, const std::vector<Region>& regions,
                     const memory::Options& options) {
  const std::vector<Rule> rules = resolve_rules(workload, regions, options);
  const memory::Savings& savings = options.savings;
  const Policy all = policy_of(savings);
  const std::vector<StepId> given = given_order(workload);
  const std::vector<StepId> order = savings.reorder ? low_peak_order(workload, rules, all) : given;

  Contest contest(workload, regions, rules);
  if (order != given) contest.enter(given, all);
  const Policy used = contest.enter(order, all);
  Policy fewer = all;
  for (bool Policy::* way : {&Policy::slices, &Policy::concats}) {
    fewer.*way = false;
    if (used.*way) contest.enter(order, fewer);
  }
  if (!contest.has_plan() && (used.views || used.in_place)) {
    contest.enter(given, {.overlap = savings.overlap});
  }
  return contest;
}

}  // namespace

Plan plan_leniently(const Workload& workload, const std::vector<Region>& regions,
                    const memory::Options& options) {
  return hold_contest(workload, regions, options).winner();
}

Plan plan_closest(const Workload& workload, const std::vector<Region>& regions,
                  const memory::Options& options) {
  check_options_apply({&workload, 1}, options);
  return plan_closest_leniently(workload, regions, options);
}

Plan plan_closest_leniently(const Workload& workload, const std::vector<Region>& regions,
                            const memory::Options& options) {
  for (std::vector<Region> roomier = regions;;) {
    const Contest contest = hold_contest(workload, roomier, options);
    if (const solver::Misfit* misfit = contest.misfit()) {
      ensure(misfit->missing() > 0, "a misfit asks for no more room");
      roomier[misfit->region].capacity_bytes = misfit->needed;
      continue;
    }
    Plan plan = contest.winner();
    for (std::size_t i = 0; i < regions.size(); ++i)
      plan.map.regions[i].capacity_bytes = regions[i].capacity_bytes;
    return plan;
  }
}

Plan plan_memory(const Workload& workload, const std::vector<Region>& regions,
                 const memory::Options& options) {
  check_options_apply({&workload, 1}, options);
  return plan_leniently(workload, regions, options);
}

}  // namespace paddock::memory
