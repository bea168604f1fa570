// A program of whole tensors, as splitting sees it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/ir/graph.h"
#include "core/memory/options.h"
#include "core/memory/schedule/workload.h"
#include "core/memory/split/box.h"
#include "core/memory/split/prices.h"
#include "core/memory/split/stage.h"
#include "core/target/target.h"

namespace paddock::split {

using memory::StepId;
using memory::TensorId;

// Bytes that are alive together, or room for them.
struct Load {
  std::int64_t total = 0;
  std::int64_t bulky = 0;  // In buffers for which only the largest region is large enough.

  Load operator+(Load other) const { return {total + other.total, bulky + other.bulky}; }
  Load operator-(Load other) const { return {total - other.total, bulky - other.bulky}; }
  Load& operator+=(Load other) { return *this = *this + other; }
  bool is_within(Load room) const { return total <= room.total && bulky <= room.bulky; }
};

inline Load max(Load a, Load b) { return {std::max(a.total, b.total), std::max(a.bulky, b.bulky)}; }

inline constexpr std::int64_t kNoLimit = std::int64_t{1} << 40;

struct Network {
  struct Tensor {
    std::int64_t planned_bytes = 0;  // None for a constant, or if the caller owns it.
    std::int64_t width = 1;          // Of an element.
    Box whole;                       // Empty unless a stage reads or writes it.
    std::optional<StepId> writer;    // Absent for an input, a state or a constant.
    StepId last_read = 0;            // For an output or a state, the number of steps.
    // Likewise for its bytes, which reshapes of it share.
    StepId last_use = 0;
    const memory::Placement* placement = nullptr;
  };

  struct Step {
    std::optional<Stage> stage;            // Absent if it only runs whole.
    std::vector<TensorId> sources;         // What it reads, once each, less the constants.
    std::vector<std::int64_t> bytes_read;  // Of each of those.
    TensorId result = 0;                   // Means nothing for a fence.
    std::int64_t scratch_bytes = 0;
    bool is_reshape = false;
    Load before;  // Alive when it starts.
    Load during;
  };

  // `values` has the node of each tensor that holds one. The workload and the options outlive this.
  Network(const memory::Workload& workload, std::span<const ir::Value> values,
          const std::vector<Region>& regions, const memory::Options& options, Prices prices);

  // A tile may need scratch where the whole step has none, so each step has an id for it.
  TensorId scratch_of(StepId step) const { return workload.tensors.size() + step; }
  // The tensor whose name, origin and placement that scratch takes.
  TensorId scratch_namesake(StepId step) const { return workload.steps[step].writes.back().tensor; }

  Load load_of(std::int64_t bytes) const { return {bytes, bytes > second_room ? bytes : 0}; }
  // What is saved if a result shares this many bytes with a source.
  Load shared_load(std::int64_t bytes, TensorId result, TensorId source) const;

  // What a whole step costs.
  double cycles_of(StepId id) const;
  std::vector<Traffic> traffic_of(StepId id) const;

  const memory::Workload& workload;
  Prices prices;
  memory::Savings savings;
  std::vector<Tensor> tensors;
  std::vector<Step> steps;
  // No schedule needs less than the inputs or the outputs, with the state.
  std::int64_t floor_bytes = 0;
  // Within the capacities and the budgets of the regions that tensors go to by themselves.
  Load room;
  std::int64_t second_room = 0;  // Of the second largest of those.
};

}  // namespace paddock::split
