#include "core/formats/pte/replan.h"

#include <algorithm>
#include <bit>

#include "core/formats/pte/calls.h"
#include "core/formats/pte/file.h"
#include "core/formats/pte/overlaps.h"
#include "core/formats/pte/patch.h"
#include "core/formats/pte/program.h"
#include "core/formats/pte/recover.h"
#include "core/memory/schedule/planner.h"
#include "core/memory/schedule/rules.h"
#include "core/support/option_ref.h"

namespace paddock::pte {
namespace {

using Sizes = std::vector<std::uint64_t>;

constexpr std::uint64_t kMaxInferredAlignment = 128;
// Methods that share their state have it here, at the same offsets in each.
constexpr std::uint32_t kSharedStateMemId = 2;
// XNNPACK's kernels read past the end of a tensor, so ExecuTorch pads each region by this much.
constexpr std::uint64_t kXnnpackPadding = 64;

struct Source {
  const fb::Method* method = nullptr;
  std::vector<Slot> slots;
  std::vector<Membership> members;
  std::size_t repairs = 0;
  bool must_change = false;  // The old plan is wrong, or does what the options forbid.
};

std::uint64_t size_at(const Sizes& sizes, std::uint32_t mem_id) {
  return mem_id < sizes.size() ? sizes[mem_id] : 0;
}

std::uint64_t padding_of(const fb::Method& method) {
  for (const fb::Delegate* delegate : items(method.delegates())) {
    if (text(delegate->backend()) == "XnnpackBackend") return kXnnpackPadding;
  }
  return 0;
}

// The file does not say what alignment its kernels and delegates need, but its plan shows it.
std::uint32_t alignment_of(const File& file) {
  std::uint64_t bits = kMaxInferredAlignment;
  for (const fb::Method* method : items(file.program().methods())) {
    for (const Slot& slot : slots_of(*method)) {
      bits |= slot.address.offset;
      bits |= static_cast<std::uint64_t>(method->memory_sizes()->Get(slot.address.mem_id));
    }
  }
  return std::uint32_t{1} << std::countr_zero(bits);
}

bool is_tagged(const memory::Tensor& tensor) {
  return tensor.mem_id && tensor.role != memory::Role::Constant;
}

// Whether some kernel's result overlaps its own operand, other than as the planner would let it.
bool overwrites_an_operand(const Calls& calls, bool permits_in_place) {
  return std::ranges::any_of(calls.calls, [&](const Call& call) {
    if (call.uses.empty() || call.uses.back().effect != Effect::Writes) return false;
    const Slot& result = calls.slots[call.uses.back().slot];
    return std::ranges::any_of(call.uses, [&](const Use& use) {
      const Slot& operand = calls.slots[use.slot];
      const bool is_permitted = permits_in_place && operand.end() == result.end() &&
                                std::ranges::count(call.in_place, use.slot) > 0;
      return &operand != &result && !operand.is_redirected && operand.overlaps(result) &&
             !is_permitted;
    });
  });
}

// Paddock's methods share all their regions, and only the first has the states' first values.
bool shares_all_regions(const File& file) {
  const auto has_first_values = [](const fb::Method* method) {
    return std::any_of(
        items(method->values()).begin(), items(method->values()).end(), [](const fb::Value* value) {
          const fb::Tensor* tensor = value->content_as_Tensor();
          return tensor != nullptr && tensor->allocation() != nullptr && tensor->data_index() != 0;
        });
  };
  const auto& methods = items(file.program().methods());
  if (methods.size() < 2 || !has_first_values(methods[0])) return false;
  const auto& sizes = items(methods[0]->memory_sizes());
  return std::all_of(methods.begin() + 1, methods.end(), [&](const fb::Method* method) {
    const auto& own = items(method->memory_sizes());
    return !has_first_values(method) &&
           std::equal(own.begin(), own.end(), sizes.begin(), sizes.end());
  });
}

Error in_method(Error&& error, const fb::Method& method) {
  return std::move(error).at(fmt::format("the method {}", text(method.name())));
}

class Replanner {
 public:
  Replanner(const File& file, const ReplanOptions& options)
      : options_(options),
        planning_{.placements = options.placements,
                  .bars = options.bars,
                  .savings = {.in_place = options.in_place, .fuse = false, .reorder = false}},
        alignment_(alignment_of(file)),
        patch_(file) {
    for (const fb::Method* method : items(file.program().methods())) {
      try {
        Calls calls = calls_of(*method);
        const std::size_t repairs = repair_overlaps(calls);
        const bool must_change = repairs > 0 || overwrites_an_operand(calls, options.in_place);
        Recovery recovery = recover_workload(calls);
        sources_.push_back(
            {method, std::move(calls.slots), std::move(recovery.members), repairs, must_change});
        workloads_.push_back(std::move(recovery.workload));
      } catch (Error& error) {
        throw in_method(std::move(error), *method);
      }
    }
  }

  Replanned run() && {
    shares_state_ = std::ranges::count_if(sources_, [](auto& s) { return !s.slots.empty(); }) > 1 &&
                    std::ranges::any_of(workloads_, has_state_where_shared);
    for (memory::Workload& workload : workloads_) settle_tags(workload);
    memory::check_options_apply(workloads_, planning_);
    std::vector<MethodPlan> methods;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i].slots.empty()) continue;
      try {
        methods.push_back(replan(sources_[i], workloads_[i]));
      } catch (Error& error) {
        throw in_method(std::move(error), *sources_[i].method);
      }
    }
    return {std::move(patch_).finish(), std::move(methods)};
  }

 private:
  static bool has_state_where_shared(const memory::Workload& workload) {
    return std::ranges::any_of(workload.tensors, [](const memory::Tensor& tensor) {
      return tensor.role == memory::Role::State && tensor.mem_id == kSharedStateMemId;
    });
  }

  bool is_frozen(std::optional<std::uint32_t> mem_id) const {
    return shares_state_ && mem_id == kSharedStateMemId;
  }

  void settle_tags(memory::Workload& workload) const {
    for (memory::Tensor& tensor : workload.tensors) {
      if (is_frozen(tensor.mem_id)) {
        tensor.role = memory::Role::Constant;
      } else if (tensor.mem_id == 1 || !options_.keep_tags) {
        tensor.mem_id.reset();
      } else if (std::ranges::count(options_.regions, tensor.mem_id, &Region::mem_id) == 0) {
        throw bad_input("{} has mem_id {}, and the target has no such region", tensor.name,
                        tensor.mem_id.value_or(0))
            .remedy(fmt::format("Describe it in the target file, or give {}.",
                                option_ref("drop-tags")));
      }
    }
    for (memory::Step& step : workload.steps) {
      std::erase_if(step.writes, [&](const memory::Access& write) {
        return workload.tensors[write.tensor].role == memory::Role::Constant;
      });
      if (step.writes.empty()) step.in_place.clear();
    }
  }

  MethodPlan replan(const Source& source, const memory::Workload& workload) {
    const auto& sizes = *source.method->memory_sizes();
    MethodPlan result{std::string(text(source.method->name())), {sizes.begin(), sizes.end()}};
    result.sizes_after = result.sizes_before;
    result.repairs = source.repairs;
    const bool may_stay = !source.must_change && meets_options(result.sizes_before);
    std::optional<memory::Plan> plan;
    try {
      plan = plan_method(workload, result.sizes_before, padding_of(*source.method));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::DoesNotFit || !may_stay) throw;
      return result;
    }
    Sizes after = memory_sizes(plan->map);
    if (may_stay && slow_bytes(after) > slow_bytes(result.sizes_before)) return result;

    after.resize(std::max(after.size(), result.sizes_before.size()));
    after.front() = result.sizes_before.front();
    result.sizes_before.resize(after.size());
    patch_.set_memory_sizes(*source.method, after);
    for (SlotId id = 0; id < source.slots.size(); ++id) {
      const auto [tensor, offset] = source.members[id];
      if (const auto& address = plan->addresses[tensor]) {
        patch_.set_address(*source.slots[id].tensor, {address->mem_id, address->offset + offset});
      } else if (const Slot& slot = source.slots[id]; slot.escapes && source.repairs > 0) {
        throw unsupported(
            "value {} may be overwritten too early, and cannot leave the region "
            "where the methods share state",
            slot.value);
      }
    }
    result.sizes_after = std::move(after);
    result.map = std::move(plan->map);
    return result;
  }

  memory::Plan plan_method(const memory::Workload& workload, const Sizes& before,
                           std::uint64_t padding) const {
    std::vector<Region> regions = options_.regions;
    for (Region& region : regions) {
      if (is_frozen(region.mem_id)) {
        check_frozen(region, size_at(before, region.mem_id));
        region.capacity_bytes = 0;
      } else if (region.capacity_bytes) {
        *region.capacity_bytes -= std::min(*region.capacity_bytes, padding);
      }
    }
    try {
      memory::Plan plan = memory::plan_leniently(workload, regions, planning_);
      for (std::size_t i = 0; i < regions.size(); ++i) {
        memory::RegionUse& use = plan.map.regions[i];
        const std::uint64_t extra = is_frozen(use.mem_id) ? size_at(before, use.mem_id)
                                                          : (use.used_bytes > 0 ? padding : 0);
        use.capacity_bytes = options_.regions[i].capacity_bytes;
        use.used_bytes += extra;
        use.lower_bound_bytes += extra;
      }
      plan.map.constant_bytes = 0;  // Not known: the workload has planned tensors only.
      return plan;
    } catch (Error& error) {
      if (error.kind() != ErrorKind::DoesNotFit) throw;
      std::string advice = error.advice();
      if (padding > 0) advice += fmt::format("\nAdd {} bytes to these sizes for XNNPACK.", padding);
      if (std::ranges::any_of(workload.tensors, is_tagged)) {
        advice += fmt::format("\nWith {}, tensors may leave the regions that the file gives them.",
                              option_ref("drop-tags"));
      }
      throw std::move(error).remedy(advice);
    }
  }

  void check_frozen(const Region& region, std::uint64_t size) const {
    if (std::ranges::count(options_.placements, region.name, &memory::Placement::region) > 0) {
      throw bad_input("nothing can be placed in {}, where the methods share state", region.name);
    }
    if (region.capacity_bytes.value_or(size) < size) {
      throw does_not_fit("the region {} is {} bytes short of the state that the methods share",
                         region.name, size - *region.capacity_bytes)
          .remedy(fmt::format("The smallest size that works is {}.",
                              option_ref("region", fmt::format("{}={}", region.name, size))));
    }
  }

  bool meets_options(const Sizes& sizes) const {
    const auto fits = [&](const Region& region) {
      return size_at(sizes, region.mem_id) <= region.capacity_bytes.value_or(UINT64_MAX) &&
             region.alignment <= alignment_;
    };
    return options_.keep_tags && options_.placements.empty() && options_.bars.empty() &&
           std::ranges::all_of(options_.regions, fits);
  }

  std::uint64_t slow_bytes(const Sizes& sizes) const {
    std::uint64_t total = 0;
    for (const Region& region : options_.regions) {
      // Fast memory is free only if it was offered.
      if (!region.fast || !region.capacity_bytes) total += size_at(sizes, region.mem_id);
    }
    return total;
  }

  const ReplanOptions& options_;
  memory::Options planning_;
  std::uint32_t alignment_;
  Patch patch_;
  std::vector<Source> sources_;
  std::vector<memory::Workload> workloads_;  // One for each source.
  bool shares_state_ = false;
};

}  // namespace

std::vector<Region> regions_of(ByteView file) {
  const File source(file);
  const std::uint32_t alignment = alignment_of(source);
  std::vector<Region> regions = standard_regions();
  for (const fb::Method* method : items(source.program().methods())) {
    for (const Slot& slot : slots_of(*method)) {
      for (std::uint32_t id = regions.back().mem_id + 1; id <= slot.address.mem_id; ++id) {
        regions.push_back({.name = fmt::format("mem{}", id), .mem_id = id});
      }
    }
  }
  for (Region& region : regions) {
    region.capacity_bytes.reset();
    region.alignment = alignment;
  }
  return regions;
}

bool has_state(ByteView file) {
  const File source(file);
  for (const fb::Method* method : items(source.program().methods())) {
    const memory::Workload workload = recover_workload(calls_of(*method)).workload;
    if (std::ranges::count(workload.tensors, memory::Role::State, &memory::Tensor::role) > 0)
      return true;
  }
  return false;
}

Replanned replan(ByteView file, const ReplanOptions& options) {
  const File source(file);
  if (shares_all_regions(source)) {
    throw unsupported("the methods share their state among their other tensors")
        .remedy("Give the regions to paddock compile, with the model itself.");
  }
  Replanned replanned = Replanner(source, options).run();
  // Tables that overlap one another pass the verifier, but not once one of them has changed.
  const File check(replanned.file);
  return replanned;
}

}  // namespace paddock::pte
