// Decides which tensors share bytes, and states what is left as a problem for the solver.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/memory/schedule/lifetimes.h"
#include "core/memory/schedule/rules.h"
#include "core/memory/schedule/workload.h"
#include "core/memory/solver/problem.h"

namespace paddock::memory {

// The ways of sharing that are allowed.
struct Policy {
  bool views = false;  // Of a whole tensor, and write-backs of state.
  bool slices = false;
  bool concats = false;
  bool in_place = false;
  bool overlap = false;

  bool operator==(const Policy&) const = default;
};

inline Policy policy_of(const Savings& savings) {
  return {savings.alias, savings.alias, savings.alias, savings.in_place, savings.overlap};
}

struct Sharing {
  std::vector<StepId> order;  // Without the copies that have become needless.
  solver::Problem problem;    // Without its regions. Its steps index `order`.
  // For each tensor, the buffer that starts where it starts, and its own life in steps of `order`.
  std::vector<std::optional<solver::BufferId>> buffers;
  std::vector<Lifetime> lifetimes;
  Policy used;  // The part of the policy that made a difference.
};

Sharing share(const Workload& workload, std::span<const StepId> order, std::span<const Rule> rules,
              const Policy& policy);

}  // namespace paddock::memory
