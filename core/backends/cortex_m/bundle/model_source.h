// A Cortex-M program as C, in the terms of core/runtime/api/paddock.h.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/backends/cortex_m/bundle/runtime_files.h"
#include "core/backends/program.h"

namespace paddock::bundle {

// One for each of the payload's methods.
struct Entry {
  std::string name;  // Empty in a model that has just the one, unnamed.
  const Signature* signature = nullptr;
};

std::string model_source(const Program& program, const std::vector<Entry>& entries);
std::string kernel_table_source(const KernelNames& kernels);

// What the two take of flash once they are compiled.
std::uint64_t model_flash_bytes(const Program& program, const std::vector<Entry>& entries);

}  // namespace paddock::bundle
