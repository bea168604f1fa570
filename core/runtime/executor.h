// Runs a payload in memory that the caller owns. It needs no heap and keeps nothing of its own.
#pragma once

#include <cstddef>
#include <span>

#include "core/runtime/control_flow.h"
#include "core/runtime/payload.h"
#include "core/runtime/reference/reference.h"

namespace paddock::runtime {

class Operands;
using KernelFunction = reference::Status(const Operands& operands);

class Executor {
 public:
  // `arenas` has the start of each of the payload's arenas, and `kernels` the function of each
  // Kernel, or null for one that the program leaves out. Both outlive the executor.
  Executor(Payload payload, std::byte* const* arenas, KernelFunction* const* kernels)
      : payload_(payload), arenas_(arenas), kernels_(kernels) {}

  // One with the same kernels, for a payload that is the operand of a step.
  Executor for_payload(Payload payload, std::byte* const* arenas) const {
    return {payload, arenas, kernels_};
  }

  // An inference may overwrite its inputs, and writing inputs may overwrite the last outputs.
  std::span<std::byte> bytes_at(const Location& location) const {
    std::byte* base = location.arena == Location::kInPayload
                          ? const_cast<std::byte*>(payload_.start())
                          : arenas_[location.arena];
    return {base + location.offset, location.size};
  }

  // Gives every state its initial value. Call it before the first inference.
  void reset() const;

  [[nodiscard]] reference::Status run(const Step& step) const;

  // An inference is the payload's steps, in order but for jumps, until one fails.
  // `run_step(index)` must run that step.
  template <typename RunStep>
  [[nodiscard]] reference::Status infer(RunStep run_step) const {
    const std::span<const Step> steps = payload_.steps();
    for (std::uint32_t index = 0; index < steps.size();) {
      const reference::Status status = run_step(index);
      if (status == reference::Status::Ok) {
        ++index;
      } else if (status == reference::Status::Jumps) {
        index = reinterpret_cast<const Jump*>(payload_.read(steps[index].parameters).data())
                    ->destination;
      } else {
        return status;
      }
    }
    return reference::Status::Ok;
  }

 private:
  Payload payload_;
  std::byte* const* arenas_;
  KernelFunction* const* kernels_;
};

}  // namespace paddock::runtime
