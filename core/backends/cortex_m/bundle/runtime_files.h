// The runtime as the build leaves it for bundles. core/runtime/firmware/gather_runtime.py has the
// format.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/support/bytes.h"
#include "core/target/cores.h"
#include "core/target/target.h"

namespace paddock::bundle {

using KernelNames = std::set<std::string, std::less<>>;

// What a model with certain kernels needs of the runtime.
struct RuntimeFiles {
  InstructionSet isa;
  RuntimeBuild build;
  std::string folder;
  std::vector<std::string> files;
  std::uint64_t flash_bytes = 0;

  Bytes read(const std::string& path) const;
};

RuntimeFiles find_runtime_files(const std::string& root, const Target& target,
                                const KernelNames& kernels);

}  // namespace paddock::bundle
