// What a back end makes of a lowered graph, and the facts about it that a report needs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/origin.h"
#include "core/ir/signature.h"
#include "core/memory/memory_map.h"
#include "core/support/bytes.h"
#include "core/target/target.h"

namespace paddock {

// One step of the program, in the order of execution.
struct Layer {
  std::string name;    // Unique in the program.
  std::string op;      // The TOSA name, such as CONV2D, or QUANTIZE or DEQUANTIZE.
  std::string kernel;  // What runs it, such as helium_conv or reference.
  ir::Origin origin;
  std::uint64_t macs = 0;
  std::optional<std::uint64_t> cycles;     // Vela's estimate, for a layer that it kept.
  std::vector<std::uint32_t> inputs;       // The layers whose results it reads.
  std::optional<std::uint32_t> partition;  // Absent for a portable kernel.
  std::uint64_t constant_bytes = 0;        // Of the constants that no earlier layer reads.
  // In a program with control flow, how often a call runs it, if the data have no say in that.
  // `macs` and `cycles` are for one run. Each control::Statement but Compute is a layer, whose `op`
  // is the name of its kind; the report words the path from how often those ran.
  std::optional<std::uint64_t> runs;
};

struct RunnerFlag {
  std::string name;  // A CMake variable of ExecuTorch's Arm runner.
  std::uint64_t bytes = 0;
};

// What Vela says of the partitions of an Ethos-U program.
struct NpuFacts {
  std::uint64_t scratch_bytes = 0;  // The largest of any partition, as is the fast scratch.
  std::uint64_t fast_scratch_bytes = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t cycles = 0;  // An estimate, which leaves out the portable kernels.
  std::uint64_t clock_hz = 0;
  std::vector<RunnerFlag> runner_flags;
  std::string cmake;  // Sets the runner flags; saved as model.cmake.
};

// The outside tool that made a program.
struct ToolUse {
  std::string version;   // Empty if the tool has to be asked.
  std::string settings;  // What the figures depend on, such as Vela's system configuration.
};

// One way to run a model: with whole tensors, or with some chains of layers split into tiles.
struct ScheduleFacts {
  struct Chain {
    std::string first_layer;
    std::string last_layer;
    std::uint32_t layers = 0;
    std::uint32_t tiles = 0;
    ir::Shape shape;  // Of the last layer's result.
    ir::Shape tile_shape;
  };

  std::uint64_t ram_bytes = 0;
  std::uint64_t estimated_cycles = 0;
  std::uint32_t steps = 0;
  bool chosen = false;
  std::vector<Chain> chains;
};

struct Program {
  Bytes pte;
  Bytes payload;                       // What Paddock's runtime executes; empty for other targets.
  std::vector<Bytes> tosa_partitions;  // For the targets that are reached through TOSA files.
  std::uint32_t partitions = 0;        // Delegate calls.
  std::vector<Layer> layers;
  // The layer of each step of the payload. Empty if each layer is one step.
  std::vector<std::uint32_t> step_layers;
  std::vector<ScheduleFacts> schedules;  // Those that a search found, the largest first.
  memory::MemoryMap memory;
  std::vector<std::string> kernels;  // The portable ones to link, such as aten::add.out; sorted.
  std::optional<NpuFacts> npu;
  std::optional<ToolUse> tool;
  std::optional<std::uint64_t> flash_bytes;  // What shipping the model adds to a firmware.
  std::uint64_t code_bytes = 0;              // The part of that which is the runtime's.
  std::map<std::string, Bytes> bundle;       // The files for a firmware project, by relative path.
  std::map<std::string, Bytes> files;        // Other artifacts, by name.
  std::vector<std::string> notes;
};

}  // namespace paddock
