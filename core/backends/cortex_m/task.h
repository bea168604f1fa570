// A call of one kernel, which computes one node and perhaps some of the nodes that lead to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "core/backends/cortex_m/fusion.h"
#include "core/ir/graph.h"
#include "core/memory/schedule/workload.h"
#include "core/runtime/payload.h"
#include "core/support/bytes.h"

namespace paddock::cortex_m {

// A value of the graph or, if that is null, data that was prepared for the kernel.
struct Operand {
  ir::Value value;
  Bytes data;
  // The result may start where this operand does.
  bool in_place = false;
  // The result may start this far, or further, below this operand's start.
  std::optional<std::uint64_t> overlap_distance;
};

struct Task {
  runtime::Kernel kernel = runtime::Kernel::Copy;
  ir::Value principal;  // The node that reports name it after.
  Bytes parameters;
  std::vector<Operand> operands;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t scratch_traffic_bytes = 0;
  std::int64_t other_macs = 0;  // How many more it does than `principal` has; negative for fewer.
  memory::Copy copy = memory::Copy::None;
  std::uint64_t view_offset = 0;
};

// The size and the offsets of every tensor are checked to fit before a payload is written.
constexpr std::int32_t int32(std::int64_t value) { return static_cast<std::int32_t>(value); }

template <typename T>
  requires std::is_trivially_copyable_v<T>
Bytes array_bytes(const std::vector<T>& values) {
  const ByteView bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <typename T>
Bytes struct_bytes(const T& value) {
  return array_bytes(std::vector<T>{value});
}

}  // namespace paddock::cortex_m
