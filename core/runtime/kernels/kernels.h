// The kernels' functions, and the one table through which they are called.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/runtime/executor.h"
#include "core/runtime/kernel.h"
#include "core/runtime/parameters.h"

namespace paddock::runtime {

using reference::Status;

// The parameters of one step, and the memory of its operands.
class Operands {
 public:
  Operands(const Executor& executor, const std::byte* parameters,
           std::span<const Location> locations)
      : executor_(executor), parameters_(parameters), locations_(locations) {}

  template <typename T>
  const T& parameters() const {
    return *reinterpret_cast<const T*>(parameters_);
  }

  const Executor& executor() const { return executor_; }
  std::size_t count() const { return locations_.size(); }
  std::int32_t size(std::size_t index) const {
    return static_cast<std::int32_t>(locations_[index].size);
  }
  template <typename T = std::int8_t>
  T* at(std::size_t index) const {
    return reinterpret_cast<T*>(executor_.bytes_at(locations_[index]).data());
  }

 private:
  const Executor& executor_;
  const std::byte* parameters_;
  std::span<const Location> locations_;
};

// The linker knows them by plain names, so that a bundle can list those that it needs in C.
#define PADDOCK_DECLARATION(enumerator, name) \
  KernelFunction name##_kernel asm("paddock_" #name "_kernel");
PADDOCK_KERNELS(PADDOCK_DECLARATION)
#undef PADDOCK_DECLARATION

// By Kernel. Nothing else refers to a kernel, so the linker keeps only those in a program's table.
extern const std::array<KernelFunction*, kKernelCount> kAllKernels;

}  // namespace paddock::runtime
