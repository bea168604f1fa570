// Which samples calibrate, and which are kept out to judge by.
#pragma once

#include <cstddef>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/signature.h"

namespace paddock::quantize {

class Samples {
 public:
  // Holds out about a quarter of them. None of a few, or if a branch decides how a state changes.
  // The calls must outlive this.
  Samples(const Calls& all, const ir::Graph& graph);

  const Calls& all() const { return all_; }
  bool is_held_out(std::size_t index) const { return is_held_out_[index]; }
  std::size_t held_out() const;
  std::size_t calibrating() const { return all_.size() - held_out(); }
  // At most `count` of those held out, or of the others if none is.
  Calls to_judge_by(std::size_t count) const;

 private:
  const Calls& all_;
  std::vector<bool> is_held_out_;
  bool are_consecutive_;
};

// At most `count` of the calls: spread over all, or the first if a state joins them.
Calls some_of(const Calls& calls, std::size_t count, bool are_consecutive);

}  // namespace paddock::quantize
