// The best order is NP-hard to find, so this takes two cheap steps. A depth-first order, which
// finishes one branch before it starts the next, replaces the given one if it is lower. Then the
// steps around the peak are searched, as a beam over the sets of steps that have run, for as long
// as that lowers the peak. Peaks are estimates: the planner has the last word.
#include "core/memory/schedule/order.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace paddock::memory {
namespace {

using StepSet = std::uint64_t;  // By position in a window.

constexpr Time kWindowSteps = 64;
constexpr std::size_t kBeamWidth = 64;
// The search's budget, in steps visited by the beam or by a pass over the whole order.
constexpr std::int64_t kSearchWork = 4'000'000;

struct Operand {
  TensorId tensor = 0;
  std::int64_t size = 0;
  std::int64_t reusable = 0;  // What the result can take over if the operand dies at this step.
};

// What a step means for the bytes that are alive.
struct Demand {
  std::vector<StepId> after;
  std::vector<Operand> operands;  // Each once, and only those that can die.
  std::int64_t written = 0;
  std::int64_t kept = 0;   // Of `written`, what outlives the step.
  bool takes_all = false;  // The result can take over several operands at once.
};

struct Usage {
  std::int64_t during = 0;
  std::int64_t after = 0;
};

template <typename Dies>
Usage run_step(const Demand& demand, std::int64_t before, Dies dies) {
  std::int64_t freed = 0;
  std::int64_t reused = 0;
  for (std::size_t i = 0; i < demand.operands.size(); ++i) {
    if (!dies(i)) continue;
    const Operand& operand = demand.operands[i];
    freed += operand.size;
    reused = demand.takes_all ? reused + operand.reusable : std::max(reused, operand.reusable);
  }
  return {before + demand.written - reused, before + demand.kept - freed};
}

// A step follows the writer of each tensor that it uses, and the readers of a state it overwrites.
void add_dependencies(const Workload& workload, std::vector<Demand>& demands) {
  std::vector<std::vector<StepId>> users(workload.tensors.size());  // Since the last write.
  std::vector<std::optional<StepId>> writers(workload.tensors.size());
  std::optional<StepId> fence;
  for (StepId id = 0; id < demands.size(); ++id) {
    std::vector<StepId>& after = demands[id].after;
    if (fence) after.push_back(*fence);
    if (workload.steps[id].is_fence) {
      for (StepId earlier = fence ? *fence + 1 : 0; earlier < id; ++earlier)
        after.push_back(earlier);
      fence = id;
    }
    for (const Access& read : workload.steps[id].reads) {
      if (const auto writer = writers[read.tensor]) after.push_back(*writer);
      users[read.tensor].push_back(id);
    }
    for (const Access& write : workload.steps[id].writes) {
      after.insert(after.end(), users[write.tensor].begin(), users[write.tensor].end());
      users[write.tensor] = {id};
      writers[write.tensor] = id;
    }
    std::erase(after, id);
  }
}

std::vector<Demand> demands_of(const Workload& workload, std::span<const Rule> rules,
                               const Policy& policy) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(workload, given_order(workload));
  const auto counted = [&](TensorId id) {
    const Tensor& tensor = workload.tensors[id];
    const bool counts = rules[id].planned() && tensor.role != Role::State;
    return counts ? static_cast<std::int64_t>(tensor.size_bytes) : 0;
  };
  std::vector<Demand> demands;
  std::vector<const Step*> last_readers(workload.tensors.size());
  for (const Step& step : workload.steps) {
    Demand& demand = demands.emplace_back(Demand{.takes_all = step.copy == Copy::Concat});
    for (const Access& write : step.writes) {
      demand.written += counted(write.tensor);
      const auto [first, last] = lifetimes[write.tensor];
      if (last > first) demand.kept += counted(write.tensor);
    }
    for (const auto& [id, traffic] : step.reads) {
      if (counted(id) == 0 || workload.tensors[id].role == Role::Output) continue;
      if (std::exchange(last_readers[id], &step) == &step) continue;
      const std::int64_t reusable = reusable_bytes(workload, step, id, policy);
      demand.operands.push_back({id, counted(id), std::min(reusable, demand.written)});
    }
  }
  add_dependencies(workload, demands);
  return demands;
}

// Each step comes right after its operands, and the branch that needs the most memory runs first.
std::vector<StepId> depth_first_order(const std::vector<Demand>& demands) {
  std::vector<std::vector<StepId>> branches(demands.size());  // The first to run is last.
  std::vector<std::int64_t> needs(demands.size());
  std::vector<bool> is_needed(demands.size());
  for (StepId id = 0; id < demands.size(); ++id) {
    branches[id] = demands[id].after;
    std::ranges::sort(branches[id], {}, [&](StepId branch) {
      return std::pair(needs[branch] - demands[branch].kept, ~branch);
    });
    std::int64_t held = 0;
    for (auto branch = branches[id].rbegin(); branch != branches[id].rend(); ++branch) {
      needs[id] = std::max(needs[id], held + needs[*branch]);
      held += demands[*branch].kept;
      is_needed[*branch] = true;
    }
    needs[id] = std::max(needs[id], held + demands[id].written);
  }
  std::vector<StepId> order;
  std::vector<StepId> path;
  std::vector<bool> is_seen(demands.size());
  for (StepId id = 0; id < demands.size(); ++id) {
    if (!is_needed[id]) path.push_back(id);
    while (!path.empty()) {
      std::vector<StepId>& pending = branches[path.back()];
      if (pending.empty()) {
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      if (!is_seen[pending.back()]) path.push_back(pending.back());
      is_seen[pending.back()] = true;
      pending.pop_back();
    }
  }
  return order;
}

// The bytes alive along an order, less those that are alive whatever the order.
struct Profile {
  std::vector<Usage> usage;
  std::vector<Time> last_reads;  // For each tensor.
  Time peak_time = 0;

  std::int64_t peak() const { return usage[peak_time].during; }
};

Profile profile_of(std::span<const StepId> order, const std::vector<Demand>& demands,
                   std::size_t tensor_count) {
  Profile profile{.last_reads = std::vector<Time>(tensor_count)};
  for (Time time = 0; time < std::ssize(order); ++time) {
    for (const Operand& read : demands[order[time]].operands)
      profile.last_reads[read.tensor] = time;
  }
  for (Time time = 0; time < std::ssize(order); ++time) {
    const Demand& demand = demands[order[time]];
    profile.usage.push_back(
        run_step(demand, time == 0 ? 0 : profile.usage.back().after, [&](std::size_t operand) {
          return profile.last_reads[demand.operands[operand].tensor] == time;
        }));
    if (profile.usage.back().during > profile.peak()) profile.peak_time = time;
  }
  return profile;
}

// Up to 64 consecutive steps. Whatever their order, the same bytes are alive before and after.
class Window {
 public:
  Window(std::span<StepId> steps, Time start, const std::vector<Demand>& demands,
         const Profile& profile)
      : steps_(steps), before_(start == 0 ? 0 : profile.usage[start - 1].after) {
    std::map<StepId, StepSet> bits;
    std::map<TensorId, StepSet> readers;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      bits[steps[i]] = StepSet{1} << i;
      for (const Operand& read : demands[steps[i]].operands) readers[read.tensor] |= bits[steps[i]];
    }
    for (const StepId id : steps) {
      Member& member = members_.emplace_back(Member{&demands[id]});
      for (const StepId earlier : demands[id].after) member.after |= bits[earlier];
      for (const Operand& read : demands[id].operands) {
        const bool dies = profile.last_reads[read.tensor] < start + std::ssize(steps);
        member.readers.push_back(dies ? readers[read.tensor] : 0);
      }
    }
  }

  // Reorders the steps if that keeps them all below `limit`.
  bool lower(std::int64_t limit, std::int64_t& work) {
    std::vector<std::vector<Prefix>> levels = {{{.alive = before_}}};
    while (levels.size() <= steps_.size()) {
      work -= std::ssize(levels.back()) * std::ssize(steps_);
      levels.push_back(extend(levels.back(), limit));
      if (levels.back().empty()) return false;
    }
    const std::vector<StepId> old(steps_.begin(), steps_.end());
    for (std::size_t level = steps_.size(), index = 0; level > 0; --level) {
      steps_[level - 1] = old[levels[level][index].step];
      index = levels[level][index].parent;
    }
    return true;
  }

 private:
  struct Member {
    const Demand* demand = nullptr;
    StepSet after = 0;
    std::vector<StepSet> readers;  // Of each operand; none if it outlives the window.
  };

  struct Prefix {
    std::int64_t alive = 0;
    StepSet done = 0;
    std::int64_t peak = INT64_MIN;
    std::size_t parent = 0;  // In the level before.
    std::size_t step = 0;

    auto operator<=>(const Prefix&) const = default;
  };

  std::vector<Prefix> extend(const std::vector<Prefix>& level, std::int64_t limit) const {
    std::vector<Prefix> next;
    for (std::size_t parent = 0; parent < level.size(); ++parent) {
      const Prefix& prefix = level[parent];
      for (std::size_t step = 0; step < members_.size(); ++step) {
        const Member& member = members_[step];
        const StepSet done = prefix.done | StepSet{1} << step;
        if (done == prefix.done || (member.after & ~prefix.done) != 0) continue;
        const Usage usage = run_step(*member.demand, prefix.alive, [&](std::size_t operand) {
          return member.readers[operand] != 0 && (member.readers[operand] & ~done) == 0;
        });
        if (usage.during >= limit) continue;
        next.push_back({usage.after, done, std::max(prefix.peak, usage.during), parent, step});
      }
    }
    // Equal sets leave equal bytes alive, so they end up side by side with the lowest peak first.
    std::ranges::sort(next);
    next.erase(std::ranges::unique(next, {}, &Prefix::done).begin(), next.end());
    next.resize(std::min(next.size(), kBeamWidth));
    return next;
  }

  std::span<StepId> steps_;
  std::int64_t before_;
  std::vector<Member> members_;
};

}  // namespace

std::int64_t reusable_bytes(const Workload& workload, const Step& step, TensorId operand,
                            const Policy& policy) {
  if (step.writes.empty()) return 0;
  const std::uint64_t size = workload.tensors[operand].size_bytes;
  const std::uint64_t result = workload.tensors[step.writes.front().tensor].size_bytes;
  std::uint64_t covered = 0;  // Of the result, counted from its end.
  if ((policy.views && step.copy != Copy::None) ||
      (policy.in_place && std::ranges::count(step.in_place, operand) > 0)) {
    covered = result;
  }
  for (const Overlap& overlap : step.overlaps) {
    if (policy.overlap && overlap.operand == operand && overlap.distance < result) {
      covered = std::max(covered, result - overlap.distance);
    }
  }
  return static_cast<std::int64_t>(std::min(covered, size));
}

std::vector<StepId> given_order(const Workload& workload) {
  std::vector<StepId> order(workload.steps.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<StepId> low_peak_order(const Workload& workload, std::span<const Rule> rules,
                                   const Policy& policy) {
  std::vector<StepId> order = given_order(workload);
  if (order.empty()) return order;
  const std::vector<Demand> demands = demands_of(workload, rules, policy);
  const auto measure = [&](std::span<const StepId> steps) {
    return profile_of(steps, demands, workload.tensors.size());
  };
  const std::int64_t given_peak = measure(order).peak();
  if (auto other = depth_first_order(demands); measure(other).peak() < given_peak) {
    order = std::move(other);
  }
  const Time width = std::min(kWindowSteps, std::ssize(order));
  for (std::int64_t work = kSearchWork; work > 0; work -= std::ssize(order)) {
    const Profile profile = measure(order);
    const Time start =
        std::clamp<Time>(profile.peak_time - width / 2, 0, std::ssize(order) - width);
    Window window({order.begin() + start, order.begin() + start + width}, start, demands, profile);
    if (!window.lower(profile.peak(), work)) break;
  }
  return measure(order).peak() < given_peak ? order : given_order(workload);
}

}  // namespace paddock::memory
