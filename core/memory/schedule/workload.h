// A program as the memory planner sees it: tensors, and steps that read and write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/origin.h"

namespace paddock::memory {

using TensorId = std::uint32_t;  // Indexes Workload::tensors.
using StepId = std::uint32_t;    // Indexes Workload::steps.

enum class Role : std::uint8_t {
  Intermediate,  // Lives from the step that writes it to the last that reads it.
  Input,         // Holds a value before the first step. A call may overwrite it once it is dead.
  Output,        // Keeps its value after the last step.
  State,         // Keeps its value between calls. A step that writes it ends the old value.
  Scratch,       // One step's working memory, listed among its writes.
  Constant,      // Read-only, and not planned.
};

struct Tensor {
  std::string name;
  ir::Origin origin;
  std::uint64_t size_bytes = 0;
  Role role = Role::Intermediate;
  // What kernels need of its address when it lies inside another tensor; at least the size of an
  // element. A tensor that lies in no other has its region's alignment too.
  std::uint32_t alignment = 1;
  std::optional<std::uint32_t> mem_id;  // Keeps it in a region unless the options say otherwise.
};

struct Access {
  TensorId tensor = 0;
  // The bytes that the step loads or stores there, repeats included. Fast memory goes to the
  // tensors with the most traffic per byte. If absent, each byte is touched once.
  std::optional<std::uint64_t> traffic_bytes;
};

// Whether a step only moves bytes, so that the right addresses make it needless.
enum class Copy : std::uint8_t {
  None,
  // The result is the bytes of the one operand from Step::view_offset on: a reshape, a contiguous
  // slice, or the write-back of a state's next value, whose result is the State tensor itself.
  View,
  Concat,  // The result is the operands end to end.
};

// The kernel stays right if its result starts `distance` bytes or more below the operand's start.
struct Overlap {
  TensorId operand = 0;
  std::uint64_t distance = 0;
};

struct Step {
  std::string op;              // As bars name it, such as CONV2D.
  std::vector<Access> reads;   // An operand that the kernel uses twice is listed twice.
  std::vector<Access> writes;  // The first is "the result". Scratch comes last.

  // What the step permits. The planner decides, and checks that no value is lost.
  Copy copy = Copy::None;
  std::uint64_t view_offset = 0;
  // Operands at whose very address the result may start, best first. Here and in `overlaps`, an
  // operand that is read twice needs the permission twice.
  std::vector<TensorId> in_place;
  std::vector<Overlap> overlaps;

  // No step moves across a fence, which is where the program may jump from or to. It need not write
  // anything. It may overwrite what it reads, so a loop can be planned as if it ran once.
  bool is_fence = false;
};

// The steps come in an order that computes the right values. One step writes each intermediate,
// output and scratch tensor, and none an input or a constant.
struct Workload {
  std::vector<Tensor> tensors;
  std::vector<Step> steps;
};

}  // namespace paddock::memory
