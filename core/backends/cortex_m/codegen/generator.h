// Writes machine code for int8 layers. For each it tries the tiles and unrollings that suit its
// shape, and keeps the one to which the target's timing model gives the fewest cycles.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/backends/cortex_m/codegen/candidates.h"
#include "core/backends/cortex_m/codegen/effort.h"
#include "core/backends/cortex_m/filters.h"
#include "core/target/target.h"

namespace paddock::cortex_m::codegen {

struct GeneratedLayer {
  runtime::Kernel kernel = runtime::Kernel::Generated;
  StripPlan strip;
  PackedFilters operands;  // The constants and the routine.
  // The routine has these for itself, at the end of the scratch.
  std::int64_t scratch_bytes = 0;
};

class Generator {
 public:
  Generator(const Target& target, Effort effort);

  // Of a convolution of int8 whose weights have no zero point. It declines a few, such as those
  // with a scale of a half or more, or fewer filters than a group.
  std::optional<GeneratedLayer> generate(const Narrowed& narrowed, const Window& window,
                                         const runtime::Arithmetic* residual);

 private:
  std::optional<Candidate> fastest(const std::vector<Candidate>& candidates);
  double cost_of(const Candidate& candidate);
  const Code& code_of(const RowPlan& plan);
  Bytes link(const Candidate& candidate, bool reads_source, const runtime::Arithmetic* residual);

  runtime::Instructions instructions_;
  bool is_mainline_;
  timing::Machine machine_;
  Effort effort_;
  std::map<Bytes, Code> known_;  // By the bytes of a plan.
};

}  // namespace paddock::cortex_m::codegen
