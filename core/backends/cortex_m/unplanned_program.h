// A program's steps and tensors, before they have an order and addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/backends/cortex_m/select.h"
#include "core/backends/dataflow.h"
#include "core/backends/program.h"
#include "core/ir/graph.h"
#include "core/memory/schedule/workload.h"
#include "core/runtime/payload.h"
#include "core/support/bytes.h"

namespace paddock::cortex_m {

// Some bytes of a tensor.
struct Extent {
  memory::TensorId tensor = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool operator==(const Extent&) const = default;
};

// One step of the payload.
struct Call {
  runtime::Kernel kernel = runtime::Kernel::Copy;
  Bytes parameters;
  std::vector<Extent> operands;
  std::uint32_t layer = 0;  // Among those of its routine.

  bool is_needless() const { return kernel == runtime::Kernel::Copy && operands[0] == operands[1]; }
};

// What a step of the workload runs: one call of one layer, or the tiles of a chain of layers.
struct Routine {
  struct Tile {
    memory::TensorId slot = 0;  // The tensor at whose start it lies.
    memory::BufferUse use;      // Without an address. Its steps are the routine's layers.
  };

  std::vector<Call> calls;
  StepLayers layers;
  std::vector<Tile> tiles;
  // Its last call may jump to just after this fence, counted among the fences.
  std::optional<std::uint32_t> jumps_past;
};

struct UnplannedProgram {
  memory::Workload workload;
  std::vector<Routine> routines;  // One for each step.
  std::vector<memory::TensorId> inputs;
  std::vector<memory::TensorId> outputs;
  std::vector<memory::TensorId> states;
  // The contents of each constant, and the initial value of each state.
  std::unordered_map<memory::TensorId, std::shared_ptr<const Bytes>> data;
  // Until the program is split: by tensor, the node that it holds, or null.
  ir::Values values;

  memory::TensorId add_tensor(memory::Tensor tensor);
};

// Adds the copies that give every output a tensor of its own and every state its next value.
UnplannedProgram make_unplanned_program(const ir::Graph& graph, std::vector<Selection> selections);

}  // namespace paddock::cortex_m
