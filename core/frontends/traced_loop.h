// Makes the cheapest loop that does what a model's own does.
//
// Formats have one general loop, which carries its counters, its weights and the tensor that it
// fills, and tests a condition. So the body is built once on placeholders, studied, and copied:
// - If the condition compares counters with constants, the iterations are counted. A short loop
//   is then unrolled.
// - What no iteration changes is not carried, and nor are the counters of a counted loop.
// - A tensor that is only written, a row in each iteration, is collected.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/ir/control/build.h"

namespace paddock {

struct LoopTrace {
  ir::Values initial;
  ir::Value number;  // A placeholder, as are the next ones. No older node depends on them.
  ir::Values carried;
  control::Iteration iteration;
  ir::Values checks;  // Bool tensors.
};

// With its placeholders.
LoopTrace begin_trace(ir::Graph& graph, ir::Values initial);

class TracedLoop {
 public:
  // `limit` and `enter` are as for control::loop, but either may be null.
  TracedLoop(LoopTrace trace, ir::Value limit, ir::Value enter);

  // The carried values, and then the collected ones.
  ir::Values build(std::int64_t most_unrolled) const;
  // For each check, where it held in all iterations.
  ir::Values build_checks() const;

 private:
  using Slots = std::vector<std::size_t>;

  // An int32 that is start + step * number.
  struct Counter {
    std::int64_t start = 0;
    std::int64_t step = 0;

    std::int64_t at(std::int64_t number) const { return start + step * number; }
  };

  enum class Role : std::uint8_t { Carried, Unchanged, Counts, FilledForwards, FilledBackwards };

  void find_counters();
  std::optional<Counter> as_counter(ir::Value x) const;
  std::optional<std::int64_t> first_false(ir::Value condition, int depth) const;
  std::optional<std::int64_t> count_iterations() const;
  Role role_of(std::size_t slot) const;
  Role fill_order(ir::Value position) const;

  ir::Values nodes_behind(ir::Values roots) const;
  Slots slots_behind(ir::Values roots) const;
  ir::Values copy(const ir::Values& roots, ir::Value number, const Slots& slots,
                  const ir::Values& carried) const;
  control::Iteration iterate(ir::Value number, const Slots& slots, const ir::Values& carried,
                             const ir::Values& collected) const;
  ir::Values unroll(const Slots& slots, const ir::Values& collected) const;
  ir::Values repeat(const ir::Values& initial, const control::LoopBody& body) const;

  LoopTrace trace_;
  ir::Value limit_;
  ir::Value enter_;
  std::map<std::size_t, Counter> counters_;  // By the id of a placeholder.
  std::optional<std::int64_t> count_;
  std::map<std::size_t, int> uses_;  // By id, within the body.
  std::vector<Role> roles_;
};

}  // namespace paddock
