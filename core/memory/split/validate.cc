#include "core/memory/split/validate.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace paddock::split {
namespace {

// Adjacent bytes of a tensor.
struct Run {
  std::int64_t address = 0;
  std::int64_t size = 0;
  std::int64_t position = 0;  // In the whole tensor.
};

// In place of tensors. Sources may share bytes, so all that counts is that theirs are untouched.
constexpr TensorId kUntouched = UINT32_MAX;
constexpr TensorId kGarbage = UINT32_MAX - 1;

// What each byte holds, as stretches.
class Memory {
 public:
  void write(const Run& run, TensorId tensor) {
    if (run.size == 0) return;
    const std::int64_t end = run.address + run.size;
    const Contents after = std::prev(stretches_.upper_bound(end))->second;
    stretches_.erase(stretches_.lower_bound(run.address), stretches_.upper_bound(end));
    stretches_[run.address] = {tensor, run.address - run.position};
    stretches_[end] = after;
  }

  bool holds(const Run& run, TensorId tensor) const {
    const Contents wanted{tensor, tensor == kUntouched ? 0 : run.address - run.position};
    for (auto at = std::prev(stretches_.upper_bound(run.address));
         at != stretches_.end() && at->first < run.address + run.size; ++at) {
      if (at->second != wanted) return false;
    }
    return true;
  }

 private:
  struct Contents {
    TensorId tensor = 0;
    std::int64_t origin = 0;  // Where its first byte would be.

    bool operator==(const Contents&) const = default;
  };

  // By start; each lasts until the next.
  std::map<std::int64_t, Contents> stretches_ = {{INT64_MIN, {kUntouched, 0}}};
};

class Replay {
 public:
  Replay(const Network& network, StepId first, const AddressOf& address_of)
      : network_(network), first_(first), address_of_(address_of) {}

  void write(const Tile& tile) {
    for (const Run& run : runs_of(tile)) memory_.write(run, tile.tensor);
  }

  bool holds(const Tile& tile) const {
    const TensorId wanted =
        network_.tensors[tile.tensor].writer < first_ ? kUntouched : tile.tensor;
    return tile.layout.contains(tile.box) &&
           std::ranges::all_of(runs_of(tile),
                               [&](const Run& run) { return memory_.holds(run, wanted); });
  }

  // Returns the tensor that it finds damaged.
  std::optional<TensorId> run(const Action& action, const KernelNeeds& needs) {
    if (!action.is_move() && needs.scratch_bytes > 0) {
      memory_.write({address_of_(network_.scratch_of(action.step)), needs.scratch_bytes}, kGarbage);
    }
    for (const Tile& read : action.reads) {
      if (!holds(read)) return read.tensor;
    }
    write(action.write);
    for (std::size_t index = 0; index < action.reads.size(); ++index) {
      const Tile& read = action.reads[index];
      const bool in_place = needs.may_overwrite(index);
      const bool may_overwrite = action.is_move()
                                     ? start_of(action.write) <= start_of(read)
                                     : in_place && start_of(action.write) == start_of(read);
      if (!may_overwrite && !holds(read)) return read.tensor;
    }
    if (action.is_move() || needs.scratch_bytes == 0) return std::nullopt;
    memory_.write({address_of_(network_.scratch_of(action.step)), needs.scratch_bytes}, kGarbage);
    return holds(action.write) ? std::nullopt : std::optional(action.write.tensor);
  }

 private:
  std::int64_t start_of(const Tile& tile) const {
    return address_of_(tile.tensor) +
           tile.box.start_in(tile.layout) * network_.tensors[tile.tensor].width;
  }

  std::vector<Run> runs_of(const Tile& tile) const {
    const Network::Tensor& tensor = network_.tensors[tile.tensor];
    std::vector<Run> runs;
    for (std::vector<Box> pending = {tile.box}; !pending.empty() && !tile.box.is_empty();) {
      const Box box = pending.back();
      pending.pop_back();
      if (box.is_contiguous_in(tile.layout) && box.is_contiguous_in(tensor.whole)) {
        runs.push_back({start_of({tile.tensor, box, tile.layout}), box.elements() * tensor.width,
                        box.start_in(tensor.whole) * tensor.width});
        continue;
      }
      const std::size_t axis = box.major_axis();
      for (std::int32_t index = box[axis].begin; index < box[axis].end; ++index) {
        pending.push_back(box.with(axis, {index, index + 1}));
      }
    }
    return runs;
  }

  const Network& network_;
  StepId first_;
  const AddressOf& address_of_;
  Memory memory_;
};

}  // namespace

std::optional<std::string> validate(const Network& network, StepId first,
                                    std::span<const KernelNeeds> needs,
                                    std::span<const Action> actions, const AddressOf& address_of) {
  const auto whole = [&](TensorId id) {
    return Tile{id, network.tensors[id].whole, network.tensors[id].whole};
  };
  const auto name_of = [&](TensorId id) { return network.workload.tensors[id].name; };
  const StepId last = first + needs.size() - 1;
  Replay replay(network, first, address_of);
  for (const Action& action : actions) {
    if (const std::optional<TensorId> damaged = replay.run(action, needs[action.step - first])) {
      return fmt::format("a tile of {} finds {} missing or overwritten",
                         name_of(action.write.tensor), name_of(*damaged));
    }
  }
  for (StepId step = first; step <= last; ++step) {
    const TensorId result = network.steps[step].result;
    if (network.tensors[result].last_read > last && !replay.holds(whole(result))) {
      return fmt::format("{} is not whole at the end of its chain", name_of(result));
    }
  }
  return std::nullopt;
}

}  // namespace paddock::split
