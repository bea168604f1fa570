// The calls that compute custom.signal_* nodes, on the host and on Cortex-M alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/ir/graph.h"
#include "core/runtime/kernel.h"
#include "core/runtime/signal/signal.h"

namespace paddock::eval {

struct SignalCall {
  runtime::Kernel kernel;
  runtime::signal::Routine* routine;
  Bytes parameters;
  bool in_place = true;  // The result may start where the first operand does.
  std::uint64_t scratch_bytes = 0;
};

// Both decline other nodes.
std::optional<SignalCall> encode_signal(ir::Value node);
std::optional<ir::Tensor> evaluate_signal(ir::Value node, std::span<const ir::Tensor> operands);

}  // namespace paddock::eval
