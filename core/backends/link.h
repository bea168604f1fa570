// Making one program of those that a back end has built for the methods of a model.
#pragma once

#include <span>
#include <string>

#include "core/backends/program.h"

namespace paddock {

// Its states lie where those of the other methods do. The rest of its memory overlaps theirs.
struct MethodProgram {
  std::string name;
  Signature signature;
  Program program;
};

// The facts of the first method, with the memory, kernels and partitions of all. The back end still
// has to link the files, and to count what they share.
Program merged_facts(std::span<const MethodProgram> methods);

}  // namespace paddock
