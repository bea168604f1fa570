#include "core/pipeline/stage_check.h"

#include <algorithm>

#include "core/data/seeded.h"
#include "core/ir/control/ops.h"
#include "core/ir/portable/kernels.h"
#include "core/support/error.h"

namespace paddock {
namespace {

ir::Values portable_calls(const ir::Graph& graph) {
  ir::Values calls = graph.nodes();
  std::erase_if(calls, std::not_fn(portable::is_call));
  std::ranges::stable_sort(calls, {}, [](ir::Value call) { return call.origin().node; });
  return calls;
}

// The host has no portable kernels. Their operands become outputs, and their results inputs.
ir::Graph around_portable_calls(const ir::Graph& graph) {
  std::vector<ir::Port> inputs = graph.inputs();
  std::vector<ir::Port> outputs = graph.outputs();
  for (const ir::Value call : portable_calls(graph)) {
    inputs.push_back({call.origin().node, call});
    for (const ir::Value operand : call.operands())
      outputs.push_back({call.origin().node, operand});
  }
  return ir::with_ports(graph, inputs, outputs);
}

// Made-up results of portable calls. Wide integers may be indices, so they are 0 or 1.
Calls with_results_of(const ir::Values& portable, Calls calls) {
  for (std::size_t seed = 0; std::vector<ir::Tensor> & inputs : calls) {
    for (const ir::Value call : portable) {
      const auto range = size_of(call.dtype()) > 2 ? std::optional(ValueRange{0, 1}) : std::nullopt;
      inputs.push_back(seeded_input({.type = call.type()}, seed++, range, 0));
    }
  }
  return calls;
}

std::optional<std::string> departure(const ir::Graph& before, const ir::Graph& after,
                                     const Guarantee& guarantee, const Calls& calls) {
  const ir::Values portable = portable_calls(after);
  if (portable.empty()) return first_difference(before, after, guarantee, calls);
  // Lowering brings the calls in, and simplifying may merge two.
  if (portable_calls(before).size() != portable.size()) return std::nullopt;
  // What a loop computes can be no output, and made-up results might never end it.
  if (std::ranges::any_of(after.nodes(), [](ir::Value node) { return node.is(control::kLoop); }))
    return std::nullopt;
  return first_difference(around_portable_calls(before), around_portable_calls(after), guarantee,
                          with_results_of(portable, calls));
}

}  // namespace

void StageCheck::compare(std::string_view stage, const ir::Graph& before, const ir::Graph& after,
                         const Guarantee& guarantee) {
  if (calls_.empty() || failure_ || has_skipped_) return;
  try {
    if (std::optional<std::string> difference = departure(before, after, guarantee, calls_))
      failure_ = {calls_.size(), std::string(stage), *std::move(difference)};
  } catch (const Error& error) {
    // For example, an index is out of range. Running the program reports that to the user.
    if (error.kind() != ErrorKind::BadInput) throw;
    has_skipped_ = true;
  }
}

std::optional<CompilerCheck> StageCheck::result() const {
  if (failure_ || calls_.empty() || has_skipped_) return failure_;
  return CompilerCheck{calls_.size()};
}

}  // namespace paddock
