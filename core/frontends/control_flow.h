// Branches and loops, as every format's front end builds them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/frontends/guards.h"
#include "core/ir/control/build.h"
#include "core/transforms/decompose/call.h"

namespace paddock {

// Nothing if the data decide.
std::optional<bool> known_condition(ir::Value condition);

class ControlFlow {
 public:
  // Returns nothing to give the loop up.
  using Body =
      std::function<std::optional<control::Iteration>(ir::Value number, const ir::Values& carried)>;

  ControlFlow(ir::Graph& graph, std::vector<aten::Assumption>& assumptions,
              std::int64_t most_unrolled)
      : graph_(graph), assumptions_(assumptions), most_unrolled_(most_unrolled) {}

  std::int64_t most_unrolled() const { return most_unrolled_; }

  // Calls `build` for one side of a branch. What it assumes must hold only where that side runs.
  void side(ir::Value condition, bool if_true, const std::function<void()>& build);
  // As control::branch, for what `side` has built.
  ir::Values branch(ir::Value condition, const ir::Values& if_true,
                    const ir::Values& if_false) const;

  // As control::loop, but with plain types, and `limit` may be null too. `body` is called once,
  // and what it assumes must hold in each iteration. traced_loop.h says what is built from it.
  std::optional<ir::Values> loop(ir::Value limit, ir::Value enter, const ir::Values& initial,
                                 const Body& body);

 private:
  // Returns what `build` has assumed, and leaves that out of the model's assumptions.
  std::vector<aten::Assumption> nested(const std::function<void()>& build);

  ir::Graph& graph_;
  std::vector<aten::Assumption>& assumptions_;
  std::int64_t most_unrolled_;
  int depth_ = 0;
  Guards guards_;
};

}  // namespace paddock
