// The calls of a compiled program that a target runs, and what the host makes of them.
#pragma once

#include <cstddef>

#include "core/data/calls.h"
#include "core/pipeline/compile.h"

namespace paddock {

struct TargetCalls {
  Calls inputs;           // As the program takes them.
  Calls expected;         // What the host evaluator computes.
  CallSequence sequence;  // If there are several methods, each call has the tensors of its own.
  Calls tolerances;       // As tolerances_for gives them, if a runtime was named.
};

// The first `count` of the job's calls, or one seeded call if the job has none. Several methods get
// as many seeded calls as it takes to try each.
TargetCalls target_calls_of(const Compilation& compilation, std::size_t count = 1,
                            std::optional<Runtime> runtime = {});

// For each of several methods, the job's first call to it, or else a seeded one. It leaves out
// those that fail or never end on the initial state, and gives no outputs.
TargetCalls timed_calls_of(const Compilation& compilation);

// The outputs.npz of a job that has no inputs.
DataFile seeded_output_file(const Compilation& compilation, const TargetCalls& calls);

// A few, and fewer for a larger model, since a simulator is far slower than the host.
std::size_t default_target_calls(const Compilation& compilation);

}  // namespace paddock
