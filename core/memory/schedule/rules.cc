#include "core/memory/schedule/rules.h"

#include <algorithm>
#include <set>

#include <strings.h>

#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/support/text.h"
#include "core/target/suggest.h"

namespace paddock::memory {

std::string ref_to(const memory::Placement& placement) {
  const std::string offset = placement.offset ? fmt::format("@{}", *placement.offset) : "";
  return option_ref("place", placement.pattern + '=' + placement.region + offset);
}

bool matches(const memory::Bar& bar, const Step& step) {
  return strcasecmp(bar.op.c_str(), step.op.c_str()) == 0;
}

namespace {

using memory::matches;
using memory::ref_to;

std::string ref_to(const memory::Bar& bar) { return option_ref("bar", bar.op + '=' + bar.region); }

template <typename Option>
std::size_t region_of(const Option& option, const std::vector<Region>& regions) {
  try {
    return region_index(regions, option.region);
  } catch (Error& error) {
    throw std::move(error).at(ref_to(option));
  }
}

// A module stands for its submodules too. A pin means a result, not the scratch of its kernel.
bool matches(const memory::Placement& placement, const Tensor& tensor) {
  const std::string& pattern = placement.pattern;
  if (glob_matches(pattern, tensor.name)) return true;
  if (placement.offset && tensor.role == Role::Scratch) return false;
  return glob_matches(pattern, tensor.origin.node) || glob_matches(pattern, tensor.origin.module) ||
         glob_matches(pattern + ".*", tensor.origin.module);
}

bool is_planned(const Tensor& tensor, const memory::Options& options) {
  return tensor.role != Role::Constant && (tensor.role != Role::Input || options.plan_inputs) &&
         (tensor.role != Role::Output || options.plan_outputs);
}

// Module paths first, as they are what people know their models by.
std::vector<std::string> placeable_names(std::span<const Workload> workloads,
                                         const memory::Options& options) {
  std::set<std::string> modules;
  std::vector<std::string> names;
  for (const Workload& workload : workloads) {
    for (const Tensor& tensor : workload.tensors) {
      if (!is_planned(tensor, options)) continue;
      if (!tensor.origin.module.empty()) modules.insert(tensor.origin.module);
      names.push_back(tensor.name);
    }
  }
  names.insert(names.begin(), modules.begin(), modules.end());
  return names;
}

void check_applies(const memory::Placement& placement, std::span<const Workload> workloads,
                   const memory::Options& options) {
  const Tensor* unplanned = nullptr;
  for (const Workload& workload : workloads) {
    for (const Tensor& tensor : workload.tensors) {
      if (!matches(placement, tensor)) continue;
      if (is_planned(tensor, options)) return;
      unplanned = &tensor;
    }
  }
  const std::string cause =
      unplanned == nullptr
          ? "no tensor or module"
          : fmt::format("no planned tensor: {} is {}", unplanned->name,
                        unplanned->role == Role::Constant ? "a constant" : "left to the caller");
  throw bad_input("the pattern '{}' matches {}", placement.pattern, cause)
      .at(ref_to(placement))
      .remedy(suggest(placement.pattern, placeable_names(workloads, options), "names"));
}

void check_applies(const memory::Bar& bar, std::span<const Workload> workloads, bool may_be_fused) {
  std::set<std::string> ops;
  for (const Workload& workload : workloads) {
    for (const Step& step : workload.steps) {
      if (matches(bar, step)) return;
      ops.insert(step.op);
    }
  }
  throw bad_input("the program has no operator '{}'", bar.op)
      .at(ref_to(bar))
      .remedy(suggest(bar.op, {ops.begin(), ops.end()}, "operators") +
              (may_be_fused ? fmt::format(" If it was fused into one of them, {} keeps it apart.",
                                          option_ref("no-saving", "fuse"))
                            : ""));
}

Error contradiction(const Tensor& tensor, const std::string& flag, const std::string& other_flag) {
  return bad_input("{} contradicts {} for the tensor {}", flag, other_flag, tensor.name)
      .at(ir::to_string(tensor.origin))
      .remedy("Drop one of the two, or narrow the pattern.");
}

class Resolver {
 public:
  Resolver(const Workload& workload, const std::vector<Region>& regions,
           const memory::Options& options)
      : workload_(workload),
        regions_(regions),
        options_(options),
        placements_(workload.tensors.size()),
        barred_(workload.tensors.size()) {}

  std::vector<Rule> resolve() && {
    for (const memory::Placement& placement : options_.placements) apply(placement);
    for (const memory::Bar& bar : options_.bars) apply(bar);
    std::vector<Rule> rules(workload_.tensors.size());
    for (TensorId id = 0; id < rules.size(); ++id) {
      if (!is_planned(workload_.tensors[id], options_)) continue;
      const memory::Placement* shared = shared_place_of(workload_.tensors[id]);
      if (const memory::Placement* placement = shared != nullptr ? shared : placements_[id]) {
        rules[id] = {RegionSet().set(region_of(*placement, regions_)), placement->offset,
                     placement};
      } else {
        rules[id].regions = free_choice(workload_.tensors[id], ~barred_[id]);
      }
    }
    return rules;
  }

 private:
  const memory::Placement* shared_place_of(const Tensor& tensor) const {
    if (tensor.role != Role::State) return nullptr;
    const auto found = std::ranges::find(options_.shared_states, tensor.name, &Placement::pattern);
    return found == options_.shared_states.end() ? nullptr : &*found;
  }

  void apply(const memory::Placement& placement) {
    const Region& region = regions_[region_of(placement, regions_)];
    const Tensor* previous = nullptr;
    for (TensorId id = 0; id < placements_.size(); ++id) {
      const Tensor& tensor = workload_.tensors[id];
      if (!is_planned(tensor, options_) || !matches(placement, tensor)) continue;
      if (placement.offset && previous != nullptr) {
        throw bad_input("an offset pins one tensor, but '{}' matches {} and {}", placement.pattern,
                        previous->name, tensor.name)
            .at(ref_to(placement))
            .remedy("Give the name of one of them.");
      }
      if (placement.offset) check_pin(placement, tensor, region);
      previous = &tensor;
      choose(placements_[id], placement, tensor);
    }
  }

  static void check_pin(const memory::Placement& pin, const Tensor& tensor, const Region& region) {
    for (const std::uint32_t alignment : {region.alignment, tensor.alignment}) {
      if (*pin.offset % alignment != 0) {
        throw bad_input("the offset of {} must be a multiple of {}", tensor.name, alignment)
            .at(ref_to(pin));
      }
    }
    const std::uint64_t room = region.capacity_bytes.value_or(UINT64_MAX);
    if (*pin.offset > room || tensor.size_bytes > room - *pin.offset) {
      throw bad_input("the {} bytes of {} would end past the {} bytes of {}", tensor.size_bytes,
                      tensor.name, room, region.name)
          .at(ref_to(pin))
          .remedy(region.chip_bytes == room
                      ? "Lower the offset, or choose another region."
                      : fmt::format("Lower the offset, or raise {}.",
                                    option_ref("region", region.name + "=SIZE")));
    }
  }

  // A narrower pattern may override a wider one, but a pin cannot be overridden or a pattern
  // repeated.
  static void choose(const memory::Placement*& chosen, const memory::Placement& next,
                     const Tensor& tensor) {
    if (chosen != nullptr && (chosen->offset || chosen->pattern == next.pattern)) {
      if (chosen->region != next.region ||
          (chosen->offset && next.offset && chosen->offset != next.offset)) {
        throw contradiction(tensor, ref_to(next), ref_to(*chosen));
      }
      if (chosen->offset) return;
    }
    chosen = &next;
  }

  void apply(const memory::Bar& bar) {
    const std::size_t region = region_of(bar, regions_);
    for (const Step& step : workload_.steps) {
      if (!matches(bar, step)) continue;
      for (const Access& write : step.writes) {
        const Tensor& tensor = workload_.tensors[write.tensor];
        if (tensor.role == Role::Scratch || !is_planned(tensor, options_)) continue;
        const memory::Placement* placement = placements_[write.tensor];
        if (placement != nullptr && placement->region == bar.region) {
          throw contradiction(tensor, ref_to(bar), ref_to(*placement));
        }
        if (barred_[write.tensor].set(region).count() == regions_.size()) {
          throw bad_input("{} is barred from every region", step.op).at(ref_to(bar));
        }
      }
    }
  }

  // The first of these that is not barred: the tensor's tag; the first region and those that were
  // given room; those with no limit; and at last those with no room, for the misfit to name.
  RegionSet free_choice(const Tensor& tensor, RegionSet allowed) const {
    RegionSet tagged;
    RegionSet offered;
    RegionSet unlimited;
    RegionSet all;
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      tagged[i] = regions_[i].mem_id == tensor.mem_id;
      offered[i] = i == 0 || regions_[i].capacity_bytes.value_or(0) > 0;
      unlimited[i] = !regions_[i].capacity_bytes;
      all[i] = true;
    }
    for (const RegionSet choice : {tagged, offered, unlimited}) {
      if ((choice & allowed).any()) return choice & allowed;
    }
    return all & allowed;
  }

  const Workload& workload_;
  const std::vector<Region>& regions_;
  const memory::Options& options_;
  std::vector<const memory::Placement*> placements_;  // For each tensor, the one that counts.
  std::vector<RegionSet> barred_;
};

}  // namespace

void check_options_apply(std::span<const Workload> workloads, const memory::Options& options) {
  if (options.may_match_nothing) return;
  for (const memory::Placement& placement : options.placements) {
    check_applies(placement, workloads, options);
  }
  for (const memory::Bar& bar : options.bars) check_applies(bar, workloads, options.savings.fuse);
}

std::vector<Rule> resolve_rules(const Workload& workload, const std::vector<Region>& regions,
                                const memory::Options& options) {
  ensure(!regions.empty() && regions.size() <= kMaxMemId, "{} regions", regions.size());
  return Resolver(workload, regions, options).resolve();
}

}  // namespace paddock::memory
